"""The text of a new plugin file, laid out as ruff's and black's defaults would have it."""

import json
import math
import textwrap
from collections.abc import Sequence
from typing import Any

from opsim.dtypes import DType
from opsim.params import ParamKind
from opsim_harness.declaring.draft import USUAL_SHAPE, Draft, GoldenCall, may_be_null
from opsim_harness.declaring.headers import Declared

_WIDTH = 88
_INDENT = "    "
_TEMPLATE = '''\
"""The plugin for {api}."""

{imports}

{declaration}


{formula}


register(
{record}
)

# The rest lets the operator run on the simulator too; --backend acl does not need it.
array_kernel("{kernel}")(formula)


@implements("{api}")
def first_phase(plan, *arguments):
    check_contract(plan)
    launch(plan, "{kernel}")
'''


def render(draft: Draft) -> str:
    declaration, record = _declaration(draft), _record(draft)
    if draft.golden:
        declaration += "\n\n" + _loading(draft.golden)
    body = _golden_body(draft, draft.golden) if draft.golden else _placeholder_body(draft)
    definition = _bracket("def formula(", [draft.variable(each) for each in draft.inputs], "):")
    names = ["Fused", "array_kernel", "check_contract", "declare", "implements", "launch", "register"]
    if "[FLOAT32]" in record:
        names.append("FLOAT32")
    imports = []
    if draft.golden:
        names.append("golden")
        imports.append("from pathlib import Path\n")
    if "np.zeros(" in body or "np.asarray(" in body:
        imports.append("import numpy as np")
    imports.append(_bracket("from opsim_harness.plugin import (", sorted(names), ")", width=0))
    return _TEMPLATE.format(
        api=draft.api,
        kernel=draft.kernel,
        imports="\n".join(imports),
        declaration=declaration,
        formula=f"{definition}\n{textwrap.indent(body, _INDENT)}",
        record=textwrap.indent(record, _INDENT),
    )


def _declaration(draft: Draft) -> str:
    parameters = ", ".join(f"{each.c_type}\0{each.name}".replace(" ", "\0") for each in draft.parameters)
    arguments = [_literal(draft.api), _long_string(parameters).replace("\0", " ")]
    nullable = [each.name for each in draft.parameters if may_be_null(each)]
    for option, names in (
        ("writes", draft.directions.writes),
        ("updates", draft.directions.updates),
        ("optional", [name for name in nullable if not name.endswith("Optional")]),
        ("header", draft.header.split()),
    ):
        if names:
            text = _long_string(" ".join(names), _WIDTH - 20)
            arguments.append(
                f"{option}=(\n{textwrap.indent(text, _INDENT)}\n)" if "\n" in text else f"{option}={text}"
            )
    return _comments(draft.directions.doubts) + _bracket("declare(", arguments, ")", width=0)


def _placeholder_body(draft: Draft) -> str:
    tensors = sorted((each for each in draft.inputs if each.holds_tensors), key=may_be_null)
    results = []
    for output in draft.outputs:
        is_own_source = output in tensors and not may_be_null(output)
        results.append(_doubled(draft, output if is_own_source else next(iter(tensors), None), output))
    returned = "return " + ", ".join(results)
    if len(_INDENT + returned) > _WIDTH:
        returned = _bracket("return (", results, ")", width=0)
    return f'"""Replace this with the operator\'s mathematics, in numpy on float64 arrays."""\n{returned}'


def _doubled(draft: Draft, source: Declared | None, output: Declared) -> str:
    wants_list = output.kind is ParamKind.TENSOR_LIST
    if source is None:
        value = f"np.zeros({USUAL_SHAPE})"
    elif source.kind is not ParamKind.TENSOR_LIST:
        value = f"2 * {draft.variable(source)}"
    elif wants_list:
        return f"[2 * each for each in {draft.variable(source)}]"
    else:
        value = f"2 * {draft.variable(source)}[0]"
    return f"[{value}]" if wants_list else value


def _loading(call: GoldenCall) -> str:
    path = f"Path(__file__).parent / {_literal(call.script)}"
    if len(_INDENT + path) >= _WIDTH:
        path = _bracket(
            "Path(__file__).parent.joinpath(", [*map(_literal, call.script.split("/"))], ")", width=0
        )
    arguments = [path, _literal(call.name)]
    if call.outputs:
        arguments.append(f"outputs={call.outputs}")
    if call.dtype:
        arguments.append(f"dtype={_literal(call.dtype)}")
    return _bracket("vendor = golden(", arguments, ")")


def _golden_body(draft: Draft, call: GoldenCall) -> str:
    def argument(parameter: Declared | None) -> str:
        if parameter is None:
            return "None"
        name = draft.variable(parameter)
        return f"np.asarray({name})" if parameter.name in call.as_arrays else name

    arguments = [argument(each) for each in call.positional]
    arguments += [f"{name}={argument(each)}" for name, each in call.keywords.items()]
    width = _WIDTH - len(_INDENT)
    lines = '"""Call the golden script, on float64 arrays."""\n' + _comments(call.doubts, width)
    outputs = draft.outputs
    has_lists = any(each.kind is ParamKind.TENSOR_LIST for each in outputs)
    if call.result_count == 0:
        opening, results = "vendor(", [draft.variable(each) for each in outputs if each in draft.inputs]
    elif has_lists and len(outputs) == 1:
        opening, results = "results = vendor(", ["list(results)"]
    elif has_lists or (call.result_count or 0) > len(outputs):
        opening, results = "results = vendor(", _shares(outputs)
    else:
        return lines + _bracket("return vendor(", arguments, ")", width)
    returned = "return " + (", ".join(results) or "None")
    if len(returned) > width:
        returned = _bracket("return (", results, ")", width=0)
    lines += _bracket(opening, arguments, ")", width) + "\n"
    if has_lists and len(outputs) > 1 and call.result_count != 0:
        lines += "# Check: the results are shared out as if each list held two tensors.\n"
    return lines + returned


def _shares(outputs: Sequence[Declared]) -> list[str]:
    """Return the expression that takes each output from the flat results."""
    shares, start = [], 0
    for output in outputs:
        is_list = output.kind is ParamKind.TENSOR_LIST
        shares.append(f"list(results[{start}:{start + 2}])" if is_list else f"results[{start}]")
        start += 2 if is_list else 1
    return shares


def _record(draft: Draft) -> str:
    width = _WIDTH - 2 * len(_INDENT) - 1
    shapes = _entries({each.name: draft.shape(each) for each in draft.inputs if each.holds_tensors})
    examples = "shapes=[{" + ", ".join(shapes) + "}]"
    if len(examples) > width:
        example = _bracket("{", shapes, "}", width - len(_INDENT))
        examples = _bracket("shapes=[", [example], "]", width=0)
    arguments = [
        _literal(draft.suite),
        _literal(draft.api),
        "formula",
        f"takes={_literal([*draft.takes])}",
        examples,
    ]
    attributes = {each.name: draft.values(each) for each in draft.inputs if not each.holds_tensors}
    tables: dict[str, dict[str, Any]] = {
        "attributes": attributes,
        "fixed": draft.fixed,
        "ranges": draft.ranges,
    }
    for option, table in tables.items():
        if table:
            arguments.append(_bracket(f"{option}={{", _entries(table), "}", width))
    return _bracket("Fused(", arguments, ")", width=0)


def _entries(table: dict[str, Any]) -> list[str]:
    return [f"{_literal(name)}: {_literal(value)}" for name, value in table.items()]


def _literal(value: Any) -> str:
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, DType):
        return value.name.upper()
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, float):
        return repr(value).replace("e+", "e") if math.isfinite(value) else f'float("{value}")'
    return repr(value)


def _long_string(text: str, width: int = _WIDTH - 8) -> str:
    """Write the text as adjacent literals, one a line."""
    if len(text) <= width + 1:
        return f'"{text}"'
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return "\n".join([*(f'"{line} "' for line in lines[:-1]), f'"{lines[-1]}"'])


def _comments(doubts: Sequence[str], width: int = _WIDTH) -> str:
    wrapped = (
        textwrap.fill(each, width, initial_indent="# Check: ", subsequent_indent="# ") for each in doubts
    )
    return "".join(f"{each}\n" for each in wrapped)


def _bracket(opening: str, items: Sequence[str], closing: str, width: int = _WIDTH) -> str:
    """Put the items on one line if they fit in `width`, and otherwise each on its own."""
    line = opening + ", ".join(items) + closing
    if len(line) <= width and "\n" not in line:
        return line
    return "\n".join([opening, *(textwrap.indent(f"{item},", _INDENT) for item in items), closing])
