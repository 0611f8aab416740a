"""Progress while a run lasts: a bar on a terminal, plain lines elsewhere."""

import time

from opsim_reports.model import Result
from opsim_reports.terminal import Terminal
from opsim_reports.text import printable

_LINE_EVERY_SECONDS = 5


class Progress:
    def __init__(self, terminal: Terminal, total: int, is_verbose: bool) -> None:
        self._terminal, self._total, self._is_verbose = terminal, total, is_verbose
        self.done = self.failed = 0
        self._shown_at = time.monotonic()
        self._bar = None
        if terminal.console.is_terminal and not is_verbose:
            from rich import progress

            # No refresh thread: workers are forked from this process.
            self._bar = progress.Progress(
                progress.BarColumn(),
                progress.MofNCompleteColumn(),
                progress.TextColumn("{task.description}"),
                progress.TimeElapsedColumn(),
                console=terminal.console,
                auto_refresh=False,
                transient=True,
                redirect_stdout=False,
                redirect_stderr=False,
            )
            self._task = self._bar.add_task("", total=total)

    def __enter__(self) -> "Progress":
        if self._bar:
            self._bar.start()
        else:
            self._terminal.say(f"Running {self._total:,} cases")
        return self

    def __exit__(self, *exception: object) -> None:
        if self._bar:
            self._bar.stop()

    def started(self, case_id: str) -> None:
        if self._is_verbose:
            self._terminal.say(f"START  {printable(case_id)}", "dim")

    def finished(self, result: Result, is_case: bool) -> None:
        self.done += is_case
        self.failed += result.is_failing
        if self._is_verbose:
            self._terminal.verdict(result)

    def tick(self) -> None:
        state = f"{self.failed:,} failed" if self.failed or self.done else "pre-check"
        if self._bar:
            self._bar.update(self._task, completed=self.done, description=state, refresh=True)
        elif time.monotonic() - self._shown_at >= _LINE_EVERY_SECONDS:
            self._shown_at = time.monotonic()
            self._terminal.say(f"{self.done:,}/{self._total:,} cases, {state}")
