"""Why a run stops before its end: a signal, a time limit, or too many failures."""

import contextlib
import signal
import time
from collections.abc import Iterator

_INTERRUPTED = "it was interrupted"


class Stop:
    def __init__(self, max_seconds: float | None) -> None:
        self._began, self._max_seconds = time.monotonic(), max_seconds
        self.cause: str | None = None

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._began

    @property
    def is_interruption(self) -> bool:
        return self.cause == _INTERRUPTED

    def is_due(self) -> bool:
        if self.cause is None and self._max_seconds is not None and self.seconds > self._max_seconds:
            self.cause = f"--max-time {self._max_seconds:g} stopped it"
        return self.cause is not None

    def ask(self, cause: str) -> None:
        self.cause = self.cause or cause

    @contextlib.contextmanager
    def on_signals(self) -> Iterator[None]:
        """Let a signal only ask the run to stop, so that no file is left half written."""
        with contextlib.ExitStack() as handlers:
            for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                # Under nohup, the user has asked for the run to outlive its terminal.
                if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
                    handlers.callback(signal.signal, number, signal.signal(number, self._interrupt))
            yield

    def _interrupt(self, number: int, frame: object) -> None:
        self.cause = _INTERRUPTED
