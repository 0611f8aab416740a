"""Getting a `--coverage` library's counters out of a worker. They are written only by C's `exit`."""

import ctypes
import faulthandler
import os
import signal
from pathlib import Path
from typing import NoReturn

DUMP_SIGNAL = signal.SIGUSR2
FATAL_SIGNALS = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGTRAP)
Counters = dict[str, bytes]  # the content of each .gcda file, by its path
_LIBC = ctypes.CDLL(None)


def save_counters_in(folder: Path) -> None:
    """`exit` itself handles the signals, so the status of a worker that dies is the signal's number."""
    os.environ["GCOV_PREFIX"] = str(folder)
    os.environ.pop("GCOV_PREFIX_STRIP", None)
    for number in (DUMP_SIGNAL, *FATAL_SIGNALS):
        _LIBC.signal(number, _LIBC.exit)
    # faulthandler passes the signal on from a stack of its own, which a stack overflow needs.
    faulthandler.enable(os.open(os.devnull, os.O_WRONLY), all_threads=False)


def read_counters(folder: Path) -> Counters:
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in sorted(folder.rglob("*.gcda"))}


def leave(status: int, saves_counters: bool) -> NoReturn:
    if saves_counters:
        _LIBC.exit(status)
    os._exit(status)


def unbuffer_c_stdout() -> None:
    """What a kernel printed just before a crash must not be left in a buffer."""
    if hasattr(_LIBC, "stdout"):
        _LIBC.setvbuf(ctypes.c_void_p.in_dll(_LIBC, "stdout"), None, 2, 0)
