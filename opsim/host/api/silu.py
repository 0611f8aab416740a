"""out = self * sigmoid(self)."""

from opsim.dtypes import CORE_FLOATS
from opsim.host.api import unary
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import FLOAT_FUNCTION_TILER
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements

SILU = Route("Silu", CORE_FLOATS, tiler=FLOAT_FUNCTION_TILER)


@implements("aclnnSilu")
def silu(plan: Plan, self: Tensor, out: Tensor) -> None:
    unary.check_keeps_dtype(self, out, CORE_FLOATS)
    unary.apply(plan, SILU, self, out, self.dtype)
