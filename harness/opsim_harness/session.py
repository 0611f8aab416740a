"""What every command that produces results shares: the output folder, the gate and the reports."""

import contextlib
import signal
import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from opsim_cases.errors import InputError
from opsim_harness import publish
from opsim_harness.baseline import Snapshot, load_snapshot, snapshot_of
from opsim_harness.environment import check_settings, versions
from opsim_harness.gates import Gates, check_run
from opsim_harness.host_coverage import analyse
from opsim_harness.regression import compare_snapshots, mismatches
from opsim_harness.selection import relocate
from opsim_harness.storage import LOGS, RESULTS, OutputFolder
from opsim_reports.digest import Digest, tally
from opsim_reports.model import VERDICTS, Coverage, GateCheck, Result, Run, Settings, Summary
from opsim_reports.terminal import Terminal

INTERRUPTED = "it was interrupted"


@dataclass
class Request:
    """How to run, as opposed to Settings, which decide the verdicts."""

    out: Path
    workers: int = 1
    measures_coverage: bool = True
    is_verbose: bool = False
    max_failures: int | None = None
    gates: Gates = field(default_factory=Gates)
    baseline: Path | None = None
    allows_mismatch: bool = False


class Session:
    """Creating one refuses what can be refused. Only entering it touches the output folder."""

    def __init__(self, settings: Settings, request: Request, terminal: Terminal, scope: list[str]) -> None:
        self._began = time.monotonic()
        self.settings, self.request, self.terminal = settings, request, terminal
        self.stopped_by: str | None = None
        self.arcs: dict[str, set[tuple[int, int]]] = {}
        self.logs = (request.out / LOGS).resolve()
        check_settings(settings)
        if request.gates.needs_coverage and not request.measures_coverage:
            raise InputError("a coverage gate is set, but this run collects no coverage")
        if request.gates.strict_baseline and request.baseline is None:
            raise InputError("--strict-baseline needs --baseline")
        summary = Summary(
            settings=relocate(settings, Path(), request.out),
            versions=versions(),
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            scope=scope,
            gate=[GateCheck(False, "The run did not finish.")],
        )
        self.run = Run(summary, [], [], str(request.out))
        self._baseline = self._load_baseline()
        self._encoder = msgspec.json.Encoder()

    @property
    def exit_status(self) -> int:
        return 130 if self.stopped_by == INTERRUPTED else int(not self.run.summary.passed)

    def __enter__(self) -> "Session":
        with contextlib.ExitStack() as stack:
            self._folder = stack.enter_context(OutputFolder(self.request.out))
            # A signal only asks the run to stop, so that no file is left half written.
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, self._interrupt))
            self._folder.clear(publish.RUN_FILES)
            publish.store(self._folder, self.run)
            self._earlier_logs = self._folder.logs()
            self._file = stack.enter_context(self._folder.create(RESULTS))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def add(self, result: Result) -> None:
        self.run.results.append(result)
        self._file.write(self._encoder.encode(result) + b"\n")

    def flush(self) -> None:
        self._file.flush()

    def conclude(self, apis: Iterable[str], value_cases: int, unfinished: int) -> None:
        """`value_cases` is the number of selected cases that should have compared values."""
        run, summary = self.run, self.run.summary
        self._file.close()
        self._folder.adopt([RESULTS, *self._folder.logs() - self._earlier_logs])
        counted, total = Counter(result.verdict for result in run.results), tally(run.results)
        summary.counts = {verdict: counted[verdict] for verdict in VERDICTS}
        summary.verified, summary.status_only, summary.is_complete = (
            total.verified,
            total.status_only,
            not unfinished,
        )
        if self.request.measures_coverage:
            run.sources = analyse(self.arcs, apis)
            summary.coverage = Coverage([source.summarise() for source in run.sources])
        if self._baseline is not None:
            summary.comparison = compare_snapshots(self._baseline, snapshot_of(run))
        stop = f"{self.stopped_by}, with {unfinished:,} left to run" if unfinished else None
        summary.gate = check_run(self.request.gates, summary, run.results, value_cases, stop)
        summary.passed = all(check.passed for check in summary.gate)
        summary.seconds = round(time.monotonic() - self._began, 2)
        publish.store(self._folder, run)
        digest = Digest(run)
        publish.render(self._folder, digest)
        self.terminal.summary(digest)

    def _interrupt(self, number: int, frame: object) -> None:
        self.stopped_by = INTERRUPTED

    def _load_baseline(self) -> Snapshot | None:
        if self.request.baseline is None:
            return None
        baseline = load_snapshot(self.request.baseline)
        different = mismatches(baseline.header, snapshot_of(self.run).header)
        if different and not self.request.allows_mismatch:
            raise InputError(
                f"{baseline.name} was recorded under other settings ({'; '.join(different)}). "
                "Record a baseline for these, or compare anyway with --allow-mismatch"
            )
        return baseline
