"""out = 1 / (1 + e ** -self)."""

from opsim.dtypes import CORE_FLOATS
from opsim.host.api import unary
from opsim.host.api.checks import check_soc
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import FLOAT_FUNCTION_TILER
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.socs import ASCEND310B, all_but

SIGMOID = Route("Sigmoid", CORE_FLOATS, tiler=FLOAT_FUNCTION_TILER)


@implements("aclnnSigmoid", "aclnnInplaceSigmoid")
def sigmoid(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    check_soc(plan, all_but(ASCEND310B))
    dtype = unary.check_inexact(self, out, CORE_FLOATS)
    unary.apply(plan, SIGMOID, self, out, dtype)
