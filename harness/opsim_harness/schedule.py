"""The order of a run: the pre-check's probes, then the cases that they let through."""

import contextlib
import gc
import itertools
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence

from opsim_harness.jobs import Job
from opsim_harness.pool import Event, Pool
from opsim_harness.precheck import probe_for, skip_for
from opsim_harness.worker import Assignment
from opsim_reports.model import Result


class Scheduler:
    """Runs any of an assignment's jobs, each after its probe, on workers that last until it is closed."""

    def __init__(self, assignment: Assignment, workers: int) -> None:
        self._settings = assignment.target.settings
        probes = _probes(assignment.jobs) if self._settings.precheck else []
        self._jobs = [*assignment.jobs, *probes]
        self._probe_numbers = {
            probe.kind: number for number, probe in enumerate(probes, len(assignment.jobs))
        }
        self._probed: dict[str | None, Result] = {}
        # Workers share these pages with their parent for as long as no collection walks them.
        gc.freeze()
        self._pool = Pool(assignment._replace(jobs=self._jobs), workers)

    def close(self) -> None:
        self._pool.close()
        gc.unfreeze()

    def run(self, numbers: Sequence[int], should_stop: Callable[[], bool] = lambda: False) -> Iterator[Event]:
        """The pool's events, with a Result alone for "result" and a Job for "started".

        A probe has a result of its own only if it hangs or crashes.
        """
        jobs, probed = self._jobs, self._probed
        wanted = {jobs[number].kind for number in numbers if not jobs[number].is_probe}
        probes = sorted(
            self._probe_numbers[kind] for kind in wanted if kind in self._probe_numbers and kind not in probed
        )
        for kind, content in self._pool.run(probes, should_stop):
            if kind == "result":
                result = probed[content[1].id] = content[1]
                if result.verdict in ("timeout", "crash"):
                    yield kind, result
            elif kind in ("arcs", "tick", "retired"):
                yield kind, content
        runnable = []
        for number in () if should_stop() else numbers:
            job = jobs[number]
            skipped = skip_for(job, probed[job.kind], self._settings) if job.kind in probed else None
            if skipped is None:
                runnable.append(number)
            else:
                yield "result", skipped
        for kind, content in self._pool.run(runnable, should_stop):
            yield kind, content[1] if kind == "result" else jobs[content] if kind == "started" else content


def run_jobs(
    assignment: Assignment, workers: int, should_stop: Callable[[], bool] = lambda: False
) -> Generator[Event, None, None]:
    with contextlib.closing(Scheduler(assignment, workers)) as scheduler:
        yield from scheduler.run(range(len(assignment.jobs)), should_stop)


def _probes(jobs: Sequence[Job]) -> list[Job]:
    first_of_kind: dict[str, Job] = {}
    for job in jobs:
        if job.kind and not job.is_probe:
            first_of_kind.setdefault(job.kind, job)
    # Dtypes take turns, so that a few hangs in a row say something about the device and not about one dtype.
    turns: defaultdict[object, Iterator[int]] = defaultdict(itertools.count)
    ordered = sorted(
        first_of_kind.values(), key=lambda job: next(turns[job.numerics and job.numerics.compute])
    )
    return [probe_for(job) for job in ordered]
