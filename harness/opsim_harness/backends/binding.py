"""A C library's functions in the form in which `import opsim` offers them, bound from the same prototypes."""

import ctypes
import os
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsim.cfront.prototypes import CParam, Prototype, Role, all_prototypes
from opsim.dtypes import BY_CODE, number_array
from opsim_cases.errors import InputError
from opsim_harness.backends.protocol import MissingFunction

_C_TYPES: dict[str, Any] = {
    kind._type_: kind
    for kind in (
        *(ctypes.c_bool, ctypes.c_int8, ctypes.c_uint16, ctypes.c_int, ctypes.c_uint),
        *(ctypes.c_float, ctypes.c_double, ctypes.c_void_p),
    )
} | {"q": ctypes.c_int64, "Q": ctypes.c_uint64}


class _SymbolInfo(ctypes.Structure):
    _fields_ = [
        ("file", ctypes.c_char_p),
        *((name, ctypes.c_void_p) for name in ("base", "symbol", "address")),
    ]


class Binding:
    """A function is looked up when it is first used, so a library needs only those that a run calls."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._prototypes = all_prototypes()
        self._libraries = _load(paths)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        function = self._find(name)
        if function is None:
            raise MissingFunction(name)
        bound = vars(self)[name] = _bind(self._prototypes[name], function)
        return bound

    def provider(self, name: str) -> str | None:
        """The file that defines `name`, which may be a dependency of one that was named."""
        function, info = self._find(name), _SymbolInfo()
        if function is None:
            return None
        ctypes.CDLL(None).dladdr(ctypes.cast(function, ctypes.c_void_p), ctypes.byref(info))
        return os.fsdecode(info.file or b"?")

    def _find(self, name: str) -> Any:
        # Both phases must come from one library, since an executor means nothing to another.
        anchor = f"{name}GetWorkspaceSize" if f"{name}GetWorkspaceSize" in self._prototypes else name
        return next(
            (getattr(library, name, None) for library in self._libraries if hasattr(library, anchor)), None
        )


def _load(paths: Sequence[str]) -> list[ctypes.CDLL]:
    """In any order that works: an operator library may need symbols from one that is named after it."""
    loaded: dict[str, ctypes.CDLL] = {}
    while pending := [path for path in dict.fromkeys(paths) if path not in loaded]:
        problems = []
        for path in pending:
            try:
                loaded[path] = ctypes.CDLL(os.path.abspath(path), os.RTLD_GLOBAL)
            except OSError as error:
                problems.append(f"{path} cannot be loaded: {error}")
        if len(problems) == len(pending):
            raise InputError(problems[0])
    return [loaded[path] for path in paths]


def _c_type(param: CParam) -> Any:
    if param.role is Role.TEXT:
        return ctypes.c_char_p
    return _C_TYPES[param.code] if param.role in (Role.VALUE, Role.COUNT) else ctypes.c_void_p


def _bind(prototype: Prototype, function: Any) -> Callable[..., Any]:
    function.argtypes = [_c_type(param) for param in prototype.params]
    function.restype = _c_type(prototype.returns)
    if all(param.role is Role.VALUE for param in prototype.params) and prototype.returns.role is Role.VALUE:
        return function  # type: ignore[no-any-return]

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


def _convert(param: CParam, value: Any, args: Sequence[Any]) -> Any:
    if param.role is Role.ARRAY:
        return (_C_TYPES[param.code] * len(value))(*value)
    if param.role is Role.SCALAR_DATA:
        # Padded, for a library that reads the widest scalar whatever the dtype.
        return ctypes.create_string_buffer(number_array(value, BY_CODE[args[-1]]).tobytes(), 16)
    if param.role is Role.TEXT:
        return os.fsencode(value)
    return value.ctypes.data if isinstance(value, np.ndarray) else value
