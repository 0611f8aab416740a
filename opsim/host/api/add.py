"""out = self + alpha * other, in its six forms."""

from opsim.contracts.elementwise import acts_as
from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    INT8,
    INT32,
    INT64,
    NUMERIC,
    STANDARD,
    UINT8,
    DType,
    number_array,
)
from opsim.host.api import binary
from opsim.host.api.binary import Operand
from opsim.host.api.checks import check_broadcast, check_cast, check_dtype, check_promoted, check_shape
from opsim.host.routing.arithmetic import ADD, AXPY, AXPY_V2, MUL
from opsim.host.routing.movement import store
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import addition
from opsim.promotion import can_cast, promote_with_scalar
from opsim.runtime.errors import InvalidParam
from opsim.socs import ASCEND910B

_FUSED = dict.fromkeys((FLOAT32, FLOAT16, INT32), AXPY)
_FUSED_ON_REGBASE = dict.fromkeys(CORE_FLOATS, AXPY) | dict.fromkeys(
    (INT32, INT64, INT8, UINT8, BOOL), AXPY_V2
)
_V3_DTYPES = (FLOAT32, INT32, FLOAT16, BFLOAT16, INT8)


def _check_shapes_first(self: Tensor | None, other: Tensor | None, alpha: Scalar | None) -> None:
    """In place, CANN looks at the shapes before it looks for a null alpha."""
    if self and other:
        check_broadcast(self, other, self)


@implements(addition.ADD, check_in_place_first=_check_shapes_first)
def add(plan: Plan, self: Tensor, other: Tensor, alpha: Scalar, out: Tensor) -> None:
    dtype = binary.check_tensors(self, other, out)
    _scaled_sum(plan, self, other, alpha, out, dtype, plan.soc.is_regbase)


@implements(addition.ADD.form("aclnnAdds"))
def adds(plan: Plan, self: Tensor, other: Scalar, alpha: Scalar, out: Tensor) -> None:
    dtype = binary.check_tensor_and_scalar(plan, self, other, out)
    if binary.asks_for_float32(self, other, out):
        dtype = FLOAT32
    dtype = binary.widen_for_scalars(plan, dtype, other, alpha)
    check_cast(dtype, out)
    _scaled_sum(plan, self, other, alpha, out, dtype, plan.soc.is_regbase)


@implements(addition.ADD.form("aclnnAddV3"))
def add_v3(plan: Plan, self: Scalar, other: Tensor, alpha: Scalar, out: Tensor) -> None:
    """This form promotes and routes on every SoC as the others do before DAV_3510."""
    check_dtype(other, _V3_DTYPES)
    check_dtype(self, NUMERIC, "self")
    check_dtype(out, STANDARD)
    check_shape(out, other.shape)
    dtype = check_promoted(promote_with_scalar(other.dtype, self.dtype, ASCEND910B), self, other)
    if (dtype in CORE_FLOATS and other.dtype in CORE_FLOATS) or binary.asks_for_float32(other, self, out):
        dtype = FLOAT32
    check_cast(dtype, out)
    _scaled_sum(plan, self, other, alpha, out, dtype, regbase_routes=False)


@implements(addition.ADD_KERNEL)
def add_kernel(plan: Plan, x1: Tensor, x2: Tensor, y: Tensor) -> None:
    binary.launch_by_name(plan, ADD, x1, x2, y, mixes_halves=True)


def _scaled_sum(
    plan: Plan,
    first: Operand,
    second: Operand,
    alpha: Scalar,
    out: Tensor,
    dtype: DType,
    regbase_routes: bool,
) -> None:
    if not can_cast(alpha.dtype, INT64 if dtype is BOOL else dtype):
        raise InvalidParam(f"alpha is {alpha.dtype}, which cannot be cast to the promoted dtype {dtype}.")
    if out.size == 0:
        return
    if acts_as(alpha, 1, dtype) and not (regbase_routes and dtype.kind == "complex"):
        inputs = binary.as_kernel_inputs(plan, first, second, dtype)
        store(plan, ADD(plan, *inputs, shape=out.shape, dtype=dtype), out)
        return
    left, right = binary.as_tensor(plan, first, dtype), binary.as_tensor(plan, second, dtype)
    fused = (_FUSED_ON_REGBASE if regbase_routes else _FUSED).get(dtype)
    if fused is not None:
        factor = number_array(alpha.value, FLOAT32 if dtype in CORE_FLOATS else dtype)
        result = fused(plan, left, right, shape=out.shape, alpha=factor)
    else:
        result = ADD(plan, left, MUL(plan, right, plan.constant(alpha.value, dtype)), shape=out.shape)
    store(plan, result, out)
