"""out = self - alpha * other."""

from opsim.dtypes import BOOL, CORE_FLOATS, FLOAT32, INT8, INT32, INT64, UINT8, DType
from opsim.host.api import binary
from opsim.host.api.checks import check_cast
from opsim.host.routing.arithmetic import MUL
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.promotion import can_cast
from opsim.runtime.errors import InvalidParam

SUB = Route("Sub", (*CORE_FLOATS, INT8, UINT8, INT32, INT64, BOOL))


@implements("aclnnSub", "aclnnInplaceSub")
def sub(plan: Plan, self: Tensor, other: Tensor, alpha: Scalar, out: Tensor | None = None) -> None:
    out = out or self
    _subtract(plan, self, other, alpha, out, binary.check_tensors(self, other, out))


@implements("aclnnSubs", "aclnnInplaceSubs")
def subs(plan: Plan, self: Tensor, other: Scalar, alpha: Scalar, out: Tensor | None = None) -> None:
    out = out or self
    general = binary.check_tensor_and_scalar(plan, self, other, out)
    dtype = (
        FLOAT32
        if binary.asks_for_float32(self, other, out)
        else binary.widen_for_scalars(plan, general, other, alpha)
    )
    check_cast(dtype, out)
    _subtract(plan, self, other, alpha, out, dtype)


def _subtract(
    plan: Plan, self: Tensor, other: binary.Operand, alpha: Scalar, out: Tensor, dtype: DType
) -> None:
    if not can_cast(alpha.dtype, INT64 if dtype is BOOL else dtype):
        raise InvalidParam(f"alpha is {alpha.dtype}, which cannot be cast to {dtype}.")
    if out.size == 0:
        return
    subtrahend = binary.as_tensor(plan, other, dtype)
    if not binary.equals(alpha, 1, dtype):
        subtrahend = MUL(plan, subtrahend, plan.constant(alpha.value, dtype))
    store(plan, SUB(plan, load(plan, self, dtype), subtrahend, shape=out.shape), out)
