"""out = max(self, 0)."""

from opsim.dtypes import CORE_FLOATS, INT8, INT32, INT64
from opsim.host.api import unary
from opsim.host.api.checks import check_soc
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import ElementwiseTiler
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.socs import ASCEND310B, ASCEND310P, all_but

RELU = Route(
    "Relu", (*CORE_FLOATS, INT8, INT32, INT64), tiler=ElementwiseTiler((*CORE_FLOATS, INT8, INT32, INT64))
)


@implements("aclnnRelu", "aclnnInplaceRelu")
def relu(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    check_soc(plan, all_but(ASCEND310B, ASCEND310P))
    unary.check_keeps_dtype(self, out, (*CORE_FLOATS, INT8, INT32, INT64))
    unary.apply(plan, RELU, self, out, self.dtype)
