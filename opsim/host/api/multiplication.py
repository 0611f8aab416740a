"""Div. Mul has a host file of its own."""

from opsim.dtypes import CORE_FLOATS, FLOAT32
from opsim.host.api.elementwise import elementwise
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.contract import check_contract
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import multiplication

DIV = Route("RealDiv", CORE_FLOATS)


@implements(multiplication.DIV)
def div(plan: Plan, self: Tensor, other: Tensor, out: Tensor) -> None:
    elementwise(plan, DIV, self, other, out)


@implements(multiplication.DIV.form("aclnnDivs"))
def divs(plan: Plan, self: Tensor, other: Scalar, out: Tensor) -> None:
    dtype = check_contract(plan).cast_from
    if out.size:
        is_unrounded = multiplication.keeps_divisor_unrounded(plan.soc, self, other)
        divisor = plan.constant(other.value, FLOAT32 if is_unrounded else dtype)
        store(plan, DIV(plan, load(plan, self, dtype), divisor), out)
