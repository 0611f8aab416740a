"""What every command that produces results shares: the output folder, the gate and the reports."""

import contextlib
import errno
import os
import signal
import time
from collections import Counter
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from opsim_cases.errors import InputError
from opsim_cases.probes import PROBE_PREFIX
from opsim_harness.backends.protocol import Target
from opsim_harness.measuring.counters import Counters
from opsim_harness.measuring.gcov import Gcov
from opsim_harness.measuring.host_coverage import analyse
from opsim_harness.measuring.tracing import Arcs, local, merge_arcs, portable
from opsim_harness.runs import publish
from opsim_harness.runs.baseline import Snapshot, load_snapshot, snapshot_of
from opsim_harness.runs.environment import versions
from opsim_harness.runs.gates import check_run
from opsim_harness.runs.parts import Part, differences, is_in_shard, load_part
from opsim_harness.runs.regression import compare_snapshots, mismatches
from opsim_harness.runs.request import Request
from opsim_harness.runs.stored_runs import Compactor, load_summary
from opsim_harness.selection import relocate
from opsim_harness.storage import ARCS, COUNTERS, LOGS, RESULTS, SUMMARY, OutputFolder
from opsim_harness.workers.worker import Assignment
from opsim_reports.digest import Digest, tally
from opsim_reports.model import VERDICTS, Coverage, GateCheck, Result, Run, SourceCoverage, Summary
from opsim_reports.terminal import Terminal
from opsim_reports.text import count

INTERRUPTED = "it was interrupted"
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Session:
    """Creating one refuses what can be refused. Only entering it touches the output folder."""

    def __init__(self, target: Target, request: Request, terminal: Terminal, scope: list[str]) -> None:
        self._began = time.monotonic()
        settings = target.settings
        self.target, self.settings, self.request, self.terminal = target, settings, request, terminal
        self.stopped_by: str | None = None
        self.why_afresh: str | None = None  # if a resumed run could keep no result
        self.arcs: Arcs = {}
        self.current: dict[str, str | None] = {}  # for --resume: each case's fingerprint, or None if disabled
        self.logs = (request.out / LOGS).resolve()
        if request.gcov_build and (settings.backend != "acl" or not request.measures_coverage):
            raise InputError("--gcov needs --backend acl, and cannot go with --no-cov")
        self._gcov = Gcov(request.gcov_build, request.gcov_tool) if request.gcov_build else None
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
            gcov_build=os.path.relpath(self._gcov.build, request.out.resolve()) if self._gcov else None,
            gate=[GateCheck(False, "The run did not finish.")],
        )
        self.run = Run(summary, [], [], str(request.out))
        self._is_resumed = request.resumes and (request.out / SUMMARY).exists()
        if self._is_resumed:
            self._check_same_run(load_summary(request.out))
        self.baseline = self._load_baseline()
        self._encoder, self._compact = msgspec.json.Encoder(), Compactor()

    @property
    def exit_status(self) -> int:
        return 130 if self.stopped_by == INTERRUPTED else int(not self.run.summary.passed)

    def __enter__(self) -> "Session":
        with contextlib.ExitStack() as stack:
            self._folder = stack.enter_context(OutputFolder(self.request.out))
            # A signal only asks the run to stop, so that no file is left half written.
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, self._interrupt))
            kept = self._take_over(load_part(self.request.out)) if self._is_resumed else None
            growing = () if kept is None else (RESULTS, ARCS)
            self._folder.clear([name for name in publish.RUN_FILES if name not in (*growing, SUMMARY)])
            publish.store(self._folder, self.run)
            self._earlier_logs = self._folder.logs()
            self._arcs_file = stack.enter_context(
                self._folder.create(ARCS, [self._line(portable(self.arcs))])
            )
            self._file = stack.enter_context(self._folder.create(RESULTS, map(self._hold, kept or ())))
            self._stack = stack.pop_all()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        try:
            self._stack.close()
        except OSError as failure:
            if failure.errno not in _NO_ROOM:
                raise
            error = failure
        if isinstance(error, OSError) and error.errno in _NO_ROOM:
            raise InputError(
                f"{self.request.out}: {error.strerror}. The stored results are kept for --resume"
            ) from None

    def assignment(self) -> Assignment:
        return Assignment(
            self.target, self.logs, self.traces_host_files, self._gcov is not None, self.request.is_verbose
        )

    def add(self, result: Result) -> None:
        self._file.write(self._hold(result))

    def add_arcs(self, arcs: Arcs) -> None:
        """They reach the disk before the results of the cases that took them."""
        if not arcs:
            return
        merge_arcs(self.arcs, arcs)
        self._arcs_file.write(self._line(portable(arcs)))
        self._arcs_file.flush()

    def add_counters(self, counters: Counters) -> None:
        if self._gcov:
            self._gcov.add(counters)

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

    def conclude(self, apis: Collection[str], unfinished: int) -> None:
        run, summary = self.run, self.run.summary
        self._file.close()
        self._folder.adopt([RESULTS, ARCS, *self._folder.logs() - self._earlier_logs])
        counted, total = Counter(result.verdict for result in run.results), tally(run.results)
        summary.counts = {verdict: counted[verdict] for verdict in VERDICTS}
        summary.verified, summary.status_only = total.verified, total.status_only
        summary.is_complete, problem = not unfinished, None
        try:
            run.sources = self._measure(apis)
        except InputError as error:
            problem = error  # the results are still worth their reports
        summary.coverage = Coverage([source.summarise() for source in run.sources], self.target.is_simulated)
        if self.baseline is not None:
            summary.comparison = compare_snapshots(self.baseline, snapshot_of(run))
            if summary.shard:
                summary.comparison.changes = [
                    each for each in summary.comparison.changes if each.kind != "coverage dropped"
                ]
        stop = f"{self.stopped_by}, with {unfinished:,} left to run" if unfinished else None
        summary.gate = check_run(self.request.gates, summary, run.results, stop)
        summary.gate += [GateCheck(False, f"{problem}.")] if problem else []
        summary.passed = all(check.passed for check in summary.gate)
        summary.seconds = round(time.monotonic() - self._began, 2)
        publish.store(self._folder, run)
        digest = Digest(run)
        publish.render(self._folder, digest)
        self.terminal.summary(digest)
        if problem and self.stopped_by != INTERRUPTED:
            raise problem

    def _line(self, content: object) -> bytes:
        return self._encoder.encode(content) + b"\n"

    def _hold(self, result: Result) -> bytes:
        """Keep the result for the reports, and give its line of results.jsonl."""
        line = self._line(result)
        self.run.results.append(self._compact(result))
        return line

    def _measure(self, apis: Collection[str]) -> list[SourceCoverage]:
        if self._gcov is None:
            return analyse(self.arcs, apis) if self.traces_host_files else []
        counters = self._gcov.counters
        self._folder.write({COUNTERS: self._encoder.encode(counters)})
        # A shard may hold no case that reaches the library.
        return self._gcov.analyse() if counters or not self.request.shard else []

    def _check_same_run(self, earlier: Summary) -> None:
        differing = differences(earlier, self.run.summary) + ["shard"] * (earlier.shard != self.request.shard)
        if differing:
            raise InputError(f"--resume: the run in {self.request.out} differs in: {', '.join(differing)}")

    def _take_over(self, earlier: Part) -> Iterator[Result] | None:
        """The earlier results whose case has not changed, unless their coverage cannot be had."""
        self._check_same_run(earlier.summary)  # again, now that the folder is locked

        def is_current(result: Result) -> bool:
            fingerprint = None if result.reason == "disabled" else result.fingerprint
            return self.current.get(result.id, "") == fingerprint or result.id.startswith(PROBE_PREFIX)

        stale = sum(result.verdict != "skip" and not is_current(result) for result in earlier.results())
        if self._gcov and earlier.counters is None:
            self.why_afresh = "gcov's counters were lost with the killed run, so every case runs again"
        elif stale and (self._gcov or self.traces_host_files):
            self.why_afresh = (
                f"the coverage so far includes {count(stale, 'changed case')}, so every case runs again"
            )
        if self.why_afresh:
            return None
        self.arcs = local(earlier.arcs)
        self.add_counters(earlier.counters or {})
        return filter(is_current, earlier.results())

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
