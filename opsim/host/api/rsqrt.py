"""out = 1 / sqrt(self)."""

from opsim.dtypes import CORE_FLOATS, STANDARD
from opsim.host.api import unary
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import FLOAT_FUNCTION_TILER
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements

RSQRT = Route("Rsqrt", CORE_FLOATS, tiler=FLOAT_FUNCTION_TILER)


@implements("aclnnRsqrt", "aclnnInplaceRsqrt")
def rsqrt(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    unary.check_inexact(self, out, STANDARD)
    unary.apply(plan, RSQRT, self, out, out.dtype if self.dtype.is_integral else self.dtype)
