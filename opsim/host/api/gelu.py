"""out = self * Phi(self), with the tanh approximation of the normal distribution function Phi."""

from opsim.dtypes import CORE_FLOATS
from opsim.host.api import unary
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import FLOAT_FUNCTION_TILER
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements

GELU = Route("Gelu", CORE_FLOATS, tiler=FLOAT_FUNCTION_TILER)


@implements("aclnnGelu")
def gelu(plan: Plan, self: Tensor, out: Tensor) -> None:
    unary.check_keeps_dtype(self, out, CORE_FLOATS)
    unary.apply(plan, GELU, self, out, self.dtype)
