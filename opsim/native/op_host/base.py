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
    status: int = 0  # the aclnnStatus that op_api code gave with it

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


def _on_log(
    level: int, status: int, file: bytes, line: int, function: bytes, name: bytes, text: bytes
) -> None:
    place, message = f"{os.fsdecode(file)}:{line}", text.decode(errors="replace")
    if level >= Level.ERROR:
        _errors.append(ErrorLine(place, message, status))
    if level >= LOG.level:
        origin = f"[{'NNOP' if status else 'OPS_BASE'}][{function.decode(errors='replace')}]"
        origin += f"[{threading.get_native_id()}]" + (f" errno[{status}]" if status else "")
        entry = f"{origin} OpName:[{name.decode(errors='replace')}] {message}"
        LOG.write(Level(level), "OP", entry, os.path.basename(place))


_INT, _TEXT = ctypes.c_int, ctypes.c_char_p
_LOG_CALLBACK = ctypes.CFUNCTYPE(None, _INT, _INT, _TEXT, _INT, _TEXT, _TEXT, _TEXT)(_on_log)
