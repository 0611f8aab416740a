"""CANN's process log, steered by its environment variables."""

import contextlib
import enum
import os
import sys
from datetime import datetime
from pathlib import Path


class Level(enum.IntEnum):
    DEBUG = 0
    INFO = 1
    WARNING = 2
    ERROR = 3


_LEVEL_SETTINGS = {"0": 0, "1": 1, "2": 2, "3": 3, "4": 4}


def timestamp() -> str:
    text = datetime.now().isoformat("-", "microseconds")
    return f"{text[:-3]}.{text[-3:]}"


class ProcessLog:
    def __init__(self) -> None:
        self._file: tuple[Path, int, int] | None = None  # folder, process id, descriptor
        self.read_environment()

    def read_environment(self) -> None:
        setting = os.environ.get
        self.level = _LEVEL_SETTINGS.get(setting("ASCEND_GLOBAL_LOG_LEVEL", ""), Level.ERROR)
        self._to_stdout = setting("ASCEND_LOG_PRINT_TO_STDOUT", setting("ASCEND_SLOG_PRINT_TO_STDOUT")) == "1"
        work_path = setting("ASCEND_WORK_PATH")
        default_root = f"{work_path}/log" if work_path else os.path.expanduser("~/ascend/log")
        self._folder = Path(setting("ASCEND_PROCESS_LOG_PATH") or default_root, "debug", "plog")
        self._process = Path(sys.orig_argv[0] if sys.orig_argv else "opsim").name

    def write(self, level: Level, module: str, text: str, place: str = "") -> None:
        """`place` is a file and line; the caller's, if left out."""
        if level < self.level:
            return
        caller = sys._getframe(1)
        place = place or f"{os.path.basename(caller.f_code.co_filename)}:{caller.f_lineno}"
        pid = os.getpid()
        line = f"[{level.name}] {module}({pid},{self._process}):{timestamp()} [{place}]{text}\n"
        # As in CANN, a log that cannot be written never changes a call's status.
        with contextlib.suppress(OSError):
            if self._to_stdout:
                print(line, end="", flush=True)
            else:
                os.write(self._descriptor(pid), line.encode(errors="replace"))

    def _descriptor(self, pid: int) -> int:
        if self._file is None or self._file[:2] != (self._folder, pid):
            self._folder.mkdir(parents=True, exist_ok=True)
            path = self._folder / f"plog-{pid}_{datetime.now().strftime('%Y%m%d%H%M%S%f')[:-3]}.log"
            descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o640)
            if self._file is not None:
                os.close(self._file[2])
            self._file = (self._folder, pid, descriptor)
        return self._file[2]


LOG = ProcessLog()
