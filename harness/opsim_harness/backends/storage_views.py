"""A tensor's view within an image of its storage, laid out as device memory is."""

import math
from collections.abc import Iterator

import numpy as np

from opsim.dtypes import Array, pack, storage_bytes, unpack
from opsim.shapes import Shape
from opsim_cases.data import strided_view
from opsim_cases.model import TensorSpec


def storage_size(spec: TensorSpec) -> int:
    """Count the bytes of the tensor's storage."""
    return storage_bytes(spec.dtype, math.prod(spec.storage))


def read_view(image: Array, start: int, spec: TensorSpec) -> Array:
    """Return the view of the storage that begins at byte `start`. Only a packed dtype's is a copy."""
    if spec.dtype.bits >= 8:
        return strided_view(image, start, spec)
    return strided_view(_unpacked(image, start, spec).view(np.uint8), 0, spec)


def write_view(image: Array, start: int, spec: TensorSpec, values: Array) -> None:
    """Store the view's values, and leave the rest of the storage as it is."""
    if spec.dtype.bits >= 8:
        strided_view(image, start, spec)[...] = values
        return
    elements = _unpacked(image, start, spec)
    strided_view(elements.view(np.uint8), 0, spec)[...] = values
    image[start : start + storage_size(spec)] = pack(elements)


def filled_view(spec: TensorSpec, fill: int) -> Array:
    """Return the bits that the view shows of a storage in which every byte is `fill`."""
    if spec.dtype.bits >= 8:
        return np.broadcast_to(np.void(bytes([fill]) * spec.dtype.size), spec.shape)
    return read_view(np.full(storage_size(spec), fill, np.uint8), 0, spec)


def dense_view(spec: TensorSpec, shape: Shape) -> TensorSpec:
    """Describe the contiguous elements that begin where the view does, as a launch that sizes it does."""
    return TensorSpec(spec.dtype, shape, offset=spec.offset)


def room_in(spec: TensorSpec) -> int:
    """Count the elements that a launch may give an output that it sizes."""
    return max(min(spec.size, math.prod(spec.storage) - spec.offset), 0)


def also_writable(spec: TensorSpec, is_sized_by_values: bool) -> Iterator[TensorSpec]:
    """Yield the parts of an output's storage, other than its view, that may hold anything afterwards."""
    if is_sized_by_values and spec.strides is not None:
        yield dense_view(spec, (room_in(spec),))
    count = math.prod(spec.storage)
    if count * spec.dtype.bits % 8:
        # No element lies in the last half of the last byte.
        yield TensorSpec(spec.dtype, (1,), offset=count)


def _unpacked(image: Array, start: int, spec: TensorSpec) -> Array:
    size = storage_size(spec)
    return unpack(image[start : start + size], spec.dtype, 2 * size)
