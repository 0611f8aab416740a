"""Tensors joined along one axis."""

from contextlib import nullcontext

from opsim.dtypes import BOOL, COMPLEX64, FLOATS, INTEGERS, WIDE_UNSIGNED, DType
from opsim.host.api.checks import check_axis, check_cast, check_dtype, check_promoted, check_shape
from opsim.host.api.late_checks import found_by_final_copy
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_slices
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.promotion import promote
from opsim.runtime.errors import AclError, InvalidParam
from opsim.status import Status

CONCAT = Route("ConcatD", tiler=tile_slices)


def _check_entries(tensors: list[Tensor | None] | None, dim: int, out: Tensor | None) -> None:
    """Give the status of CANN's own check for a null entry, though CANN crashes before it gets there."""
    if tensors and None in tensors:
        raise AclError(Status.ACLNN_ERR_PARAM_NULLPTR, f"tensors[{tensors.index(None)}] is null.")


@implements("aclnnCat", check_first=_check_entries)
def cat(plan: Plan, tensors: list[Tensor], dim: int, out: Tensor) -> None:
    if not tensors:
        raise InvalidParam("tensors must not be empty.")
    # As in PyTorch, a tensor of shape [0] fits beside any other. It takes no part in any check.
    parts = [tensor for tensor in tensors if tensor.shape != (0,)] or tensors
    axis, like = check_axis(parts[0], dim), parts[0].shape
    for tensor in parts:
        check_shape(tensor, (*like[:axis], sum(tensor.shape[axis : axis + 1]), *like[axis + 1 :]))
        if tensor.format is not out.format:
            raise InvalidParam(f"{tensor.name} is {tensor.format}, so out must be too, not {out.format}.")
    dtype = _check_dtypes(plan, parts, out)
    shape = (*like[:axis], sum(tensor.shape[axis] for tensor in parts), *like[axis + 1 :])
    filled = [tensor for tensor in parts if tensor.size]
    with found_by_final_copy() if len(filled) == 1 else nullcontext():
        check_shape(out, shape)
    if filled:
        sources = [load(plan, tensor, dtype) for tensor in filled]
        store(plan, CONCAT(plan, sources, shape=shape, leading=axis), out)


def _check_dtypes(plan: Plan, parts: list[Tensor], out: Tensor) -> DType:
    """Return the dtype in which the parts are joined."""
    supported = (*FLOATS, *INTEGERS, BOOL, COMPLEX64, *(WIDE_UNSIGNED if plan.soc.is_regbase else ()))
    check_dtype(out, supported)
    dtype = parts[0].dtype
    for tensor in parts:
        check_dtype(tensor, supported)
        dtype = check_promoted(promote(dtype, tensor.dtype), parts[0], tensor)
    if dtype not in supported:
        raise InvalidParam(f"The tensors are promoted to {dtype}, in which nothing can be joined.")
    check_cast(dtype, out)
    return dtype
