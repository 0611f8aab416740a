"""Running a case more than once, to tell a failure that comes and goes from one that stays."""

from dataclasses import dataclass

from opsim_harness.judging.jobs import Job
from opsim_reports.model import Result

_MOST_HANGS = 2  # each costs a whole timeout


@dataclass
class _Tried:
    shown: Result  # the first failure, or else the first pass
    count: int = 0
    failures: int = 0


class Tries:
    def __init__(self, repeats: int, retries_failures: bool) -> None:
        self._repeats, self._retries_failures = repeats, retries_failures
        self._open: dict[Job, _Tried] = {}

    def add(self, job: Job, result: Result) -> Result | None:
        """Return the job's final result, or None if it should run once more."""
        if job not in self._open and self._tries_wanted(job, result) == 1:
            return result
        tried = self._open.setdefault(job, _Tried(result))
        if result.verdict != "skip":
            if result.is_failing and not tried.failures:
                tried.shown = result
            tried.count += 1
            tried.failures += result.is_failing
            is_mixed = 0 < tried.failures < tried.count
            if not is_mixed and tried.count < self._tries_wanted(job, tried.shown):
                return None
        return _final(self._open.pop(job))

    def is_open(self, job: Job) -> bool:
        """Tell whether a job has had a try and needs another."""
        return job in self._open

    def take_failures(self) -> list[Result]:
        """Give up the tries that are still to come, and return the failures seen so far."""
        failures = [_final(tried) for tried in self._open.values() if tried.failures]
        self._open.clear()
        return failures

    def _tries_wanted(self, job: Job, result: Result) -> int:
        if result.verdict in ("skip", "error"):
            return 1
        wanted = 1 if job.is_probe else self._repeats
        if result.is_failing and self._retries_failures:
            wanted = max(wanted, 2)
        return min(wanted, _MOST_HANGS) if result.verdict == "timeout" else wanted


def _final(tried: _Tried) -> Result:
    result = tried.shown
    if 0 < tried.failures < tried.count:
        result.is_intermittent = True
        result.message += f"\nIt is intermittent: {tried.failures:,} of {tried.count:,} tries failed."
    return result
