"""Operators that move whole slices, or find where elements are."""

import math
from collections.abc import Sequence

from opsim.answers import BY_FINAL_COPY, NOT_OFFERED, NULL_POINTER, REFUSED, UNCHECKED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, LIST, OUT, by_arch, declare
from opsim.contracts.operands import TensorType
from opsim.contracts.rules import Out, promoted, require_axis, require_contiguous_outputs, with_length
from opsim.contracts.violations import Violation, require
from opsim.dtypes import BOOL, COMPLEX64, FLOATS, INT32, INT64, INTEGERS, STANDARD, WIDE_UNSIGNED
from opsim.signatures import dtypes_on
from opsim.socs import ASCEND310B, Arch, all_but

_JOINED = by_arch((*FLOATS, *INTEGERS, BOOL, COMPLEX64), {Arch.DAV_3510: WIDE_UNSIGNED})


def parts_to_join(tensors: Sequence[TensorType]) -> Sequence[TensorType]:
    """As in PyTorch, a tensor of shape [0] fits beside any other. It takes no part in any check."""
    return [each for each in tensors if each.shape != (0,)] or tensors


def _cat(call: Call, tensors: Sequence[TensorType], dim: int) -> Out:
    if not tensors:
        raise Violation("empty-list", "the list must not be empty", UNCHECKED)
    parts = parts_to_join(tensors)
    first, axis = parts[0], require_axis(parts[0], dim)
    if len({with_length(each.shape, axis, 0) for each in parts}) > 1 or not first.shape:
        raise Violation("other-axis", "the tensors must have an axis, and differ only along dim")
    for each in (*parts, *call.outputs):
        require(each.format is first.format, "same-format", "all the tensors must have one format")
    dtype = promoted(*parts)
    is_offered = dtype in dtypes_on(call.soc, _JOINED) or any(each.dtype is dtype for each in parts)
    require(is_offered, "promotion", f"nothing can be joined in {dtype}", NOT_OFFERED)
    # A single tensor is only copied.
    is_copy = sum(1 for each in parts if each.size) == 1
    shape = with_length(first.shape, axis, sum(each.shape[axis] for each in parts))
    return Out(dtype, shape, first.format, cast_from=dtype, wrong_shape=BY_FINAL_COPY if is_copy else REFUSED)


def _embedding(call: Call, weight: TensorType, indices: TensorType) -> Out:
    for out in call.outputs:
        if not out.shape or out.shape[:-1] != indices.shape:
            raise Violation("leading-axes", "out must have the shape of indices, and one more axis")
    # Only the final copy looks at the last axis.
    if len(weight.shape) != 2:
        raise Violation("not-a-matrix", f"weight must be a matrix, not {list(weight.shape)}", BY_FINAL_COPY)
    has_rows = weight.size or not indices.size * weight.shape[1]
    require(has_rows, "no-rows", "weight has no row to choose", BY_FINAL_COPY)
    return Out(weight.dtype, (*indices.shape, weight.shape[1]), wrong_shape=BY_FINAL_COPY)


CAT = declare(
    "aclnnCat",
    f"{LIST} tensors, int64_t dim, {OUT} out",
    dtypes={"tensors out": _JOINED},
    rule=_cat,
    # CANN's own check for a null entry has this status, though it crashes before it gets there.
    cann={"private-format": NOT_OFFERED, "null-entry": NULL_POINTER._replace(is_enforced=False)},
    kernel="ConcatD",
    kernel_attributes={"dim": "concat_dim"},
)
EMBEDDING = declare(
    "aclnnEmbedding",
    f"{IN} weight, {IN} indices, {IN} out",
    dtypes={"weight": STANDARD, "indices": (INT32, INT64)},
    rule=_embedding,
)


def _nonzero(call: Call, source: TensorType) -> Out:
    """CANN never looks at the shape of out, but needs room for the position of every element."""
    require_contiguous_outputs(call)
    room = (source.size, len(source.shape))
    return Out(INT64, room, also_fits=lambda out: out.size >= math.prod(room) > 0, wrong_shape=UNCHECKED)


NONZERO = declare(
    "aclnnNonzero",
    f"{IN} self, {OUT} out",
    sized_by_values="out",
    dtypes=by_arch((*FLOATS, *INTEGERS, BOOL), {Arch.DAV_3510: WIDE_UNSIGNED}),
    socs=all_but(ASCEND310B),
    rule=_nonzero,
)
