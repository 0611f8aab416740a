"""What a run needs, gathered and checked before any case runs or any file is touched."""

import os
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from opsim.registry import REPLACED
from opsim_cases.errors import InputError
from opsim_harness.backends.protocol import Target
from opsim_harness.judging.tolerance import load_table
from opsim_harness.measuring.gcov import Gcov
from opsim_harness.measuring.source import CoverageSource
from opsim_harness.measuring.source_counts import SourceCounts
from opsim_harness.runs.baseline import Snapshot, header_of
from opsim_harness.runs.environment import versions
from opsim_harness.runs.loading import load_snapshot
from opsim_harness.runs.parts import is_in_shard
from opsim_harness.runs.regression import mismatches
from opsim_harness.runs.request import Request
from opsim_harness.runs.stopping import Stop
from opsim_harness.selection import relocate
from opsim_harness.storage import LOGS
from opsim_harness.workers.worker import RunConfig
from opsim_reports.model import GateCheck, Summary


class RunSetup:
    def __init__(self, target: Target, request: Request, baseline: Snapshot | None = None) -> None:
        """`baseline` stands in for the request's, if that has none."""
        self.target, self.request = target, request
        self.stop = Stop(request.max_seconds)
        self.logs = (request.out / LOGS).resolve()
        if request.gcov_build and (target.settings.backend != "acl" or not request.measures_coverage):
            raise InputError("--gcov needs --backend acl, and cannot go with --no-cov")
        gcov: Gcov | SourceCounts | None = None
        if request.gcov_build:
            gcov = Gcov(request.gcov_build, request.gcov_tool)
        elif request.measures_coverage and target.is_built_from_source:
            gcov = SourceCounts()
        self.coverage = CoverageSource(request.measures_coverage and target.is_simulated, gcov)
        if request.gates.needs_coverage and not self.coverage.is_measured:
            raise InputError("a coverage gate is set, but this run collects no coverage")
        self._versions = versions(target)
        self.baseline = self._load_baseline(request.baseline) if request.baseline else baseline
        if request.gates.strict_baseline and self.baseline is None:
            raise InputError("--strict-baseline needs --baseline")
        if request.gates.counts_upgrades:
            if self.baseline is None:
                raise InputError("--count-upgrades needs --baseline")
            self.baseline.header.counts_upgrades = True

    def new_summary(self, scope: list[str], asked_for: Mapping[str, list[str]]) -> Summary:
        """Give the summary of a run that has not finished."""
        request, gcov = self.request, self.coverage.gcov
        settings = replace(self.target.settings, working_folder=self.target.settings.working_folder or ".")
        return Summary(
            settings=relocate(settings, Path(), request.out),
            versions=self._versions,
            providers=self.target.providers,
            warnings=[*self.target.warnings, *(f"A plugin replaces the built-in {api}." for api in REPLACED)],
            started=datetime.now(UTC).isoformat(timespec="seconds"),
            tolerance_digest=load_table(settings.tolerance, settings.tolerance_text).digest,
            scope=scope,
            asked_for={**self.target.meant_to_offer, **asked_for},
            shard=request.shard,
            max_skips=dict(request.gates.max_skips),
            strict_baseline=request.gates.strict_baseline,
            untested=self.target.untested,
            layers=self.target.layers,
            measures_coverage=self.coverage.traces_host_files or isinstance(gcov, SourceCounts),
            gcov_build=os.path.relpath(gcov.build, request.out.resolve()) if isinstance(gcov, Gcov) else None,
            gate=[GateCheck(False, "The run did not finish.")],
        )

    def run_config(self) -> RunConfig:
        return RunConfig(
            self.target,
            log_folder=self.logs,
            measures_coverage=self.coverage.traces_host_files,
            saves_counters=self.coverage.gcov is not None,
            is_verbose=self.request.is_verbose,
            repeats=self.request.repeats,
            retries_failures=not self.target.is_simulated,
        )

    def _load_baseline(self, path: Path) -> Snapshot:
        baseline = load_snapshot(path)
        different = mismatches(baseline.header, header_of(self.new_summary([], {})))
        if different and not self.request.allows_mismatch:
            raise InputError(
                f"{baseline.name} was recorded under other settings ({'; '.join(different)}). "
                "Record a baseline for these, or compare anyway with --allow-mismatch"
            )
        baseline.rows = {
            name: row for name, row in baseline.rows.items() if is_in_shard(name, self.request.shard)
        }
        return baseline
