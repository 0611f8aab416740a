"""One-line helpers between numpy arrays and the simulated device. Unlike CANN's calls, they raise."""

import contextlib
from collections.abc import Callable
from typing import Any

import numpy as np

from opsim.dtypes import BY_NUMPY, Array, DType, dtype_named, pack
from opsim.nn.entry_points import ENTRY_POINTS
from opsim.nn.object_calls import aclCreateScalar, live_object
from opsim.nn.objects import BoolArray, FloatArray, IntArray, Scalar, ScalarList, Tensor, TensorList
from opsim.nn.views import view
from opsim.params import Param, ParamKind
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
        stored = pack(values)
        tensor.address = _allocate(stored.size)
        _check(aclrtMemcpy(tensor.address, stored.size, stored, stored.size))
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
        handles = [_handle(param, arg, cleanup) for param, arg in zip(params, args)]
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


def _handle(param: Param, arg: Any, cleanup: contextlib.ExitStack) -> Any:
    if arg is None or param.kind not in _WRAPPERS:
        return arg
    try:
        return _WRAPPERS[param.kind](param, arg, cleanup)
    except (TypeError, ValueError) as error:
        raise InvalidParam(f"{param.name} cannot be made an {param.kind.value}: {error}.") from None


_Wrap = Callable[[Param, Any, contextlib.ExitStack], Any]


def _tensor(param: Param, array: Any, cleanup: contextlib.ExitStack) -> Tensor:
    tensor = from_numpy(array)
    if tensor.address:
        cleanup.callback(aclrtFree, tensor.address)
    return tensor


def _scalar(param: Param, number: Any, cleanup: contextlib.ExitStack) -> Scalar | None:
    return aclCreateScalar(number, _dtype_of(np.asarray(number)).code)


def _dtype_code(param: Param, dtype: Any, cleanup: contextlib.ExitStack) -> int:
    if isinstance(dtype, int):
        return dtype
    return (dtype_named(str(dtype)) if isinstance(dtype, str | DType) else _dtype_of(np.empty(0, dtype))).code


def _list(container: type[Any], wrap_entry: _Wrap) -> _Wrap:
    return lambda param, items, cleanup: container(
        [None if item is None else wrap_entry(param, item, cleanup) for item in items]
    )


def _array(container: type[Any]) -> _Wrap:
    return lambda param, items, cleanup: container(list(param.held(items)))


# Numbers and strings are passed as they are.
_WRAPPERS: dict[ParamKind, _Wrap] = {
    ParamKind.TENSOR: _tensor,
    ParamKind.TENSOR_LIST: _list(TensorList, _tensor),
    ParamKind.SCALAR: _scalar,
    ParamKind.SCALAR_LIST: _list(ScalarList, _scalar),
    ParamKind.INT_ARRAY: _array(IntArray),
    ParamKind.FLOAT_ARRAY: _array(FloatArray),
    ParamKind.BOOL_ARRAY: _array(BoolArray),
    ParamKind.DTYPE: _dtype_code,
}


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
