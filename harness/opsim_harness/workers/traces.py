"""What a real device left behind during one case: its plog lines, and whatever it printed."""

import os
import re
import tempfile
from datetime import datetime
from pathlib import Path

_LONGEST, _LONGEST_WITH_STACK = 1500, 1 << 17
_PLOG_TIME = re.compile(r":(\d{4}-\d\d-\d\d-\d\d:\d\d:\d\d\.\d{3})\.(\d{3})")


class Traces:
    """Made by the parent and shared with one worker, so that it can be read after a crash."""

    def __init__(self, logs: Path) -> None:
        self._logs = logs
        self._file = tempfile.TemporaryFile("a+b", buffering=0)  # noqa: SIM115
        self.descriptor = self._file.fileno()

    def forget(self) -> None:
        if os.lseek(self.descriptor, 0, os.SEEK_CUR):
            self._file.truncate(0)
            self._file.seek(0)

    def printed(self, most: int = _LONGEST_WITH_STACK) -> str:
        size = os.fstat(self.descriptor).st_size
        return os.fsdecode(os.pread(self.descriptor, most, max(size - most, 0))).strip()

    def describe(self, since: float, known: str) -> str:
        """Lines to add to a failure's message, leaving out what `known` already says."""
        parts = {"Printed": self.printed(_LONGEST), "plog": "\n".join(self._plog_lines(since))[-_LONGEST:]}
        return "".join(f"\n{title}: {text}" for title, text in parts.items() if text and text not in known)

    def _plog_lines(self, since: float) -> list[str]:
        start, lines = datetime.fromtimestamp(since).isoformat("-", "microseconds"), []
        for path in sorted(self._logs.glob("*/plog/plog-*.log")):
            if path.stat().st_mtime >= since - 1:
                with path.open("rb") as file:
                    file.seek(max(path.stat().st_size - 4 * _LONGEST, 0))
                    lines += file.read().decode(errors="replace").splitlines()
        return [line for line in lines if (time := _PLOG_TIME.search(line)) and time[1] + time[2] >= start]
