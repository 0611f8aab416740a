"""Op types that choose elements by their index, or find indices."""

import math

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.indexing import nonzero
from opsim.kernels.launch import KernelException
from opsim.kernels.sorting import topk
from opsim.native.launches.conventions.table import Site, convention
from opsim.native.launches.conventions.work import (
    NotModelled,
    Work,
    axis_of,
    one_integer,
    require,
    whole_arrays,
    with_length,
)
from opsim.nn.objects import Tensor


def _take(values: Array, indices: Array, axis: int, wraps: bool) -> Array:
    """An index past the end gives some slice, since the documents promise nothing for it."""
    values = np.atleast_1d(values)
    if wraps:
        indices = np.where(indices < 0, indices + values.shape[axis], indices)
    if indices.min() < 0:
        raise KernelException(f"The index {indices.min()} is negative.")
    return np.asarray(values.take(indices, axis, mode="clip"))


def _gather(x: Tensor, indices: Tensor, axis: int, wraps: bool) -> Work:
    require(indices.dtype.kind == "int", f"indices cannot be {indices.dtype}")
    axis = axis_of(x.shape, axis)
    shape = (*x.shape[:axis], *indices.shape, *x.shape[axis + 1 :])
    require(x.size or not math.prod(shape), f"{x} has nothing to gather")
    return whole_arrays(_take, x, indices, axis, wraps, shapes=[shape], dtypes=[x.dtype])


@convention("GatherV2")
def gather_v2(
    site: Site,
    x: Tensor,
    indices: Tensor,
    axis: Tensor,
    *,
    batch_dims: int = 0,
    negative_index_support: bool = False,
) -> Work:
    if batch_dims:
        raise NotModelled("with batch_dims")
    return _gather(x, indices, one_integer(axis), negative_index_support)


@convention("Embedding", reads_strides=True)
def embedding(site: Site, x: Tensor, indices: Tensor) -> Work:
    return _gather(x, indices, 0, wraps=False)


def _take_elements(values: Array, indices: Array, axis: int) -> Array:
    values, indices = np.atleast_1d(values), np.atleast_1d(indices)
    length = values.shape[axis]
    if indices.min() < -length or indices.max() >= length:
        raise KernelException(f"An index lies outside an axis of length {length}.")
    reached = tuple(slice(None if at == axis else count) for at, count in enumerate(indices.shape))
    return np.take_along_axis(values[reached], indices, axis)


@convention("GatherElements", "GatherElementsV2", reads_strides=True)
def gather_elements(site: Site, x: Tensor, index: Tensor, *, dim: int = 0) -> Work:
    require(index.dtype.kind == "int", f"indices cannot be {index.dtype}")
    axis, lengths, counts = axis_of(x.shape, dim), x.shape or (1,), index.shape or (1,)
    fits = all(count <= length for count, length in zip(with_length(counts, axis, 0), lengths))
    require(len(counts) == len(lengths) and fits, f"{index} cannot index {x}")
    return whole_arrays(_take_elements, x, index, axis, shapes=[index.shape], dtypes=[x.dtype])


@convention("NonZero")
def non_zero(site: Site, x: Tensor, *, transpose: bool = False) -> Work:
    """With `transpose`, each row of the result holds the indices along one axis."""
    out = site.outputs[0]
    if out.is_temporary:
        raise NotModelled("into an intermediate tensor")
    compute = (lambda values: nonzero(values).T) if transpose else nonzero
    return whole_arrays(compute, x, shapes=[out.shape], dtypes=[None], is_sized_by_values=True)


def _leading(x: Tensor, count: int | None, dim: int, largest: bool) -> Work:
    axis, lengths = axis_of(x.shape, dim), x.shape or (1,)
    count = lengths[axis] if count is None else count
    require(0 <= count <= lengths[axis], f"axis {axis} of {x} does not have {count} elements")
    shape = with_length(x.shape, axis, count) if x.shape else ()
    return whole_arrays(topk, x, count, axis, largest, True, shapes=[shape, shape], dtypes=[x.dtype, None])


@convention("TopK", "TopKV2", "TopKV3")
def top_k(
    site: Site, x: Tensor, k: Tensor, *, sorted: bool = True, dim: int = -1, largest: bool = True
) -> Work:
    return _leading(x, one_integer(k), dim, largest)


@convention("Sort")
def sort(site: Site, x: Tensor, *, axis: int = -1, descending: bool = False) -> Work:
    return _leading(x, None, axis, descending)


@convention("SortWithIndex")
def sort_with_index(
    site: Site, x: Tensor, index: Tensor, *, axis: int = -1, descending: bool = False
) -> Work:
    require(x.shape == index.shape and x.shape, "x and index must have one shape, with an axis")
    axis = axis_of(x.shape, axis)

    def compute(values: Array, indices: Array) -> tuple[Array, Array]:
        ordered, order = topk(values, values.shape[axis], axis, descending, True)
        return ordered, np.take_along_axis(indices, order, axis)

    return whole_arrays(compute, x, index, shapes=[x.shape, x.shape], dtypes=[x.dtype, index.dtype])
