"""out = self * Phi(self), with the normal distribution function Phi."""

from opsim.dtypes import CORE_FLOATS
from opsim.host.api import unary
from opsim.host.api.checks import check_soc
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import FLOAT_FUNCTION_TILER
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.socs import ASCEND310B, all_but

GELU = Route("Gelu", CORE_FLOATS, tiler=FLOAT_FUNCTION_TILER)


@implements("aclnnGelu")
def gelu(plan: Plan, self: Tensor, out: Tensor) -> None:
    check_soc(plan, all_but(ASCEND310B))
    unary.check_keeps_dtype(self, out, CORE_FLOATS)
    unary.apply(plan, GELU, self, out, self.dtype)
