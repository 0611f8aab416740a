"""out = cos(input)."""

from opsim.dtypes import CORE_FLOATS, STANDARD
from opsim.host.api import unary
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import FLOAT_FUNCTION_TILER
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements

COS = Route("Cos", CORE_FLOATS, tiler=FLOAT_FUNCTION_TILER)


@implements("aclnnCos", "aclnnInplaceCos")
def cos(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    dtype = unary.check_inexact(self, out, STANDARD)
    unary.apply(plan, COS, self, out, dtype)
