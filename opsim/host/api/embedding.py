"""The rows of a matrix that some indices name."""

from opsim.dtypes import INT32, INT64, STANDARD
from opsim.host.api.checks import check_dtype, check_same_dtype, check_shape
from opsim.host.api.late_checks import found_by_final_copy
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_slices
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.runtime.errors import InvalidParam

GATHER = Route("GatherV2", tiler=tile_slices)


@implements("aclnnEmbedding")
def embedding(plan: Plan, weight: Tensor, indices: Tensor, out: Tensor) -> None:
    check_dtype(weight, STANDARD)
    check_dtype(indices, (INT32, INT64))
    check_same_dtype(weight, out)
    if not out.shape or out.shape[:-1] != indices.shape:
        raise InvalidParam(
            f"out {list(out.shape)} must have the shape of indices, {list(indices.shape)}, and one more axis."
        )
    with found_by_final_copy():
        if len(weight.shape) != 2 or (out.size and not weight.size):
            raise InvalidParam(f"weight must be a matrix with rows to choose from, not {list(weight.shape)}.")
        check_shape(out, (*indices.shape, weight.shape[1]))
    if out.size:
        store(
            plan,
            GATHER(
                plan, load(plan, weight), load(plan, indices), shape=out.shape, leading=len(indices.shape)
            ),
            out,
        )
