"""Loading shared libraries so that they disturb each other as little as possible."""

import ctypes
import os
import re
from collections.abc import Sequence
from typing import Any

# One symbol each of the runtime and of the library behind aclTensor, which all the others may rely on.
_FOUNDATIONS = ("aclrtMalloc", "aclCreateTensor")
_UNDEFINED = re.compile(r"undefined symbol: ([^\s,]+)")
# ctypes itself would bind every symbol at once, whatever the mode.
_LIBC = ctypes.CDLL(None)
_LIBC.dlopen.argtypes, _LIBC.dlopen.restype = [ctypes.c_char_p, ctypes.c_int], ctypes.c_void_p
_LIBC.dlerror.restype = ctypes.c_char_p


class _SymbolInfo(ctypes.Structure):
    _fields_ = [
        ("file", ctypes.c_char_p),
        *((name, ctypes.c_void_p) for name in ("base", "symbol", "address")),
    ]


def defining_file(symbol: Any) -> str:
    info = _SymbolInfo()
    _LIBC.dladdr(ctypes.cast(symbol, ctypes.c_void_p), ctypes.byref(info))
    return os.fsdecode(info.file or b"?")


class Libraries:
    """Each library keeps its symbols to itself, unless another cannot do without them."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.problems: dict[str, str] = {}  # by path; a library that lacks only a function is still loaded
        self._paths = list(dict.fromkeys(paths))
        self._loaded: dict[str, ctypes.CDLL] = {}
        self._shared: set[str] = set()
        while self._load_more(os.RTLD_NOW) or self._load_more(os.RTLD_LAZY):
            pass

    @property
    def loaded(self) -> dict[str, ctypes.CDLL]:
        """By path, in the order in which they were named."""
        return {path: self._loaded[path] for path in self._paths if path in self._loaded}

    def _load_more(self, mode: int) -> bool:
        """Return whether anything changed, since a library may need one that is named after it."""
        before = len(self._loaded) + len(self._shared)
        needed = list(_FOUNDATIONS)
        for path in (path for path in self._paths if path not in self._loaded):
            if handle := _LIBC.dlopen(os.fsencode(os.path.abspath(path)), mode | os.RTLD_LOCAL):
                self._loaded[path] = ctypes.CDLL(path, handle=handle)
                if mode == os.RTLD_NOW:
                    self.problems.pop(path, None)
            else:
                self.problems[path] = os.fsdecode(_LIBC.dlerror())
                needed += _UNDEFINED.findall(self.problems[path])
        for symbol in needed:
            self._share(symbol)
        return len(self._loaded) + len(self._shared) > before

    def _share(self, symbol: str) -> None:
        """Puts the file that defines `symbol` in the global scope."""
        owner = next((library for library in self.loaded.values() if hasattr(library, symbol)), None)
        if owner is not None:
            path = defining_file(owner[symbol])
            _LIBC.dlopen(os.fsencode(path), os.RTLD_LAZY | os.RTLD_NOLOAD | os.RTLD_GLOBAL)
            self._shared.add(path)
