"""Sub. Add has a host file of its own."""

from opsim.contracts.elementwise import acts_as
from opsim.dtypes import BOOL, CORE_FLOATS, INT8, INT32, INT64, UINT8
from opsim.host.api import binary
from opsim.host.routing.arithmetic import MUL
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.contract import check_contract
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import addition

SUB = Route("Sub", (*CORE_FLOATS, INT8, UINT8, INT32, INT64, BOOL))


@implements(addition.SUB)
def sub(plan: Plan, self: Tensor, other: binary.Operand, alpha: Scalar, out: Tensor) -> None:
    dtype = check_contract(plan).cast_from
    if out.size == 0:
        return
    subtrahend = binary.as_tensor(plan, other, dtype)
    if not acts_as(alpha, 1, dtype):
        subtrahend = MUL(plan, subtrahend, plan.constant(alpha.value, dtype))
    store(plan, SUB(plan, load(plan, self, dtype), subtrahend, shape=out.shape), out)
