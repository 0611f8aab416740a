"""Tensors joined along one axis."""

from opsim.dtypes import BOOL, COMPLEX64, FLOATS, INTEGERS, WIDE_UNSIGNED
from opsim.host.api.checks import check_axis, check_cast, check_dtype, check_promoted, check_shape, check_soc
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_slices
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.promotion import promote
from opsim.runtime.errors import InvalidParam
from opsim.socs import ASCEND310B, all_but

CONCAT = Route("ConcatD", tiler=tile_slices)


@implements("aclnnCat")
def cat(plan: Plan, tensors: list[Tensor], dim: int, out: Tensor) -> None:
    check_soc(plan, all_but(ASCEND310B))
    if not tensors:
        raise InvalidParam("tensors must not be empty.")
    supported = (*FLOATS, *INTEGERS, BOOL, COMPLEX64, *(WIDE_UNSIGNED if plan.soc.is_regbase else ()))
    check_dtype(out, supported)
    dtype = tensors[0].dtype
    for tensor in tensors:
        check_dtype(tensor, supported)
        dtype = check_promoted(promote(dtype, tensor.dtype), tensors[0], tensor)
    check_cast(dtype, out)

    # As in PyTorch, a tensor of shape [0] fits beside any other.
    parts = [tensor for tensor in tensors if tensor.shape != (0,)] or tensors
    axis, like = check_axis(parts[0], dim), parts[0].shape
    for tensor in parts:
        check_shape(tensor, (*like[:axis], sum(tensor.shape[axis : axis + 1]), *like[axis + 1 :]))
    check_shape(out, (*like[:axis], sum(tensor.shape[axis] for tensor in parts), *like[axis + 1 :]))
    if out.size:
        sources = [load(plan, tensor, dtype) for tensor in parts if tensor.size]
        store(plan, CONCAT(plan, *sources, shape=out.shape, leading=axis), out)
