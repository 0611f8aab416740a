"""out = self where condition holds, and other elsewhere."""

from opsim.dtypes import BOOL, CORE_FLOATS, INT8, INT32, INT64, NUMERIC, UINT8
from opsim.host.api.checks import check_broadcast, check_dtype, check_promoted
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.promotion import promote

SELECT = Route("SelectV2", (*CORE_FLOATS, INT8, UINT8, INT32, INT64, BOOL))


@implements("aclnnSWhere")
def where(plan: Plan, condition: Tensor, self: Tensor, other: Tensor, out: Tensor) -> None:
    check_dtype(condition, (BOOL, UINT8))
    for tensor in (self, other, out):
        check_dtype(tensor, NUMERIC)
    dtype = check_promoted(promote(self.dtype, other.dtype), self, other)
    if dtype is BOOL:
        check_dtype(out, [BOOL])
    check_broadcast(condition, self, other, out)
    if out.size:
        operands = load(plan, self, dtype), load(plan, other, dtype), load(plan, condition)
        store(plan, SELECT(plan, *operands, shape=out.shape), out)
