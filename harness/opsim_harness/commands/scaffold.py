"""`opsim-test new`: the plugin file for a user's own operator."""

import keyword
import re
from pathlib import Path

from opsim.params import ParamKind
from opsim.signatures import SIGNATURES, Signature, declare
from opsim_cases.errors import InputError

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_USUAL = {ParamKind.INT_ARRAY: "[(0,)]", ParamKind.BOOL: "[False, True]", ParamKind.DTYPE: "[FLOAT32]"}
_TEMPLATE = '''\
"""{api}, for `opsim-test run {suite} --plugin {suite}.py`."""

from opsim_harness.plugin import {imports}

declare(
    "{api}",
    "{parameters}",
    writes="{writes}",{header}
)


def formula({arguments}):
    """The mathematics in numpy, on float64 arrays. Replace this with your operator's."""
    return {results}


register(
    Fused(
        "{suite}",
        "{api}",
        formula,
        takes=["float32", "float16", "bfloat16"],
        shapes=[{shapes}],
        attributes={attributes},
    )
)

# The rest lets the operator run on the simulator too; --backend acl does not need it.
array_kernel("{name}")(formula)


@implements("{api}")
def first_phase(plan, *arguments):
    check_contract(plan)
    launch(plan, "{name}")
'''


def write_plugin(given: str, header: Path | None, output: Path | None) -> str:
    """Returns what to tell the user."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", given):
        raise InputError(f"{given!r} is not a name such as aclnnAddRmsNorm or add_rms_norm")
    words = given.removeprefix("aclnn").removesuffix("GetWorkspaceSize").split("_")
    api = "aclnn" + "".join(word[:1].upper() + word[1:] for word in words)
    api, parameters = _find(api, header) if header else (api, "const aclTensor* self, aclTensor* out")
    if api in SIGNATURES:
        raise InputError(f"{api} is built in; see `opsim-test list`")
    try:
        signature = declare(api, parameters, writes=" ".join(_outputs(parameters)))
    except ValueError as error:
        raise InputError(f"{header}: {error}") from None
    suite = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", api.removeprefix("aclnn")).lower()
    path = output or Path(f"{suite}.py")
    if path.exists():
        raise InputError(f"{path} exists; move it away, or choose another name with -o")
    path.write_text(_render(signature, suite, header), "utf-8")
    return (
        f"Wrote {path}. Put your formula, dtypes and shapes in it, "
        f"then:\n  opsim-test run {suite} --plugin {path}"
    )


def _find(api: str, header: Path) -> tuple[str, str]:
    # Comments may be in any encoding; a declaration is ASCII.
    text = _COMMENT.sub(" ", header.read_text("latin-1"))
    found = re.search(rf"\b({api})GetWorkspaceSize\s*\(([^()]*)\)", text, re.IGNORECASE)
    if found is None:
        declared = ", ".join(re.findall(r"(\w+)GetWorkspaceSize", text)) or "no first phase"
        raise InputError(f"{header} does not declare {api}GetWorkspaceSize; it declares {declared}")
    return found[1], ",".join(found[2].split(",")[:-2])


def _outputs(parameters: str) -> list[str]:
    """Tensors that are not const. A generated header makes all const, and ends its outputs' names in Out."""
    tensors = re.findall(r"(const\s+)?aclTensor(?:List)?\s*\*\s*(\w+)", parameters)
    mutable = [name for const, name in tensors if not const]
    named = [name for _, name in tensors if re.search(r"(^out|Out)(Optional)?$", name)]
    return named if named and len(named) >= len(mutable) else mutable or [name for _, name in tensors[-1:]]


def _render(signature: Signature, suite: str, header: Path | None) -> str:
    names = [param.name + "_" * keyword.iskeyword(param.name) for param in signature.inputs]
    first = next((name for name, param in zip(names, signature.inputs) if param.holds_tensors), "0")
    attributes = [
        f'"{param.name}": {_USUAL.get(param.kind, "[1]")}'
        for param in signature.inputs
        if not param.holds_tensors
    ]
    shapes = [f'"{param.name}": (5, 37)' for param in signature.inputs if param.holds_tensors]
    has_dtype = any(param.kind is ParamKind.DTYPE for param in signature.inputs)
    return _TEMPLATE.format(
        api=signature.name,
        name=signature.name.removeprefix("aclnn"),
        suite=suite,
        imports="FLOAT32, " * has_dtype
        + "Fused, array_kernel, check_contract, declare, implements, launch, register",
        parameters=", ".join(f"{param.c_type} {param.name}" for param in signature.params),
        writes=" ".join(param.name for param in signature.outputs),
        header=f"\n    header={header.stem.removeprefix('aclnn_')!r}," if header else "",
        arguments=", ".join(names),
        results=", ".join([f"2 * {first}"] * len(signature.outputs)),
        shapes=f"{{{', '.join(shapes)}}}",
        attributes=f"{{{', '.join(attributes)}}}",
    )
