"""One-line helpers between numpy arrays and the simulated device. Unlike CANN's calls, they raise."""

import contextlib
from typing import Any

import numpy as np

from opsim.dtypes import BY_NUMPY, Array, DType, dtype_named
from opsim.nn.entry_points import ENTRY_POINTS
from opsim.nn.executor import view
from opsim.nn.object_calls import aclCreateIntArray, aclCreateScalar, live_object
from opsim.nn.objects import Tensor, TensorList
from opsim.params import ParamKind
from opsim.runtime import machine
from opsim.runtime.device_calls import aclrtSetDevice
from opsim.runtime.errors import AclError, InvalidParam, aclGetRecentErrMsg
from opsim.runtime.memory_calls import aclrtFree, aclrtMalloc, aclrtMemcpy
from opsim.runtime.stream_calls import aclrtSynchronizeStream


def from_numpy(array: Any) -> Tensor:
    """Copy an array to new device memory, on device 0 if this thread has not set one."""
    values = np.asarray(array, order="C")
    tensor = Tensor(values.shape, _dtype_of(values))
    if values.size:
        tensor.address = _allocate(values.nbytes)
        _check(aclrtMemcpy(tensor.address, values.nbytes, values, values.nbytes))
    return tensor


def to_numpy(tensor: Tensor) -> Array:
    """Copy a tensor's view to a new array. Like aclrtMemcpy, this waits for no stream."""
    return view(machine.current().memory, live_object("tensor", tensor, Tensor), tensor.address).copy()


def call(api: str, *args: Any) -> Any:
    """Run both phases and the sync on arrays and numbers; fill the output arrays, and return them."""
    if api not in ENTRY_POINTS:
        raise InvalidParam(f"{api} is not simulated; choose from {', '.join(ENTRY_POINTS)}.")
    entry_point = ENTRY_POINTS[api]
    params = entry_point.signature.params
    with contextlib.ExitStack() as cleanup:
        handles = [_handle(param.kind, arg, cleanup) for param, arg in zip(params, args)]
        status, size, executor = entry_point.first_phase(*handles, *args[len(params) :])
        _check(status)
        assert executor is not None
        workspace = _allocate(max(size, 1))
        cleanup.callback(aclrtFree, workspace)
        _check(entry_point.second_phase(workspace, size, executor, None))
        _check(aclrtSynchronizeStream(None))
        results = [
            _fetch(arg, handle)
            for param, arg, handle in zip(params, args, handles)
            if param.is_written and arg is not None
        ]
    return results[0] if len(results) == 1 else tuple(results)


def _handle(kind: ParamKind, arg: Any, cleanup: contextlib.ExitStack) -> Any:
    if arg is None:
        return None
    if kind is ParamKind.TENSOR:
        tensor = from_numpy(arg)
        if tensor.address:
            cleanup.callback(aclrtFree, tensor.address)
        return tensor
    if kind is ParamKind.TENSOR_LIST:
        return TensorList([_handle(ParamKind.TENSOR, entry, cleanup) for entry in arg])
    if kind is ParamKind.SCALAR:
        return aclCreateScalar(arg, _dtype_of(np.asarray(arg)).code)
    if kind is ParamKind.INT_ARRAY:
        return aclCreateIntArray(arg)
    if kind is ParamKind.DTYPE and not isinstance(arg, int):
        return dtype_named(arg if isinstance(arg, str) else np.dtype(arg).name).code
    return arg


def _fetch(target: Any, handle: Tensor | TensorList) -> Any:
    if isinstance(handle, TensorList):
        return [_fetch(*pair) for pair in zip(target, handle.items)]
    # An output that the values size no longer has the shape of the array that was given for it.
    if not isinstance(target, np.ndarray) or handle.latest.shape != target.shape:
        return to_numpy(handle)
    target[...] = view(machine.current().memory, handle, handle.address)
    return target


def _dtype_of(array: Array) -> DType:
    if array.dtype not in BY_NUMPY:
        raise InvalidParam(f"numpy's {array.dtype} has no aclDataType.")
    return BY_NUMPY[array.dtype]


def _allocate(size: int) -> int:
    context = machine.current().thread.context
    if context is None or context.is_destroyed:
        _check(aclrtSetDevice(0))
    status, address = aclrtMalloc(size)
    _check(status)
    return int(address)


def _check(status: int) -> None:
    if status:
        raise AclError(status, (aclGetRecentErrMsg() or "").rstrip())
