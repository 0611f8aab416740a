"""Where a run's coverage comes from: arcs traced in the simulator's host files, or gcov's counters."""

from collections.abc import Collection

from opsim_harness.counters import Counters
from opsim_harness.measuring.gcov import Gcov
from opsim_harness.measuring.host_coverage import analyse, analyse_again
from opsim_harness.measuring.source_counts import SourceCounts
from opsim_harness.measuring.tracing import Arcs, merge_arcs
from opsim_reports.model import SourceCoverage


class CoverageSource:
    def __init__(self, traces_host_files: bool, gcov: Gcov | SourceCounts | None) -> None:
        self.traces_host_files, self.gcov = traces_host_files, gcov
        self.arcs: Arcs = {}
        self._stored_files: list[SourceCoverage] | None = None

    @property
    def is_measured(self) -> bool:
        return self.traces_host_files or self.gcov is not None

    def add_arcs(self, arcs: Arcs) -> None:
        merge_arcs(self.arcs, arcs)

    def add_counters(self, counters: Counters) -> None:
        if self.gcov:
            self.gcov.add(counters)

    def use_stored_files(self, files: list[SourceCoverage]) -> None:
        """Measure the host files as an earlier run stored them, since they may have changed since."""
        self._stored_files = files

    def analyse(self, apis: Collection[str], may_be_empty: bool) -> list[SourceCoverage]:
        if self.gcov:
            return [] if may_be_empty and not self.gcov.counters else self.gcov.analyse()
        if not self.traces_host_files:
            return []
        if self._stored_files is not None:
            return analyse_again(self.arcs, self._stored_files)
        return analyse(self.arcs, apis)
