"""Maximum, Minimum and SWhere."""

from opsim.dtypes import BOOL, CORE_FLOATS, INT8, INT32, INT64, UINT8
from opsim.host.api.elementwise import elementwise
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.contract import check_contract
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import selection

_ON_CORE = (*CORE_FLOATS, INT8, INT32, INT64)
SELECT = Route("SelectV2", (*_ON_CORE, UINT8, BOOL))
MAXIMUM, MINIMUM = Route("Maximum", _ON_CORE), Route("Minimum", _ON_CORE)


@implements(selection.MAXIMUM)
def maximum(plan: Plan, self: Tensor, other: Tensor, out: Tensor) -> None:
    elementwise(plan, MAXIMUM, self, other, out)


@implements(selection.MINIMUM)
def minimum(plan: Plan, self: Tensor, other: Tensor, out: Tensor) -> None:
    elementwise(plan, MINIMUM, self, other, out)


@implements(selection.S_WHERE)
def where(plan: Plan, condition: Tensor, self: Tensor, other: Tensor, out: Tensor) -> None:
    dtype = check_contract(plan).dtype
    if out.size:
        operands = load(plan, self, dtype), load(plan, other, dtype), load(plan, condition)
        store(plan, SELECT(plan, *operands, shape=out.shape), out)
