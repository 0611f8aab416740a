"""What every command that produces results shares: the output folder, the gate and the reports."""

import contextlib
import os
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from opsim_cases.errors import InputError
from opsim_cases.probes import PROBE_PREFIX
from opsim_harness import publish
from opsim_harness.backends.protocol import Target
from opsim_harness.baseline import Snapshot, load_snapshot, snapshot_of
from opsim_harness.environment import versions
from opsim_harness.gates import Gates, check_run
from opsim_harness.gcov import Gcov
from opsim_harness.host_coverage import Arcs, analyse, local, merge_arcs, portable
from opsim_harness.parts import Part, differences, is_in_shard, load_part
from opsim_harness.regression import compare_snapshots, mismatches
from opsim_harness.selection import relocate
from opsim_harness.storage import ARCS, LOGS, RESULTS, SUMMARY, OutputFolder
from opsim_reports.digest import Digest, tally
from opsim_reports.model import VERDICTS, Coverage, GateCheck, Result, Run, Summary
from opsim_reports.terminal import Terminal

INTERRUPTED = "it was interrupted"
_MOST_WORKERS = 16


@dataclass
class Request:
    """How to run, as opposed to Settings, which decide the verdicts."""

    out: Path
    workers: int | None = None
    measures_coverage: bool = True
    is_verbose: bool = False
    max_failures: int | None = None
    gates: Gates = field(default_factory=Gates)
    baseline: Path | None = None
    allows_mismatch: bool = False
    gcov_build: Path | None = None
    gcov_tool: str = "gcov"
    max_seconds: float | None = None
    shard: tuple[int, int] | None = None
    resumes: bool = False
    ray_address: str | None = None

    def workers_for(self, target: Target) -> int:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
        return self.workers or len(target.devices) or min(cores, _MOST_WORKERS)


class Session:
    """Creating one refuses what can be refused. Only entering it touches the output folder."""

    def __init__(self, target: Target, request: Request, terminal: Terminal, scope: list[str]) -> None:
        self._began = time.monotonic()
        settings = target.settings
        self.target, self.settings, self.request, self.terminal = target, settings, request, terminal
        self.stopped_by: str | None = None
        self.arcs: dict[str, set[tuple[int, int]]] = {}
        self.fingerprints: dict[str, str] = {}  # of the selected cases, for a run that resumes
        self.logs = (request.out / LOGS).resolve()
        if request.gcov_build and (settings.backend != "acl" or not request.measures_coverage):
            raise InputError("--gcov needs --backend acl, and cannot go with --no-cov")
        if request.gcov_build and (request.shard or request.resumes or request.ray_address):
            raise InputError(
                "--gcov counts one whole run on one machine, so it cannot go with --shard, --resume or --ray"
            )
        self._gcov = Gcov(request.gcov_build, request.gcov_tool) if request.gcov_build else None
        self.counters: Path | None = None
        self.traces_host_files = request.measures_coverage and target.is_simulated
        if request.gates.needs_coverage and not (self.traces_host_files or self._gcov):
            raise InputError("a coverage gate is set, but this run collects no coverage")
        if request.gates.strict_baseline and request.baseline is None:
            raise InputError("--strict-baseline needs --baseline")
        summary = Summary(
            settings=relocate(settings, Path(), request.out),
            versions=versions(target),
            providers=target.providers,
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            scope=scope,
            shard=request.shard,
            measures_coverage=self.traces_host_files,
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
            if self.request.resumes and (self.request.out / SUMMARY).exists():
                self._take_over(load_part(self.request.out))
            growing = (RESULTS, ARCS) if self.run.results else ()
            self._folder.clear([name for name in publish.RUN_FILES if name not in (*growing, SUMMARY)])
            publish.store(self._folder, self.run)
            self._earlier_logs = self._folder.logs()
            self._arcs_file = stack.enter_context(
                self._folder.create(ARCS, self._encoder.encode_lines([portable(self.arcs)]))
            )
            self._file = stack.enter_context(
                self._folder.create(RESULTS, self._encoder.encode_lines(self.run.results))
            )
            if self._gcov:
                self.counters = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def add(self, result: Result) -> None:
        self.run.results.append(result)
        self._file.write(self._encoder.encode(result) + b"\n")

    def add_arcs(self, arcs: Arcs) -> None:
        """They reach the disk before the results of the cases that took them."""
        merge_arcs(self.arcs, arcs)
        self._arcs_file.write(self._encoder.encode_lines([portable(arcs)]))
        self._arcs_file.flush()

    def should_stop(self) -> bool:
        limit = self.request.max_seconds
        if self.stopped_by is None and limit is not None and time.monotonic() - self._began > limit:
            self.stopped_by = f"--max-time {limit:g} stopped it"
        return self.stopped_by is not None

    def save(self, name: str, content: bytes) -> Path:
        self._folder.write({name: content})
        return self.request.out / name

    def flush(self) -> None:
        self._file.flush()

    def conclude(self, apis: Collection[str], value_cases: int, unfinished: int) -> None:
        """`value_cases` is the number of selected cases that should have compared values."""
        run, summary = self.run, self.run.summary
        self._file.close()
        self._folder.adopt([RESULTS, ARCS, *self._folder.logs() - self._earlier_logs])
        counted, total = Counter(result.verdict for result in run.results), tally(run.results)
        summary.counts = {verdict: counted[verdict] for verdict in VERDICTS}
        summary.verified, summary.status_only, summary.is_complete = (
            total.verified,
            total.status_only,
            not unfinished,
        )
        problem = None
        try:
            run.sources = (
                self._gcov.analyse(self.counters)
                if self._gcov
                else analyse(self.arcs, apis)
                if self.traces_host_files
                else []
            )
        except InputError as error:
            problem = error  # the results are still worth their reports
        summary.coverage = Coverage([source.summarise() for source in run.sources], self.target.is_simulated)
        if self._baseline is not None:
            summary.comparison = compare_snapshots(self._baseline, snapshot_of(run))
            if summary.shard:
                summary.comparison.changes = [
                    each for each in summary.comparison.changes if each.kind != "coverage dropped"
                ]
        stop = f"{self.stopped_by}, with {unfinished:,} left to run" if unfinished else None
        summary.gate = check_run(self.request.gates, summary, run.results, value_cases, stop)
        summary.gate += [GateCheck(False, f"{problem}.")] if problem else []
        summary.passed = all(check.passed for check in summary.gate)
        summary.seconds = round(time.monotonic() - self._began, 2)
        publish.store(self._folder, run)
        digest = Digest(run)
        publish.render(self._folder, digest)
        self.terminal.summary(digest)
        if problem and self.stopped_by != INTERRUPTED:
            raise problem

    def _take_over(self, earlier: Part) -> None:
        """Of the earlier run's results, those whose case has not changed since."""
        summary = earlier.run.summary
        if differing := differences(summary, self.run.summary) + ["shard"] * (
            summary.shard != self.request.shard
        ):
            raise InputError(f"--resume: the run in {self.request.out} differs in: {', '.join(differing)}")
        self.run.results = [
            result
            for result in earlier.run.results
            if self.fingerprints.get(result.id) == result.fingerprint or result.id.startswith(PROBE_PREFIX)
        ]
        self.arcs = local(earlier.arcs)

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
        for name in [name for name in baseline.rows if not is_in_shard(name, self.request.shard)]:
            del baseline.rows[name]
        return baseline
