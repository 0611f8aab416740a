"""out = e ** self."""

from opsim.dtypes import BOOL, COMPLEXES, CORE_FLOATS, FLOATS, INT64
from opsim.host.api import unary
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import FLOAT_FUNCTION_TILER
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements

EXP = Route("Exp", CORE_FLOATS, tiler=FLOAT_FUNCTION_TILER)


@implements("aclnnExp", "aclnnInplaceExp")
def exp(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    dtype = unary.check_inexact(self, out, (*FLOATS, *COMPLEXES, BOOL, INT64))
    unary.apply(plan, EXP, self, out, dtype)
