"""The functions of one element that have no host file of their own."""

from opsim.dtypes import CORE_FLOATS, INT8, INT32, INT64
from opsim.host.api.elementwise import elementwise, float_function
from opsim.host.routing.route import Route
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import unary

_SIGNED_ON_CORE = (*CORE_FLOATS, INT8, INT32, INT64)
ABS, NEG = Route("Abs", _SIGNED_ON_CORE), Route("Neg", _SIGNED_ON_CORE)

implements(unary.COS, unary.EXP, unary.LOG, unary.RSQRT)(float_function)


@implements(unary.ABS)
def absolute(plan: Plan, self: Tensor, out: Tensor) -> None:
    elementwise(plan, ABS, self, out)


@implements(unary.NEG)
def negative(plan: Plan, self: Tensor, out: Tensor) -> None:
    elementwise(plan, NEG, self, out)
