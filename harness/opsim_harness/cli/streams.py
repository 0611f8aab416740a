"""Standard streams that outlive their reader, so that `opsim-test run | head` still writes its reports."""

import errno
import io
import os
import sys
from typing import Any, TextIO


class _ForgivingFile(io.FileIO):
    def write(self, content: Any, /) -> int:
        try:
            return super().write(content)
        except OSError as error:
            if error.errno not in (errno.EPIPE, errno.EIO, errno.EBADF):
                raise
            return len(content)


def make_streams_forgiving() -> None:
    # If a standard descriptor stayed closed, the next file to be opened would get what is printed.
    while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
        os.set_inheritable(descriptor, True)
    os.close(descriptor)
    sys.stdout, sys.stderr = _reopen(1, sys.stdout), _reopen(2, sys.stderr)


def _reopen(descriptor: int, stream: TextIO | None) -> TextIO:
    return io.TextIOWrapper(
        io.BufferedWriter(_ForgivingFile(descriptor, "w", closefd=False)),
        encoding=stream.encoding if stream else None,
        errors="backslashreplace",
        line_buffering=True,
    )
