"""The order of a run: the pre-check's probes, then the cases that they let through."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence

from msgspec.structs import replace

from opsim_harness.counters import Counters
from opsim_harness.judging.jobs import Job
from opsim_harness.judging.precheck import probe_for, skip_for
from opsim_harness.workers.events import Event, GcovCounters, Inspected, Started
from opsim_harness.workers.pool import Pool
from opsim_harness.workers.worker import RunConfig
from opsim_reports.model import Result

_WINDOW = 50_000  # jobs that exist at once


class Scheduler:
    """Runs jobs, each after its probe, on workers that last until it is closed."""

    def __init__(
        self, run_config: RunConfig, workers: int, should_stop: Callable[[], bool] = lambda: False
    ) -> None:
        self._settings, self._should_stop = run_config.target.settings, should_stop
        self._pool = Pool(run_config, workers)
        self._probes: dict[str | None, Job] = {}
        self._probed: dict[str | None, Result] = {}

    def close(self) -> Counters:
        return self._pool.close()

    def expect(self, jobs: Sequence[Job]) -> None:
        """Start afresh with workers that inherit these jobs, which is far quicker than sending each."""
        self._pool.preload([*jobs, *self._probes_needed(jobs)])

    def is_cleared(self, job: Job) -> bool:
        """Tell whether the job would go straight to a worker."""
        if job.probe_id in self._probed:
            return skip_for(job, self._probed[job.probe_id], self._settings) is None
        return job.probe_id is None or not self._settings.precheck

    def run_all(self, prepared: Iterable[Job | Result]) -> Iterator[Event]:
        """Run any number of jobs, a window at a time. A case that needs no device is passed on as it is."""
        rest = iter(prepared)
        while window := list(itertools.islice(rest, _WINDOW)):
            yield from (each for each in window if isinstance(each, Result))
            jobs = [each for each in window if isinstance(each, Job)]
            self.expect(jobs)
            yield from self.run(jobs)
            if self._should_stop():
                return

    def run(self, jobs: Sequence[Job]) -> Iterator[Event]:
        """Give the pool's events. A probe is reported only if it hangs, crashes or is intermittent."""
        probed = self._probed
        for event in self._pool.run(self._probes_needed(jobs), self._should_stop):
            if isinstance(event, Result):
                # A kernel that answered once can be reached, so its cases run.
                probed[event.id] = replace(event, verdict="pass") if event.is_intermittent else event
                if event.verdict in ("timeout", "crash") or event.is_intermittent:
                    yield event
            elif not isinstance(event, Started | Inspected):
                yield event
        runnable = []
        for job in () if self._should_stop() else jobs:
            skipped = skip_for(job, probed[job.probe_id], self._settings) if job.probe_id in probed else None
            if skipped is None:
                runnable.append(job)
            else:
                yield skipped
        yield from self._pool.run(runnable, self._should_stop)

    def _probes_needed(self, jobs: Sequence[Job]) -> list[Job]:
        needed: dict[str, Job] = {}
        for job in jobs if self._settings.precheck else ():
            if job.probe_id and not job.is_probe and job.probe_id not in self._probed:
                if job.probe_id not in self._probes:
                    self._probes[job.probe_id] = probe_for(job)
                needed[job.probe_id] = self._probes[job.probe_id]
        # Dtypes take turns, so that a few hangs in a row say something about the device, not about one dtype.
        turns: defaultdict[object, Iterator[int]] = defaultdict(itertools.count)
        return sorted(
            needed.values(), key=lambda probe: next(turns[probe.numerics and probe.numerics.compute])
        )


def run_jobs(
    run_config: RunConfig,
    prepared: Iterable[Job | Result],
    workers: int = 1,
    should_stop: Callable[[], bool] = lambda: False,
) -> Generator[Event, None, None]:
    with contextlib.closing(Scheduler(run_config, workers, should_stop)) as scheduler:
        yield from scheduler.run_all(prepared)
        yield GcovCounters(scheduler.close())
