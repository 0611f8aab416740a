"""A C library's functions in the form in which `import opsim` offers them, bound from the same prototypes."""

import ctypes
import os
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from opsim.cfront.prototypes import CParam, Prototype, Role, all_prototypes, parse
from opsim.dtypes import BY_CODE, number_array
from opsim_harness.backends.loading import Libraries, defining_file
from opsim_harness.backends.protocol import MissingFunction

_C_TYPES: dict[str, Any] = {
    kind._type_: kind
    for kind in (
        *(ctypes.c_bool, ctypes.c_int8, ctypes.c_uint16, ctypes.c_int, ctypes.c_uint),
        *(ctypes.c_float, ctypes.c_double, ctypes.c_void_p),
    )
} | {"q": ctypes.c_int64, "Q": ctypes.c_uint64}
_SET_OP_TIMEOUT = parse("aclError aclrtSetOpExecuteTimeOut(uint32_t timeout)")


class Binding:
    """A function is looked up when it is first used, so a library needs only those that a run calls."""

    def __init__(self, libraries: Libraries) -> None:
        self._prototypes = all_prototypes() | {_SET_OP_TIMEOUT.name: _SET_OP_TIMEOUT}
        self._libraries = list(libraries.loaded.values())

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = self._find(name)
        if function is None:
            raise MissingFunction(name)
        bound = vars(self)[name] = _bind(self._prototypes[name], function)
        return bound

    def provider(self, name: str) -> str | None:
        """Name the file that defines `name`, which may be a dependency of one that was named."""
        function = self._find(name)
        return None if function is None else defining_file(function)

    def _find(self, name: str) -> Any:
        # Both phases must come from one library, since an executor means nothing to another.
        anchor = f"{name}GetWorkspaceSize" if f"{name}GetWorkspaceSize" in self._prototypes else name
        return next(
            (getattr(library, name, None) for library in self._libraries if hasattr(library, anchor)), None
        )


def _c_type(param: CParam) -> Any:
    if param.role is Role.TEXT:
        return ctypes.c_char_p
    is_number = param.role is Role.VALUE or (param.role is Role.COUNT and "*" not in param.c_type)
    return _C_TYPES[param.code] if is_number else ctypes.c_void_p


def _bind(prototype: Prototype, function: Any) -> Callable[..., Any]:
    function.argtypes = [_c_type(param) for param in prototype.params]
    function.restype = _c_type(prototype.returns)
    if all(param.role is Role.VALUE for param in prototype.params) and prototype.returns.role is Role.VALUE:
        return function  # type: ignore[no-any-return]
    if any(param.role is Role.OUT_ARRAY for param in prototype.params):
        return partial(_get_array, function)

    lengths = [at for at, param in enumerate(prototype.params) if param.role is Role.COUNT]
    inputs = [(at, param, param.role is Role.VALUE) for at, param in prototype.inputs]

    def call(*args: Any, **nulls: None) -> Any:
        passed: list[Any] = [None] * len(prototype.params)
        for (at, param, is_plain), value in zip(inputs, args):
            passed[at] = value if is_plain or value is None else _convert(param, value, args)
            if at + 1 in lengths:
                passed[at + 1] = len(value or ())
        outputs = []
        for at, param in prototype.outputs:
            outputs.append(_C_TYPES[param.code]())
            passed[at] = None if param.name in nulls else ctypes.byref(outputs[-1])
        result = function(*passed)
        if isinstance(result, bytes):
            return result.decode(errors="replace")
        return (result, *[output.value for output in outputs]) if outputs else result

    return call


def _get_array(function: Any, tensor: int) -> tuple[int, list[int] | None]:
    """Call a getter such as aclGetViewShape, which hands its caller an array from `new[]`."""
    values, count = ctypes.POINTER(ctypes.c_int64)(), ctypes.c_uint64()
    if status := function(tensor, ctypes.byref(values), ctypes.byref(count)):
        return status, None
    found = list(values[: count.value])
    _array_deleter()(values)
    return 0, found


@cache
def _array_deleter() -> Any:
    """Find the `delete[]` that libraries use: a global one, such as a sanitizer's, or else `free`."""
    process = ctypes.CDLL(None)
    delete = getattr(process, "_ZdaPv", None) or process.free
    delete.restype = None
    return delete


def _convert(param: CParam, value: Any, args: Sequence[Any]) -> Any:
    if param.role is Role.ARRAY:
        return (_C_TYPES[param.code] * len(value))(*value)
    if param.role is Role.SCALAR_DATA:
        # Padded, for a library that reads the widest scalar whatever the dtype.
        return ctypes.create_string_buffer(number_array(value, BY_CODE[args[-1]]).tobytes(), 16)
    if param.role is Role.TEXT:
        return os.fsencode(value)
    return value.ctypes.data if isinstance(value, np.ndarray) else value
