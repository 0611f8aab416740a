"""Ways to lay a tensor out in a larger storage."""

from collections.abc import Callable

from opsim.dtypes import PACKED
from opsim.shapes import contiguous_strides
from opsim_cases.model import TensorSpec

Layout = Callable[[TensorSpec], TensorSpec]


def dense(spec: TensorSpec) -> TensorSpec:
    return spec.but(strides=None, offset=0, storage_shape=None)


def offset(spec: TensorSpec) -> TensorSpec:
    """Dense, but not at the start of its storage, and so not aligned."""
    return spec.but(offset=_addressable(spec, 3), storage_shape=(spec.size + 8,))


def transposed(spec: TensorSpec) -> TensorSpec:
    storage = spec.shape[::-1]
    return spec.but(strides=contiguous_strides(storage)[::-1], storage_shape=storage)


def rotated(spec: TensorSpec) -> TensorSpec:
    """The first axis is innermost in memory."""
    storage = (*spec.shape[1:], *spec.shape[:1])
    strides = contiguous_strides(storage)
    return spec.but(strides=(*strides[-1:], *strides[:-1]), storage_shape=storage)


def stepped(spec: TensorSpec) -> TensorSpec:
    """Use every second element, from the second on."""
    storage = (*spec.shape, 2)
    return spec.but(
        strides=contiguous_strides(storage)[:-1], offset=_addressable(spec, 1), storage_shape=storage
    )


def windowed(spec: TensorSpec) -> TensorSpec:
    """A box inside a tensor that is larger along every axis."""
    storage = tuple(length + 1 for length in spec.shape)
    strides = contiguous_strides(storage)
    return spec.but(strides=strides, offset=_addressable(spec, sum(strides)), storage_shape=storage)


def expanded(spec: TensorSpec) -> TensorSpec:
    """The first axis has stride 0."""
    return spec.but(strides=(0, *contiguous_strides(spec.shape[1:])), storage_shape=(1, *spec.shape[1:]))


def _addressable(spec: TensorSpec, offset: int) -> int:
    """A view of 4-bit elements must start on a byte."""
    return offset - offset % 2 if spec.dtype in PACKED else offset


LAYOUTS: dict[str, Layout] = {
    layout.__name__: layout for layout in (offset, transposed, rotated, stepped, windowed, expanded)
}
