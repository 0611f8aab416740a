"""Every entry point's parameters, declared once. The API, case validation and the docs derive from these."""

import re
from dataclasses import dataclass
from functools import cached_property

from opsim.params import Param, parse_params


@dataclass(frozen=True, eq=False)
class Signature:
    """The parameters of `<name>GetWorkspaceSize`, before `workspaceSize` and `executor`."""

    name: str
    params: tuple[Param, ...]
    header: str  # of the C API, under aclnnop/

    @cached_property
    def inputs(self) -> tuple[Param, ...]:
        return tuple(param for param in self.params if param.is_read)

    @cached_property
    def outputs(self) -> tuple[Param, ...]:
        return tuple(param for param in self.params if param.is_written)

    @cached_property
    def positions(self) -> dict[str, int]:
        """Of each parameter, in order, among the inputs followed by the outputs."""
        listed = self.inputs + self.outputs
        return {param.name: listed.index(param) for param in self.params}

    @cached_property
    def is_in_place(self) -> bool:
        return any(param.is_read for param in self.outputs)

    @cached_property
    def is_kernel(self) -> bool:
        """A kernel launched by name through its tiling, which CANN's public API does not offer."""
        return not self.name.startswith("aclnn")


SIGNATURES: dict[str, Signature] = {}


def declare(
    name: str,
    parameters: str,
    *,
    writes: str | None = None,
    updates: str = "",
    optional: str = "",
    sized_by_values: str = "",
    header: str = "",
) -> Signature:
    """Add a signature from its C parameter list. `updates` names operands that are read and written."""
    if writes is None:
        writes = "" if updates else "out"
    try:
        params = parse_params(
            parameters, writes=writes, updates=updates, optional=optional, sized_by_values=sized_by_values
        )
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None
    words = re.findall("[A-Z][a-z0-9]*", name.replace("Inplace", ""))
    SIGNATURES[name] = Signature(name, params, f"aclnn_{header or '_'.join(words).lower()}.h")
    return SIGNATURES[name]


_IN, _OUT, _SCALAR, _LIST = "const aclTensor*", "aclTensor*", "const aclScalar*", "aclTensorList*"

declare("aclnnAdd", f"{_IN} self, {_IN} other, {_SCALAR} alpha, {_OUT} out")
declare("aclnnAdds", f"{_IN} self, {_SCALAR} other, {_SCALAR} alpha, {_OUT} out", header="add")
declare("aclnnAddV3", f"{_SCALAR} self, {_IN} other, {_SCALAR} alpha, {_OUT} out")
declare("aclnnInplaceAdd", f"{_IN} selfRef, {_IN} other, {_SCALAR} alpha", updates="selfRef")
declare(
    "aclnnInplaceAdds", f"{_IN} selfRef, {_SCALAR} other, {_SCALAR} alpha", updates="selfRef", header="add"
)
declare("aclnnInplaceAddV3", f"{_SCALAR} selfRef, {_IN} other, {_SCALAR} alpha", updates="other")

declare("aclnnMul", f"{_IN} self, {_IN} other, {_OUT} out")
declare("aclnnMuls", f"{_IN} self, {_SCALAR} other, {_OUT} out", header="mul")
declare("aclnnInplaceMul", f"{_OUT} selfRef, {_IN} other", updates="selfRef")
declare("aclnnInplaceMuls", f"{_OUT} selfRef, {_SCALAR} other", updates="selfRef", header="mul")

declare("aclnnPowTensorTensor", f"{_IN} self, {_IN} exponent, {_OUT} out")
declare("aclnnPowTensorScalar", f"{_IN} self, {_SCALAR} exponent, {_IN} out", header="pow")
declare("aclnnPowScalarTensor", f"{_SCALAR} self, {_IN} exponent, {_IN} out", header="pow")
declare("aclnnInplacePowTensorTensor", f"{_IN} self, {_IN} exponent", updates="self")
declare("aclnnInplacePowTensorScalar", f"{_IN} self, {_SCALAR} exponent", updates="self", header="pow")

declare("aclnnSign", f"{_IN} self, {_OUT} result", writes="result")
for _name in ("Exp2", "Sin", "Sqrt", "Square", "Tanh", "Trunc"):
    declare(f"aclnn{_name}", f"{_IN} self, {_OUT} out")
for _name in ("Exp2", "Sin", "Tanh", "Trunc"):
    declare(f"aclnnInplace{_name}", f"{_OUT} selfRef", updates="selfRef")
declare("aclnnInplaceSqrt", f"{_OUT} self", updates="self")

declare("aclnnCumsum", f"{_IN} self, int64_t dim, aclDataType dtype, {_OUT} out")
declare(
    "aclnnCumsumV2", f"{_IN} self, int64_t dim, bool exclusive, bool reverse, {_OUT} out", header="cumsum"
)
declare(
    "aclnnReduceLogSum",
    f"{_IN} data, const aclIntArray* axes, bool keepDims, bool noopWithEmptyAxes, {_OUT} reduce",
    writes="reduce",
)

_FACTORS = f"{_IN} mat1, {_IN} mat2, {_SCALAR} beta, {_SCALAR} alpha"
declare("aclnnAddmm", f"{_IN} self, {_FACTORS}, {_OUT} out, int8_t cubeMathType")
declare("aclnnInplaceAddmm", f"{_IN} selfRef, {_FACTORS}, int8_t cubeMathType", updates="selfRef")

declare("aclnnForeachMinimumScalar", f"const {_LIST} x, {_IN} scalar, const {_LIST} out")
declare("aclnnForeachMinimumScalarV2", f"const {_LIST} x, {_SCALAR} scalar, {_LIST} out")

for _name in ("Sign", "Sin", "Sqrt", "Square", "Tanh", "Trunc"):
    declare(_name, f"{_IN} x, {_OUT} y", writes="y")
for _name in ("Add", "Mul", "Pow"):
    declare(_name, f"{_IN} x1, {_IN} x2, {_OUT} y", writes="y")
declare("SqrtGrad", f"{_IN} y, {_IN} dy, {_OUT} z", writes="z")

for _name in ("Abs", "Neg", "Exp", "Log", "Rsqrt", "Sigmoid", "Gelu", "Silu"):
    declare(f"aclnn{_name}", f"{_IN} self, {_OUT} out")
for _name in ("Neg", "Exp", "Log", "Rsqrt", "Sigmoid", "Relu"):
    declare(f"aclnnInplace{_name}", f"{_OUT} selfRef", updates="selfRef")
declare("aclnnRelu", f"{_IN} self, {_IN} out")
declare("aclnnCos", f"{_IN} input, {_OUT} out")
declare("aclnnInplaceCos", f"{_OUT} inputRef", updates="inputRef")

for _name, _rest in (("Sub", f", {_SCALAR} alpha"), ("Div", "")):
    for _form, _other in ((_name, f"{_IN} other{_rest}"), (f"{_name}s", f"{_SCALAR} other{_rest}")):
        declare(f"aclnn{_form}", f"{_IN} self, {_other}, {_OUT} out", header=_name.lower())
        declare(f"aclnnInplace{_form}", f"{_OUT} selfRef, {_other}", updates="selfRef", header=_name.lower())
for _name in ("Maximum", "Minimum"):
    declare(f"aclnn{_name}", f"{_IN} self, {_IN} other, {_OUT} out")
declare("aclnnCast", f"{_IN} self, aclDataType dtype, {_OUT} out")
declare("aclnnSWhere", f"{_IN} condition, {_IN} self, {_IN} other, {_OUT} out")

_INTS = "const aclIntArray*"
declare("aclnnReduceSum", f"{_IN} self, {_INTS} dims, bool keepDims, aclDataType dtype, {_OUT} out")
declare("aclnnMean", f"{_IN} self, {_INTS} dim, bool keepDim, aclDataType dtype, {_OUT} out")
declare("aclnnAmax", f"{_IN} self, {_INTS} dim, bool keepDim, {_OUT} out")
declare("aclnnArgMax", f"{_IN} self, int64_t dim, bool keepdim, {_OUT} out", header="argmax")
declare("aclnnSoftmax", f"{_IN} self, int64_t dim, {_OUT} out")
declare(
    "aclnnLayerNorm",
    f"{_IN} input, {_INTS} normalizedShape, {_IN} weightOptional, {_IN} biasOptional, double eps, "
    f"{_OUT} out, {_OUT} meanOutOptional, {_OUT} rstdOutOptional",
    writes="out meanOutOptional rstdOutOptional",
)
declare(
    "aclnnRmsNorm", f"{_IN} x, {_IN} gamma, double epsilon, {_IN} yOut, {_IN} rstdOut", writes="yOut rstdOut"
)

for _name, _header in (("Matmul", ""), ("Mm", ""), ("BatchMatMul", "batch_matmul")):
    declare(f"aclnn{_name}", f"{_IN} self, {_IN} mat2, {_OUT} out, int8_t cubeMathType", header=_header)
declare("aclnnCat", f"const {_LIST} tensors, int64_t dim, {_OUT} out")
declare("aclnnEmbedding", f"{_IN} weight, {_IN} indices, {_IN} out")
