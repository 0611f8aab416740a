"""The logarithm of a sum over some axes."""

from opsim.dtypes import FLOAT16, FLOAT32
from opsim.host.api.checks import check_axes, check_dtype, check_same_dtype, check_shape, check_soc
from opsim.host.api.late_checks import check_copied_shape
from opsim.host.routing.movement import fill, load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_reduction
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import reduction
from opsim.shapes import reduced_shape
from opsim.socs import ASCEND310P, ASCEND910_93, ASCEND910B

REDUCE_LOG_SUM = Route("ReduceLogSum", tiler=tile_reduction)


@implements(reduction.REDUCE_LOG_SUM)
def reduce_log_sum(
    plan: Plan, data: Tensor, axes: list[int], keep_dims: bool, noop_with_empty_axes: bool, reduce: Tensor
) -> None:
    check_soc(plan, [ASCEND910_93, ASCEND910B, ASCEND310P])
    check_dtype(data, (FLOAT16, FLOAT32))
    check_same_dtype(data, reduce)
    if not axes and noop_with_empty_axes:
        check_shape(reduce, data.shape)
        if data.size:
            store(plan, load(plan, data), reduce)
        return
    reduced = check_axes(data, axes)
    check_copied_shape(reduce, reduced_shape(data.shape, reduced, keep_dims))
    if data.size:
        store(plan, REDUCE_LOG_SUM(plan, load(plan, data), shape=reduce.shape, axes=reduced), reduce)
    elif reduce.size:
        # CANN gives the empty sum itself, and takes no logarithm of it.
        fill(plan, reduce, 0)
