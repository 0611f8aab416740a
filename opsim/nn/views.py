"""A tensor's elements in device memory, as a numpy array."""

import numpy as np

from opsim.dtypes import Array, pack, unpack
from opsim.nn.objects import Tensor
from opsim.packing import byte_span
from opsim.runtime.errors import AclError
from opsim.runtime.memory import DeviceMemory


def view(memory: DeviceMemory, tensor: Tensor, address: int) -> Array:
    """Return the tensor's elements in place, if all of them lie inside one live allocation.

    Those of a packed dtype are a copy, which `write_back` stores.
    """
    if tensor.constant is not None:
        return tensor.constant
    dtype = tensor.dtype
    if tensor.size == 0:
        return np.empty(tensor.shape, dtype.numpy)
    if tensor.is_contiguous and dtype.bits >= 8:  # nearly every tensor, so it is kept short
        data = _access(memory, tensor, address + tensor.offset * dtype.size, tensor.size * dtype.size)
        return np.ndarray(tensor.shape, dtype.numpy, data)
    data, first = _bytes_of(memory, tensor, address)
    return _elements(tensor, unpack(data, dtype, 2 * len(data)) if dtype.bits < 8 else data, first)


def write_back(memory: DeviceMemory, tensor: Tensor, address: int, values: Array) -> None:
    """Store a packed tensor's values. Elements that only share a byte with the view keep theirs."""
    if tensor.constant is not None or tensor.size == 0:
        return
    data, first = _bytes_of(memory, tensor, address)
    unpacked = unpack(data, tensor.dtype, 2 * len(data))
    _elements(tensor, unpacked, first)[...] = values
    data[:] = pack(unpacked)


def _bytes_of(memory: DeviceMemory, tensor: Tensor, address: int) -> tuple[Array, int]:
    """Return the bytes that the view spans, and the number of the element with which they begin."""
    start, stop = byte_span(tensor.dtype, *tensor.span)
    return _access(memory, tensor, address + start, stop - start), start * 8 // tensor.dtype.bits


def _access(memory: DeviceMemory, tensor: Tensor, address: int, size: int) -> Array:
    try:
        return memory.access(address, size)
    except AclError as error:
        name = "The workspace" if tensor.is_temporary else f"Tensor {tensor.name}"
        raise AclError(error.status, f"{name} cannot be reached. {error.message}") from error


def _elements(tensor: Tensor, buffer: Array, first: int) -> Array:
    width = tensor.dtype.size
    strides = None if tensor.is_contiguous else [stride * width for stride in tensor.strides]
    return np.ndarray(tensor.shape, tensor.dtype.numpy, buffer, (tensor.offset - first) * width, strides)
