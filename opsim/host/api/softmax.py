"""out = e ** self over its sum along one axis."""

from opsim.dtypes import CORE_FLOATS, FLOATS
from opsim.host.api.checks import check_axes, check_dtype, check_shape
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_along_axis
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements

SOFTMAX = Route("SoftmaxV2", CORE_FLOATS, tiler=tile_along_axis, aicpu_tiler=tile_along_axis)


@implements("aclnnSoftmax")
def softmax(plan: Plan, self: Tensor, dim: int, out: Tensor) -> None:
    check_dtype(self, FLOATS)
    check_dtype(out, FLOATS)
    axes = check_axes(self, [dim])
    check_shape(out, self.shape)
    if out.size:
        store(plan, SOFTMAX(plan, load(plan, self), axes=axes), out)
