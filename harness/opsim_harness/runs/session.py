"""The course of every command that produces results: take the folder, take in events, conclude."""

import contextlib
import errno
from collections.abc import Collection, Sequence

import msgspec

from opsim_cases.errors import InputError
from opsim_cases.samples.probes import PROBE_PREFIX
from opsim_harness.runs.baseline import encode_baseline
from opsim_harness.runs.conclusion import conclude
from opsim_harness.runs.result_store import ResultStore
from opsim_harness.runs.resuming import Resumption
from opsim_harness.runs.setup import RunSetup
from opsim_harness.storage import COUNTERS, SHARD_BASELINE, OutputFolder
from opsim_harness.workers.events import DeviceRetired, Event, GcovCounters, NewArcs, Tick
from opsim_reports.digest import Digest
from opsim_reports.model import Result, Run, Summary

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class Session:
    """Only entering it touches the output folder."""

    def __init__(self, setup: RunSetup, summary: Summary, resumption: Resumption | None = None) -> None:
        self._setup, self._resumption = setup, resumption
        self.run = Run(summary, [], [], str(setup.request.out))
        self.stop = setup.stop
        self.coverage_problem: InputError | None = None
        self._probes_reported: set[str] = set()

    def __enter__(self) -> "Session":
        coverage = self._setup.coverage
        with contextlib.ExitStack() as stack:
            folder = stack.enter_context(OutputFolder(self._setup.request.out))
            stack.enter_context(self.stop.on_signals())
            kept = self._resumption.take_over(coverage) if self._resumption else None
            self.store = ResultStore(folder, self.run, kept, coverage.arcs)
            stack.callback(self.store.close)
            self._stack = stack.pop_all()
        self._probes_reported = {each.id for each in self.run.results if each.id.startswith(PROBE_PREFIX)}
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
                f"{self.run.folder}: {error.strerror}. The stored results are kept for --resume"
            ) from None

    def consume(self, event: Event) -> bool:
        """Take in one event. Return whether it was a result that had not been reported yet."""
        if isinstance(event, Result):
            return self._add(event)
        if isinstance(event, NewArcs) and event.arcs:
            self._setup.coverage.add_arcs(event.arcs)
            self.store.add_arcs(event.arcs)
        elif isinstance(event, GcovCounters):
            self._setup.coverage.add_counters(event.counters)
        elif isinstance(event, DeviceRetired):
            self.run.summary.warnings.append(event.message)
        elif isinstance(event, Tick):
            self.store.flush()
        return False

    def conclude(self, apis: Collection[str], unfinished: int = 0, problems: Sequence[str] = ()) -> Digest:
        """Measure the host files behind `apis`, apply the gate and write the reports."""
        setup, summary, problems = self._setup, self.run.summary, [*problems, *self.run.summary.untested]
        self.store.seal()
        if setup.coverage.gcov:
            self.store.save(COUNTERS, msgspec.json.encode(setup.coverage.gcov.counters))
        if summary.shard and setup.baseline:
            self.store.save(SHARD_BASELINE, encode_baseline(setup.baseline, setup.request.out))
        summary.is_complete = not unfinished
        summary.selected = summary.selected or len(self.run.results)
        if unfinished:
            problems.append(f"The run is incomplete: {self.stop.cause}, with {unfinished:,} left to run.")
        try:
            # A shard may hold no case that reaches the library.
            self.run.sources = setup.coverage.analyse(apis, may_be_empty=summary.shard is not None)
        except InputError as error:
            self.coverage_problem = error  # the results are still worth their reports
            problems.append(f"{error}.")
        conclude(self.run, setup.request.gates, setup.baseline, problems)
        summary.seconds = round(self.stop.seconds, 2)
        return self.store.publish()

    def exit_status(self) -> int:
        """Give the command's exit status, or raise what kept the coverage from being measured."""
        if self.stop.is_interruption:
            return 130
        if self.coverage_problem:
            raise self.coverage_problem
        return int(not self.run.summary.passed)

    def _add(self, result: Result) -> bool:
        # Every shard, batch or process that needs a failing probe reports it.
        if result.id.startswith(PROBE_PREFIX):
            if result.id in self._probes_reported:
                return False
            self._probes_reported.add(result.id)
        self.store.add(result)
        return True
