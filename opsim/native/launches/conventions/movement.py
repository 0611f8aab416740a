"""Op types that copy, cast or make elements, and compute nothing."""

import numpy as np

from opsim.dtypes import Array
from opsim.native.launches.conventions.table import Site, convention
from opsim.native.launches.conventions.work import (
    Work,
    axis_of,
    common_shape,
    each_element,
    host_values,
    integers,
    one_integer,
    require,
    whole_arrays,
    with_length,
)
from opsim.native.launches.operands import densely
from opsim.native.op_host.codes import DTYPE_BY_CODE
from opsim.nn.objects import Tensor
from opsim.shapes import Shape

# These are opsim's own. They follow the strides of every tensor.
COPIES = ("Contiguous", "ViewCopy")


@convention(*COPIES)
def copy(site: Site, x: Tensor) -> Work:
    out = site.outputs[0]
    if x.shape != out.shape and x.size == out.size and x.is_contiguous:
        x = densely(x, out.shape)
    return each_element(site.op_type, x)


@convention("TensorMove")
def tensor_move(site: Site, x: Tensor) -> Work:
    return each_element("Contiguous", x)


@convention("Cast")
def cast(site: Site, x: Tensor, *, dst_type: int = -1) -> Work:
    return each_element("Cast", x, dtype=DTYPE_BY_CODE.get(dst_type, site.out_dtype))


def _spread(kernel: str, x: Tensor, shape: Shape) -> Work:
    require(min(shape, default=0) >= 0, f"{list(shape)} is not a shape")
    return Work(kernel=kernel, inputs=[x], shapes=[shape], dtypes=[x.dtype])


@convention("BroadcastTo", "Expand")
def broadcast_to(site: Site, x: Tensor, shape: Tensor | None = None) -> Work:
    wanted = site.outputs[0].shape if shape is None else integers(shape)
    # A length of -1 keeps the input's.
    own = (1,) * (len(wanted) - len(x.shape)) + x.shape
    wanted = tuple(kept if length == -1 else length for length, kept in zip(wanted, own))
    require(common_shape(x.shape, wanted) == wanted, f"{x} does not broadcast to {list(wanted)}")
    return _spread("BroadcastTo", x, wanted)


@convention("Fill")
def fill(site: Site, dims: Tensor, value: Tensor) -> Work:
    require(value.size == 1, "its value must be one element")
    return _spread("Fill", densely(value, ()), integers(dims))


@convention("Transpose")
def transpose(site: Site, x: Tensor, perm: Tensor) -> Work:
    order = [axis_of(x.shape, axis) for axis in integers(perm)] if x.shape else []
    require(sorted(order) == list(range(len(x.shape))), f"{order} is not an order of the axes of {x}")
    shape, strides = (tuple(each[axis] for axis in order) for each in (x.shape, x.strides))
    return each_element("Contiguous", x.view(shape, x.dtype, strides, x.offset))


@convention("Slice")
def slice_of(site: Site, x: Tensor, offsets: Tensor, size: Tensor) -> Work:
    starts, lengths = integers(offsets), integers(size)
    require(len(starts) == len(lengths) == len(x.shape), "it needs an offset and a size for each axis")
    shape = tuple(
        whole - start if length == -1 else length for whole, start, length in zip(x.shape, starts, lengths)
    )
    for whole, start, length in zip(x.shape, starts, shape):
        require(0 <= start <= start + length <= whole, f"the slice leaves {x}")
    offset = x.offset + sum(start * stride for start, stride in zip(starts, x.strides))
    return each_element("Contiguous", x.view(shape, x.dtype, x.strides, offset))


@convention("Pad")
def pad(site: Site, x: Tensor, paddings: Tensor) -> Work:
    widths = integers(paddings)
    require(len(widths) == 2 * len(x.shape) and min(widths, default=-1) >= 0, f"{widths} cannot pad {x}")
    pairs = tuple(zip(widths[::2], widths[1::2]))
    shape = tuple(before + length + after for length, (before, after) in zip(x.shape, pairs))
    return whole_arrays(np.pad, x, pairs, shapes=[shape], dtypes=[x.dtype])


@convention("Tile")
def tile(site: Site, x: Tensor, multiples: Tensor) -> Work:
    counts = integers(multiples)
    require(min(counts, default=0) >= 0, "a multiple cannot be negative")
    rank = max(len(counts), len(x.shape))
    lengths, repeats = ((1,) * (rank - len(each)) + each for each in (x.shape, counts))
    shape = tuple(length * count for length, count in zip(lengths, repeats))
    return whole_arrays(np.tile, x, counts, shapes=[shape], dtypes=[x.dtype])


@convention("ReverseV2")
def reverse(site: Site, x: Tensor, axis: Tensor) -> Work:
    axes = tuple({axis_of(x.shape, each) for each in integers(axis)}) if x.shape else ()
    return whole_arrays(np.flip, x, axes, shapes=[x.shape], dtypes=[x.dtype])


@convention("ConcatD", "ConcatDV2", reads_strides=True)
def concat(site: Site, x: list[Tensor], *, concat_dim: int) -> Work:
    require(x and x[0].shape, "it needs a tensor with an axis")
    parts = [part for part in x if part.size] or x[:1]
    first = parts[0].shape
    axis = axis_of(first, concat_dim)
    for part in parts:
        is_alike = len(part.shape) == len(first) and with_length(part.shape, axis, first[axis]) == first
        require(is_alike, f"{part} and {parts[0]} differ off axis {axis}")
    shape = with_length(first, axis, sum(part.shape[axis] for part in parts))
    return whole_arrays(np.concatenate, parts, axis, shapes=[shape], dtypes=[parts[0].dtype], alike=parts)


@convention("Pack")
def pack(site: Site, x: list[Tensor], *, axis: int = 0) -> Work:
    require(len({part.shape for part in x}) == 1, "its tensors must have one shape")
    shape = x[0].shape
    axis = axis_of((*shape, 1), axis)
    stacked = (*shape[:axis], len(x), *shape[axis:])
    return whole_arrays(np.stack, x, axis, shapes=[stacked], dtypes=[x[0].dtype], alike=x)


@convention("SplitV")
def split(site: Site, x: Tensor, size_splits: Tensor, split_dim: Tensor) -> Work:
    require(x.shape, "it needs a tensor with an axis")
    axis, given = axis_of(x.shape, one_integer(split_dim)), integers(size_splits)
    rest = x.shape[axis] - sum(length for length in given if length != -1)
    lengths = [rest if length == -1 else length for length in given]
    require(sum(lengths) == x.shape[axis] and min(lengths, default=-1) >= 0, f"{lengths} does not split {x}")
    shapes = [with_length(x.shape, axis, length) for length in lengths]
    cuts = tuple(np.cumsum(lengths[:-1]).tolist())
    return whole_arrays(np.split, x, cuts, axis, shapes=shapes, dtypes=[x.dtype] * len(shapes))


@convention("Range")
def range_of(site: Site, start: Tensor, limit: Tensor, delta: Tensor) -> Work:
    """The kernel fills the output that it is given, whatever the limit."""
    require(start.size == delta.size == 1, "start and delta must be one element each")
    out = site.outputs[0]
    values: Array = host_values(start) + host_values(delta) * np.arange(out.size)
    return whole_arrays(lambda _: values, start, shapes=[out.shape], dtypes=[None])
