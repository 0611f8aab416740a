"""Running sums along one axis."""

from opsim.answers import TOLERATED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, declare
from opsim.contracts.operands import TensorType
from opsim.contracts.rules import Out, require_axis, require_cast
from opsim.dtypes import COMPLEXES, FLOATS, INTEGERS, STANDARD, DType

_SUMMED = (*FLOATS, *INTEGERS, *COMPLEXES)


def _cumsum(call: Call, source: TensorType, dim: int, dtype: DType) -> Out:
    require_cast(source.dtype, call.out_dtype or dtype, TOLERATED)
    require_axis(source, dim)
    return Out(dtype, source.shape)


def _cumsum_v2(call: Call, source: TensorType, dim: int, exclusive: bool, reverse: bool) -> Out:
    return _cumsum(call, source, dim, source.dtype)


CUMSUM = declare(
    "aclnnCumsum",
    f"{IN} self, int64_t dim, aclDataType dtype, {OUT} out",
    dtypes={"self": STANDARD, "out": _SUMMED},
    rule=_cumsum,
)
CUMSUM_V2 = declare(
    "aclnnCumsumV2",
    f"{IN} self, int64_t dim, bool exclusive, bool reverse, {OUT} out",
    dtypes={"self out": _SUMMED},
    rule=_cumsum_v2,
    suite="cumsum",
    header="cumsum",
    kernel="Cumsum",
    kernel_attributes={"dim": "axis"},
)
