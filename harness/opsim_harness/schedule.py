"""The order of a run: the pre-check's probes, then the cases that they let through."""

import gc
import itertools
from collections import defaultdict
from collections.abc import Callable, Generator, Iterator, Sequence

from opsim_harness.jobs import Job
from opsim_harness.pool import Event, Pool
from opsim_harness.precheck import probe_for, skip_for
from opsim_harness.worker import Assignment
from opsim_reports.model import Result


def run_jobs(
    assignment: Assignment, workers: int, should_stop: Callable[[], bool] = lambda: False
) -> Generator[Event, None, None]:
    """The pool's events, with a Result alone for "result" and a Job for "started".

    A probe has a result of its own only if it hangs or crashes.
    """
    cases, settings = assignment.jobs, assignment.target.settings
    probes = _probes(cases) if settings.precheck else []
    jobs = [*cases, *probes]
    probed: dict[str | None, Result] = {}
    # Workers share these pages with their parent for as long as no collection walks them.
    gc.freeze()
    with Pool(assignment._replace(jobs=jobs), workers) as pool:
        for kind, content in pool.run(range(len(cases), len(jobs)), should_stop):
            if kind == "result":
                result = probed[content[1].id] = content[1]
                if result.verdict in ("timeout", "crash"):
                    yield kind, result
            elif kind in ("arcs", "tick", "retired"):
                yield kind, content
        runnable = []
        for number, job in enumerate(() if should_stop() else cases):
            skipped = skip_for(job, probed[job.kind], settings) if job.kind in probed else None
            if skipped is None:
                runnable.append(number)
            else:
                yield "result", skipped
        for kind, content in pool.run(runnable, should_stop):
            yield kind, content[1] if kind == "result" else jobs[content] if kind == "started" else content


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
