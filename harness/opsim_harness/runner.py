"""`opsim-test run`."""

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Iterator, Sequence

from opsim_cases.probes import PROBE_PREFIX
from opsim_harness.backends.protocol import Target
from opsim_harness.cluster import run_on_ray
from opsim_harness.jobs import Job, prepare
from opsim_harness.parts import is_in_shard
from opsim_harness.pool import Event
from opsim_harness.progress import Progress
from opsim_harness.schedule import run_jobs
from opsim_harness.selection import scope, select
from opsim_harness.session import Request, Session
from opsim_harness.worker import Assignment
from opsim_reports.model import Result
from opsim_reports.terminal import Terminal


def run(target: Target, request: Request, add_findings: Callable[[Session], None] | None = None) -> int:
    settings = target.settings
    session = Session(target, request, Terminal(), scope(settings))
    selected = select(settings)
    if request.shard:
        everything = sorted(f"{each.case.id} {each.case.fingerprint()}" for each in selected)
        session.run.summary.selection = hashlib.sha256(repr(everything).encode()).hexdigest()[:12]
        selected = [each for each in selected if is_in_shard(each.case.id, request.shard)]
    if request.resumes:
        session.fingerprints = {each.case.id: each.case.fingerprint() for each in selected}
    apis = {each.case.api for each in selected}
    session.run.summary.selected = len(selected)
    with session:
        session.terminal.heading(settings)
        session.terminal.providers(
            {
                api: path
                for api, path in target.providers.items()
                if api in apis or not api.startswith("aclnn")
            }
        )
        finished = {result.id for result in session.run.results}
        prepared = [prepare(each, target) for each in selected if each.case.id not in finished]
        if finished:
            session.terminal.say(f"Resuming: {len(selected) - len(prepared):,} cases are done already")
        done = _collect(session, prepared, finished)
        if add_findings and not session.stopped_by:
            add_findings(session)
        value_cases = sum(each.case.compares_values for each in selected)
        session.conclude(apis, value_cases, len(prepared) - done)
    return session.exit_status


def _collect(session: Session, prepared: Sequence[Job | Result], reported: set[str]) -> int:
    """Returns the number of cases that have a result."""
    request = session.request
    jobs = [each for each in prepared if isinstance(each, Job)]
    assignment = Assignment(
        jobs, session.target, session.logs, session.traces_host_files, session.counters, request.is_verbose
    )
    settled: Iterator[Event] = (("result", each) for each in prepared if isinstance(each, Result))
    if request.ray_address:
        events = run_on_ray(assignment, request.ray_address, session.should_stop)
    else:
        events = run_jobs(assignment, request.workers_for(session.target), session.should_stop)
    with (
        Progress(session.terminal, len(prepared), request.is_verbose) as progress,
        contextlib.closing(events),
    ):
        for kind, content in itertools.chain(settled, events):
            if kind == "result" and progress.failed != request.max_failures:
                is_probe = content.id.startswith(PROBE_PREFIX)
                if is_probe and content.id in reported:
                    continue
                reported.update([content.id] * is_probe)
                session.add(content)
                progress.finished(content, not is_probe)
                if progress.failed == request.max_failures:
                    session.stopped_by = f"--maxfail {request.max_failures} stopped it"
            elif kind == "arcs":
                session.add_arcs(content)
            elif kind == "retired":
                session.run.summary.warnings.append(content)
            elif kind == "started":
                progress.started(content.case.id)
            elif kind == "tick":
                session.flush()
                progress.tick()
    return progress.done
