"""The larger, or the smaller, of two tensors."""

from opsim.dtypes import BOOL, CORE_FLOATS, FLOATS, INT8, INT32, INT64, INTEGERS
from opsim.host.api import binary
from opsim.host.api.checks import check_dtype, check_soc
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.socs import ASCEND310B, all_but

_ON_CORE = (*CORE_FLOATS, INT8, INT32, INT64)
_ROUTES = {"aclnnMaximum": Route("Maximum", _ON_CORE), "aclnnMinimum": Route("Minimum", _ON_CORE)}


@implements(*_ROUTES)
def extremum(plan: Plan, self: Tensor, other: Tensor, out: Tensor) -> None:
    check_soc(plan, all_but(ASCEND310B))
    has_bool = plan.soc.has_bfloat16 or plan.signature.name == "aclnnMaximum"
    for tensor in (self, other, out):
        check_dtype(tensor, (*FLOATS, *INTEGERS, *[BOOL] * has_bool))
    dtype = binary.check_tensors(self, other, out)
    if out.size:
        operands = load(plan, self, dtype), load(plan, other, dtype)
        store(plan, _ROUTES[plan.signature.name](plan, *operands, shape=out.shape), out)
