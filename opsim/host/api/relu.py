"""out = max(self, 0)."""

from opsim.dtypes import CORE_FLOATS, INT8, INT32, INT64, UINT8
from opsim.host.api import unary
from opsim.host.routing.movement import CONTIGUOUS
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import ElementwiseTiler
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements

RELU = Route(
    "Relu", (*CORE_FLOATS, INT8, INT32, INT64), tiler=ElementwiseTiler((*CORE_FLOATS, INT8, INT32, INT64))
)


@implements("aclnnRelu", "aclnnInplaceRelu")
def relu(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    unary.check_keeps_dtype(self, out, (*CORE_FLOATS, INT8, UINT8, INT32, INT64))
    unary.apply(plan, CONTIGUOUS if self.dtype is UINT8 else RELU, self, out, self.dtype)
