"""Python's end of opsim/base.h: the SoC that a library sees, and the lines that it logs."""

import ctypes
import os
import threading
from typing import NamedTuple

from opsim.runtime.plog import LOG, Level
from opsim.socs import SOCS, Soc


class ErrorLine(NamedTuple):
    place: str  # the file and line that logged it
    text: str
    status: int = 0  # the aclnnStatus that op_api code gave with it; negated if the line is only for the log
    code: str = ""  # as in EZ0019, if the message is one of CANN's numbered ones

    def __str__(self) -> str:
        return f"{os.path.basename(self.place)}: {self.text}" if self.place else self.text


_SOC_INDEXES = {soc: index for index, soc in enumerate(SOCS.values())}
_errors: list[ErrorLine] = []


class LibraryBase:
    """Any number of these may serve one library."""

    def __init__(self, library: ctypes.CDLL) -> None:
        self._level = ctypes.c_int.in_dll(library, "opsim_log_level")
        self._soc_index = ctypes.c_int.in_dll(library, "opsim_soc_index")
        callback = ctypes.c_void_p.in_dll(library, "opsim_log_callback")
        callback.value = ctypes.cast(_LOG_CALLBACK, ctypes.c_void_p).value

    def begin_call(self, soc: Soc) -> int:
        """Tell the library the SoC and the log level. Return the mark to give to `errors_since`."""
        self._level.value = LOG.level
        self._soc_index.value = _SOC_INDEXES[soc]
        return len(_errors)


def errors_since(mark: int) -> tuple[ErrorLine, ...]:
    """Take the errors that were logged during a call. Those of a call around it stay."""
    taken = tuple(_errors[mark:])
    del _errors[mark:]
    return taken


class _LogSite(ctypes.Structure):
    _fields_ = (
        ("level", ctypes.c_int),
        ("file", ctypes.c_char_p),
        ("line", ctypes.c_int),
        ("function", ctypes.c_char_p),
        ("status", ctypes.c_int),
        ("code", ctypes.c_char_p),
    )


def _on_log(site_address: int, name: bytes, text: bytes) -> None:
    site = _LogSite.from_address(site_address)
    place, message = f"{os.fsdecode(site.file)}:{site.line}", text.decode(errors="replace")
    if site.level >= Level.ERROR:
        _errors.append(ErrorLine(place, message, site.status, site.code.decode()))
    if site.level >= LOG.level:
        origin = f"[{'NNOP' if site.status else 'OPS_BASE'}][{site.function.decode(errors='replace')}]"
        origin += f"[{threading.get_native_id()}]" + (f" errno[{abs(site.status)}]" if site.status else "")
        entry = f"{origin} OpName:[{name.decode(errors='replace')}] {message}"
        LOG.write(Level(site.level), "OP", entry, os.path.basename(place))


_LOG_CALLBACK = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_char_p)(_on_log)
