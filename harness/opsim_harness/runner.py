"""`opsim-test run`, from the settings to the reports."""

import contextlib
import itertools
import signal
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from opsim_cases.errors import InputError
from opsim_cases.probes import PROBE_PREFIX
from opsim_harness import publish
from opsim_harness.baseline import Snapshot, load_snapshot, snapshot_of
from opsim_harness.environment import check_settings, versions
from opsim_harness.gates import Gates, check_run
from opsim_harness.jobs import Job, prepare
from opsim_harness.pool import Event
from opsim_harness.progress import Progress
from opsim_harness.regression import compare_snapshots, mismatches
from opsim_harness.schedule import run_jobs
from opsim_harness.selection import relocate, scope, select
from opsim_harness.storage import LOGS, RESULTS, OutputFolder
from opsim_harness.worker import Assignment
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


class Runner:
    def __init__(self, settings: Settings, request: Request, terminal: Terminal) -> None:
        """Everything that can be refused is refused here, before the output folder is touched."""
        self._began = time.monotonic()
        self._settings, self._request, self._terminal = settings, request, terminal
        self.stopped_by: str | None = None
        check_settings(settings)
        if request.gates.needs_coverage and not request.measures_coverage:
            raise InputError("a coverage gate is set, but --no-cov collects no coverage")
        if request.gates.strict_baseline and request.baseline is None:
            raise InputError("--strict-baseline needs --baseline")
        stored = relocate(settings, Path(), request.out)
        started = datetime.now(UTC).isoformat(timespec="seconds")
        summary = Summary(settings=stored, versions=versions(), started=started, scope=scope(settings))
        summary.gate = [GateCheck(False, "The run did not finish.")]
        self._run = Run(summary, [], [], str(request.out))
        self._baseline = self._load_baseline()
        selected = select(settings)
        summary.selected = len(selected)
        self._apis = {each.case.api for each in selected}
        self._value_cases = sum(each.case.compares_values for each in selected)
        self._prepared = [prepare(each, settings) for each in selected]
        self._arcs: dict[str, set[tuple[int, int]]] = {}

    def run(self) -> Summary:
        with OutputFolder(self._request.out) as folder, self._stopping_on_signals():
            folder.clear(publish.RUN_FILES)
            publish.store(folder, self._run)
            earlier_logs = folder.logs()
            self._terminal.heading(self._settings)
            with folder.create(RESULTS) as file:
                self._collect(file)
            folder.adopt([RESULTS, *folder.logs() - earlier_logs])
            self._conclude()
            publish.store(folder, self._run)
            digest = Digest(self._run)
            publish.render(folder, digest)
        self._terminal.summary(digest)
        return self._run.summary

    def _load_baseline(self) -> Snapshot | None:
        if self._request.baseline is None:
            return None
        baseline = load_snapshot(self._request.baseline)
        different = mismatches(baseline.header, snapshot_of(self._run).header)
        if different and not self._request.allows_mismatch:
            raise InputError(
                f"{baseline.name} was recorded under other settings ({'; '.join(different)}). "
                "Record a baseline for these, or compare anyway with --allow-mismatch"
            )
        return baseline

    def _collect(self, file: BinaryIO) -> None:
        request, encoder = self._request, msgspec.json.Encoder()
        jobs = [each for each in self._prepared if isinstance(each, Job)]
        logs = (request.out / LOGS).resolve()
        assignment = Assignment(jobs, self._settings, logs, request.measures_coverage, request.is_verbose)
        if request.measures_coverage:
            import opsim_harness.host_coverage  # noqa: F401 (once here, and not again in every worker)
        settled: Iterator[Event] = (("result", each) for each in self._prepared if isinstance(each, Result))
        events = run_jobs(assignment, request.workers, lambda: self.stopped_by is not None)
        with (
            Progress(self._terminal, len(self._prepared), request.is_verbose) as progress,
            contextlib.closing(events),
        ):
            for kind, content in itertools.chain(settled, events):
                is_full = request.max_failures is not None and progress.failed >= request.max_failures
                if kind == "result" and not is_full:
                    self._run.results.append(content)
                    file.write(encoder.encode(content) + b"\n")
                    progress.finished(content, not content.id.startswith(PROBE_PREFIX))
                    if progress.failed == request.max_failures:
                        self.stopped_by = f"--maxfail {request.max_failures} stopped it"
                elif kind == "arcs":
                    for path, arcs in content.items():
                        self._arcs.setdefault(path, set()).update(arcs)
                elif kind == "started":
                    progress.started(content.case.id)
                elif kind == "tick":
                    file.flush()
                    progress.tick()
        self._run.summary.is_complete = progress.done == len(self._prepared)
        self._unfinished = len(self._prepared) - progress.done

    def _conclude(self) -> None:
        run, summary = self._run, self._run.summary
        counted, total = Counter(result.verdict for result in run.results), tally(run.results)
        summary.counts = {verdict: counted[verdict] for verdict in VERDICTS}
        summary.verified, summary.status_only = total.verified, total.status_only
        if self._request.measures_coverage:
            from opsim_harness.host_coverage import analyse

            run.sources = analyse(self._arcs, self._apis)
            summary.coverage = Coverage([source.summarise() for source in run.sources])
        if self._baseline is not None:
            summary.comparison = compare_snapshots(self._baseline, snapshot_of(run))
        stop = (
            None if summary.is_complete else f"{self.stopped_by}, and {self._unfinished:,} cases were not run"
        )
        summary.gate = check_run(self._request.gates, summary, run.results, self._value_cases, stop)
        summary.passed = all(check.passed for check in summary.gate)
        summary.seconds = round(time.monotonic() - self._began, 2)

    @contextlib.contextmanager
    def _stopping_on_signals(self) -> Iterator[None]:
        """A signal only asks the run to stop, so that no file is left half written."""

        def stop(number: int, frame: object) -> None:
            self.stopped_by = INTERRUPTED

        previous = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in previous.items():
                signal.signal(number, handler)
