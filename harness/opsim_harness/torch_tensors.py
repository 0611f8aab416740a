"""Between torch tensors and numpy arrays. torch is imported only to make a tensor."""

import functools
import sys
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from opsim.dtypes import BY_NUMPY, Array, DType, decode
from opsim_cases.readers.tensor_files import TORCH_NAMES, array_of, dtype_of_torch


def with_torch(function: Callable[..., Any], device: str | None = None) -> Callable[..., Any]:
    """Make a back end's function from one that takes torch tensors on this device, by default the CPU."""

    @functools.wraps(function)
    def call(*inputs: Any, **keywords: Any) -> Any:
        tensors = to_torch(inputs, device or "cpu")
        returned = to_numpy(function(*tensors, **keywords))
        _copy_back(tensors, inputs)
        return returned

    return call


def _copy_back(tensors: Any, arrays: Any) -> None:
    """Let the judge see a write to an input, also where the tensor does not share the array's memory."""
    if isinstance(arrays, list | tuple):
        for tensor, array in zip(tensors, arrays):
            _copy_back(tensor, array)
    elif isinstance(arrays, np.ndarray) and (after := array_of(tensors)).shape == arrays.shape:
        arrays[...] = after


def to_numpy(value: Any) -> Any:
    """Replace torch's tensors and dtypes, also those in lists. Leave anything else as it is."""
    torch = sys.modules.get("torch")
    if torch is None:
        return value
    if isinstance(value, list | tuple):
        return [to_numpy(entry) for entry in value]
    if isinstance(value, torch.dtype):
        return dtype_of_torch(value)
    return array_of(value) if isinstance(value, torch.Tensor) else value


def to_torch(value: Any, device: Any) -> Any:
    """Replace numpy's arrays and dtypes by torch's, and its scalars by Python numbers."""
    if isinstance(value, list):
        return [to_torch(entry, device) for entry in value]
    if isinstance(value, tuple):
        return tuple(to_torch(entry, device) for entry in value)
    if isinstance(value, np.dtype):
        return torch_dtype(BY_NUMPY[value])
    if isinstance(value, np.generic):
        return decode(np.asarray(value)).item()
    return tensor_of(value).to(device) if isinstance(value, np.ndarray) else value


def tensor_of(array: Array) -> Any:
    """View an array as a torch tensor, also if numpy itself lacks its dtype."""
    import torch

    dtype = BY_NUMPY[array.dtype]
    bits = array.view(f"int{8 * dtype.size}") if dtype.size <= 4 else array
    return torch.from_numpy(np.require(bits, requirements="W")).view(torch_dtype(dtype))


def torch_dtype(dtype: DType) -> Any:
    """Return torch's dtype, or raise the NotImplementedError that makes a back end's case a skip."""
    import torch

    if not hasattr(torch, TORCH_NAMES.get(dtype, "")):
        raise NotImplementedError(f"PyTorch has no {dtype}")
    return getattr(torch, TORCH_NAMES[dtype])


def device_of(values: Iterable[Any]) -> Any:
    """Return the device of the first torch tensor, or None if there is none."""
    torch = sys.modules.get("torch")
    for value in values:
        if torch and isinstance(value, torch.Tensor):
            return value.device
        if isinstance(value, list | tuple) and (device := device_of(value)):
            return device
    return None
