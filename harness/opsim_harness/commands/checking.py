"""`opsim-test check`: one call from the command line, written as a case file so that any run can judge it."""

import contextlib
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from opsim.contracts import declaring
from opsim.dtypes import DType, dtype_named
from opsim.params import Param, ParamKind
from opsim.registry import SIGNATURES
from opsim.shapes import Shape
from opsim.signatures import Signature
from opsim.socs import SOCS
from opsim_cases.arguments import from_call
from opsim_cases.binding import bind
from opsim_cases.errors import InputError
from opsim_cases.model import Case, TensorSpec, tensors_in
from opsim_cases.readers.native import parse_case, signature_named
from opsim_cases.readers.tensor_files import open_tensor
from opsim_cases.writer import case_line
from opsim_harness.backends.given import GivenTarget
from opsim_harness.dumps.naming import parse_named
from opsim_harness.dumps.pairing import RawDefaults
from opsim_harness.dumps.references import load_reference
from opsim_harness.judging.given_outputs import why_unusable
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.plugin_loading import load_plugins
from opsim_harness.selection import Selected
from opsim_harness.storage import OutputFolder
from opsim_reports.model import Settings

_CASE_FILE, _PLUGIN_FILE = "check.jsonl", "check_reference.py"
_PLUGIN = '''\
"""The oracle that `opsim-test check --reference` was given."""

from opsim_harness.dumps.references import load_reference
from opsim_harness.plugin import Fused, declare, register

declare({api!r}, {parameters!r}, writes={writes!r}, updates={updates!r}, optional={optional!r})
formula = load_reference({reference!r})
register(Fused("reference", {api!r}, formula, **{options!r}))
'''
_VALUE_TYPES = {bool: "bool", int: "int64_t", float: "double", list: "const aclIntArray*", str: "const char*"}
Texts = dict[str, list[str]]  # by parameter; a tensor list has a text for each entry
Row = dict[str, Any]


@dataclass(frozen=True)
class GivenCall:
    api: str
    inputs: Texts
    outputs: Texts
    defaults: RawDefaults
    soc: str


def by_name(words: Sequence[str]) -> Texts:
    texts: Texts = {}
    for word in words:
        name, equals, text = word.partition("=")
        if not equals or not name.isidentifier():
            raise InputError(f"{word!r} is not NAME=FILE or NAME=VALUE")
        texts.setdefault(name, []).append(text)
    return texts


def write_case(call: GivenCall, reference: str | None, out: Path) -> tuple[str, tuple[str, ...]]:
    """Write the call into the output folder. Return its case file, and any plugin that it needs."""
    plugins: tuple[str, ...] = ()
    try:
        if reference and ":" in reference:
            plugins = (_save(out, _PLUGIN_FILE, _plugin_for(call, reference)),)
            load_plugins(plugins)
        elif reference:
            call = _as_call_of(signature_named(reference), call)
        row = _row(signature_named(call.api), call)
        # A mistake is reported here, in the command line's terms, and not as a line of the written file.
        _require_judgeable(parse_case(row), call)
    except ValueError as error:
        raise InputError(re.sub(r"^args\.", "", str(error))) from None
    return _save(out, _CASE_FILE, json.dumps(row) + "\n"), plugins


def _require_judgeable(case: Case, call: GivenCall) -> None:
    """Refuse tensors that do not fit together, and name their files, which a case no longer knows."""
    job = prepare(Selected(case, ""), GivenTarget(Settings(soc=call.soc)))
    if isinstance(job, Job) and (problem := why_unusable(job, case.got or {})):
        inputs = [param.name for param in job.call.signature.inputs if param.holds_tensors]
        words = [f"{name}={text}" for name in inputs for text in call.inputs.get(name, ())]
        words += [f"--got {name}={text}" for name, texts in call.outputs.items() for text in texts]
        raise ValueError(f"{' '.join(words)}: {problem}")


def _save(out: Path, name: str, text: str) -> str:
    with OutputFolder(out) as folder:
        folder.write({name: text.encode()})
    return str(out / name)


def _as_call_of(signature: Signature, call: GivenCall) -> GivenCall:
    """Hand the arguments to another entry point: by name if it has those names, and otherwise in order."""

    def renamed(texts: Texts, params: Sequence[Param]) -> Texts:
        names = [param.name for param in params]
        if set(texts) <= set(names):
            return texts
        if len(texts) > len(names):
            raise ValueError(f"{signature.name} takes only {', '.join(names)} for {', '.join(texts)}")
        return dict(zip(names, texts.values()))

    inputs, outputs = renamed(call.inputs, signature.inputs), renamed(call.outputs, signature.outputs)
    return replace(call, api=signature.name, inputs=inputs, outputs=outputs)


def _row(signature: Signature, call: GivenCall) -> Row:
    args = _arguments(signature, call)
    written = {param.name: param for param in signature.outputs}
    if unknown := [name for name in call.outputs if name not in written]:
        raise ValueError(f"--got {unknown[0]}: {signature.name} writes {', '.join(written)}")
    usual: dict[str, TensorSpec] = {}
    if not all(_is_described(text) for texts in call.outputs.values() for text in texts):
        case = parse_case({"api": signature.name, "args": args})
        bound = bind(case, SOCS[call.soc])
        usual = dict(zip(bound.output_names, tensors_in(*bound.outputs)))
    got = {}
    for name, texts in call.outputs.items():
        is_list = written[name].kind is ParamKind.TENSOR_LIST
        for position, text in enumerate(texts if is_list else [_only(name, texts)]):
            key = f"{name}[{position}]" if is_list else name
            got[key] = _tensor(text, *call.defaults.for_name(name), like=usual.get(key))
    return {"id": signature.name, "api": signature.name, "args": args, "got": got}


def _is_described(text: str) -> bool:
    named = parse_named(text)
    return open_tensor(named.path, named.key).dtype is not None


def _arguments(signature: Signature, call: GivenCall) -> Row:
    params = {param.name: param for param in signature.inputs}
    unknown = [name for name in call.inputs if name not in params]
    missing = [name for name, param in params.items() if name not in call.inputs and not param.is_optional]
    if unknown or missing:
        cause = f"has no input {unknown[0]}" if unknown else f"needs {missing[0]}=..."
        raise ValueError(f"{signature.name} {cause}; it takes {', '.join(params)}")
    args: Row = {}
    first: DType | None = None
    # The tensors come first, since a scalar takes its dtype from them.
    for name in sorted(call.inputs, key=lambda name: not params[name].holds_tensors):
        param, texts = params[name], call.inputs[name]
        if texts == ["null"] and param.is_pointer:
            args[name] = None
        elif param.holds_tensors:
            is_list = param.kind is ParamKind.TENSOR_LIST
            chosen = texts if is_list else [_only(name, texts)]
            tensors = [_tensor(text, *call.defaults.for_name(name)) for text in chosen]
            args[name] = tensors if is_list else tensors[0]
            first = first or dtype_named(tensors[0]["dtype"])
        else:
            args[name] = _attribute(param, _only(name, texts), first)
    return args


def _only(name: str, texts: Sequence[str]) -> str:
    if len(texts) > 1:
        raise ValueError(f"{name} is given twice, but is no tensor list")
    return texts[0]


def _tensor(text: str, dtype: DType | None, shape: Shape | None, like: TensorSpec | None = None) -> Row:
    """Describe a file as a case does. What neither it nor an option says is taken from `like`."""
    named = parse_named(text)
    stored = open_tensor(named.path, named.key)
    dtype = named.dtype or stored.dtype or dtype or (like.dtype if like else None)
    if named.shape is not None or not stored.is_raw:
        shape = named.shape
    elif like is not None:
        shape = like.shape
    try:
        values = stored.typed(dtype, shape).values
    except ValueError as error:
        raise ValueError(f"{error}{'' if dtype else '; write FILE:DTYPE:SHAPE'}") from None
    row = {"file": os.path.abspath(named.path), "dtype": str(dtype), "shape": list(values.shape)}
    return row if named.key is None else row | {"key": named.key}


def _attribute(param: Param, text: str, first: DType | None) -> Any:
    """Turn the text into what a case file has for this parameter."""
    if param.kind in (ParamKind.STRING, ParamKind.DTYPE):
        return text
    number, _, dtype = text.partition(":")
    value = _value(number)
    if param.kind is ParamKind.SCALAR and dtype:
        return {"dtype": dtype, "value": value}
    if param.kind.value.endswith(("Array*", "List*")) and not isinstance(value, list):
        value = [value]
    if param.kind is ParamKind.BOOL and value in (0, 1):
        value = bool(value)
    if isinstance(value, str) or dtype:
        raise ValueError(f"{param.name}={text} is no value of the type {param.kind.value}")
    written = case_line(Case("", "", {param.name: from_call(param, value, first)}))
    return json.loads(written)["args"][param.name]


def _value(text: str) -> Any:
    """Read a number, true or false, or a list of them with or without brackets. Other text stays text."""
    text = text.strip()
    if "," in text or text.startswith(("[", "(")):
        return [_value(item) for item in text.strip("[]()").split(",") if item.strip()]
    for kind in (int, float, complex):
        with contextlib.suppress(ValueError):
            return kind(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def _plugin_for(call: GivenCall, reference: str) -> str:
    """Write a plugin that takes exactly this call, and has the named function as its formula."""
    place, _, name = reference.rpartition(":")
    if place.endswith(".py"):
        reference = f"{os.path.abspath(place)}:{name}"
    load_reference(reference)
    signature = SIGNATURES.get(call.api) or _infer_signature(call)
    args = _arguments(signature, call)
    tensors = {
        name: args[name]
        for name in (param.name for param in signature.inputs if param.holds_tensors)
        if args.get(name)
    }
    if not tensors:
        raise ValueError("--reference needs a tensor among the inputs")
    dtypes = {name: (row[0] if isinstance(row, list) else row)["dtype"] for name, row in tensors.items()}
    main = next((dtype for dtype in dtypes.values() if not dtype_named(dtype).is_integral), None)
    main = main or next(iter(dtypes.values()))
    for output, texts in call.outputs.items():
        named = parse_named(texts[0])
        own = named.dtype or open_tensor(named.path, named.key).dtype or call.defaults.for_name(output)[0]
        dtypes.setdefault(output, str(own or main))
    attributes = {
        param.name: [_python_value(param, call.inputs.get(param.name, ["null"])[0])]
        for param in signature.inputs
        if not param.holds_tensors
    }
    shapes = {
        name: [tuple(each["shape"]) for each in row] if isinstance(row, list) else tuple(row["shape"])
        for name, row in tensors.items()
    }
    fixed = {name: dtype for name, dtype in dtypes.items() if dtype != main}
    return _PLUGIN.format(
        api=signature.name,
        parameters=", ".join(f"{param.c_type} {param.name}" for param in signature.params),
        writes=" ".join(param.name for param in signature.outputs if not param.is_read),
        updates=" ".join(param.name for param in signature.outputs if param.is_read),
        optional=" ".join(param.name for param in signature.params if param.is_optional),
        reference=reference,
        options={"takes": [main], "shapes": [shapes], "attributes": attributes, "fixed": fixed},
    )


def _python_value(param: Param, text: str) -> Any:
    if param.kind is ParamKind.STRING:
        return text
    if param.kind is ParamKind.DTYPE:
        return str(dtype_named(text))
    value = None if text == "null" else _value(text.partition(":")[0])
    return (
        [value] if param.kind.value.endswith(("Array*", "List*")) and not isinstance(value, list) else value
    )


def _infer_signature(call: GivenCall) -> Signature:
    """Give an operator that nobody has declared the arguments of the command line, in their order."""
    declarations = {}
    for name, texts in (call.outputs | call.inputs).items():
        value = _value(texts[0])
        is_file = isinstance(value, str) and (parse_named(texts[0]).path.is_file() or "." in value)
        if is_file or name in call.outputs:
            declarations[name] = "aclTensorList*" if len(texts) > 1 else "aclTensor*"
        else:
            declarations[name] = _VALUE_TYPES.get(type(value), "const aclScalar*")
    order = call.inputs | call.outputs
    return declaring.declare(
        call.api,
        ", ".join(f"{declarations[name]} {name}" for name in order),
        writes=" ".join(name for name in call.outputs if name not in call.inputs),
        updates=" ".join(name for name in call.outputs if name in call.inputs),
    )
