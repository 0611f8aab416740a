"""`--resume`: which results of the run in the output folder still stand."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from opsim_cases.errors import InputError
from opsim_cases.samples.probes import PROBE_PREFIX
from opsim_harness.measuring.source import CoverageSource
from opsim_harness.runs.environment import OPSIM_KEYS
from opsim_harness.runs.parts import differences, load_part
from opsim_harness.runs.stored_runs import load_summary
from opsim_reports.model import Result, Summary
from opsim_reports.text import count

_OF_OPSIM = {f"version of {key}" for key in OPSIM_KEYS}


class Resumption:
    def __init__(self, folder: Path, summary: Summary, fingerprints: Mapping[str, str | None]) -> None:
        """Refuse to go on with another run. A case that is disabled has no fingerprint."""
        self._folder, self._summary, self._fingerprints = folder, summary, fingerprints
        self.why_afresh: str | None = None  # if no result could be kept
        self._check_same_run(load_summary(folder))

    def take_over(self, coverage: CoverageSource) -> Iterator[Result] | None:
        """Give the results whose case has not changed, unless their coverage cannot be had."""
        earlier = load_part(self._folder)
        self._check_same_run(earlier.summary)  # again, now that the folder is locked
        stale = sum(result.verdict != "skip" and not self._is_current(result) for result in earlier.results())
        if differences(earlier.summary, self._summary):
            self.why_afresh = "opsim has been upgraded since"
        elif coverage.gcov and earlier.counters is None:
            self.why_afresh = "gcov's counters were lost with the killed run"
        elif stale and coverage.is_measured:
            self.why_afresh = f"the coverage so far includes {count(stale, 'changed case')}"
        if self.why_afresh:
            return None
        coverage.add_arcs(earlier.arcs)
        coverage.add_counters(earlier.counters or {})
        return filter(self._is_current, earlier.results())

    def _is_current(self, result: Result) -> bool:
        fingerprint = None if result.reason == "disabled" else result.fingerprint
        return self._fingerprints.get(result.id, "") == fingerprint or result.id.startswith(PROBE_PREFIX)

    def _check_same_run(self, earlier: Summary) -> None:
        differing = [each for each in differences(earlier, self._summary) if each not in _OF_OPSIM]
        if earlier.shard != self._summary.shard:
            differing.append("shard")
        if differing:
            raise InputError(f"--resume: the run in {self._folder} differs in: {', '.join(differing)}")
