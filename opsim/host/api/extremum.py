"""The larger, or the smaller, of two tensors."""

from opsim.dtypes import BOOL, CORE_FLOATS, FLOATS, INT8, INT32, INT64, INTEGERS, DType
from opsim.host.api.checks import check_broadcast, check_cast, check_dtype, check_promoted
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.promotion import promote, promote_with_scalar
from opsim.socs import ASCEND910B

_ON_CORE = (*CORE_FLOATS, INT8, INT32, INT64)
_ROUTES = {"aclnnMaximum": Route("Maximum", _ON_CORE), "aclnnMinimum": Route("Minimum", _ON_CORE)}


@implements(*_ROUTES)
def extremum(plan: Plan, self: Tensor, other: Tensor, out: Tensor) -> None:
    for tensor in (self, other, out):
        check_dtype(tensor, (*FLOATS, *INTEGERS, BOOL))
    dtype = check_promoted(_promote(plan, self, other), self, other)
    check_cast(dtype, out)
    check_broadcast(self, other, out)
    if plan.soc.is_regbase and self.dtype is other.dtype and dtype.kind == out.dtype.kind == "int":
        dtype = out.dtype
    if out.size:
        operands = load(plan, self, dtype), load(plan, other, dtype)
        store(plan, _ROUTES[plan.signature.name](plan, *operands, shape=out.shape), out)


def _promote(plan: Plan, self: Tensor, other: Tensor) -> DType | None:
    """On DAV_3510 a rank-0 tensor beside a larger one counts as a scalar does on the other chips."""
    if plan.soc.is_regbase and bool(self.shape) != bool(other.shape):
        larger, single = (self, other) if self.shape else (other, self)
        return promote_with_scalar(larger.dtype, single.dtype, ASCEND910B)
    return promote(self.dtype, other.dtype)
