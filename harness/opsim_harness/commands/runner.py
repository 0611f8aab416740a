"""`opsim-test run`."""

import contextlib
import hashlib
from collections import deque
from collections.abc import Callable

from opsim_cases.probes import PROBE_PREFIX
from opsim_harness.backends.protocol import Target
from opsim_harness.judging.jobs import prepare
from opsim_harness.runs.parts import is_in_shard
from opsim_harness.runs.progress import Progress
from opsim_harness.runs.request import Request
from opsim_harness.runs.session import Session
from opsim_harness.selection import Selected, scope, select
from opsim_harness.workers.cluster import Cluster
from opsim_harness.workers.schedule import run_jobs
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
        session.current = {
            each.case.id: None if each.case.disabled else each.case.fingerprint() for each in selected
        }
    apis = {each.case.api for each in selected}
    session.run.summary.selected = len(selected)
    session.run.summary.value_cases = sum(each.case.compares_values for each in selected)
    cluster = Cluster(request.ray_address, settings) if request.ray_address else None
    with contextlib.closing(cluster) if cluster else contextlib.nullcontext(), session:
        session.terminal.heading(settings)
        session.terminal.providers(
            {
                api: path
                for api, path in target.providers.items()
                if api in apis or not api.startswith("aclnn")
            }
        )
        finished = {result.id for result in session.run.results}
        pending = deque(each for each in selected if each.case.id not in finished)
        if session.why_afresh:
            session.terminal.say(f"Resuming: {session.why_afresh}")
        elif finished:
            session.terminal.say(f"Resuming: {len(selected) - len(pending):,} cases are done already")
        # Each case is let go once it has run, which leaves its memory to its result.
        selected.clear()
        unfinished = _collect(session, cluster, pending, finished)
        if add_findings and not session.stopped_by:
            add_findings(session)
        session.conclude(apis, unfinished)
    return session.exit_status


def _collect(session: Session, cluster: Cluster | None, pending: deque[Selected], reported: set[str]) -> int:
    """Returns the number of cases that are left without a result."""
    request, total = session.request, len(pending)
    prepared = (prepare(pending.popleft(), session.target) for _ in range(total))
    if cluster:
        events = cluster.run_jobs(session.assignment(), prepared, session.should_stop)
    else:
        events = run_jobs(
            session.assignment(), prepared, request.workers_for(session.target), session.should_stop
        )
    with Progress(session.terminal, total, request.is_verbose) as progress, contextlib.closing(events):
        for kind, content in events:
            if kind == "result" and progress.failed != request.max_failures:
                is_probe = content.id.startswith(PROBE_PREFIX)
                if is_probe:
                    if content.id in reported:
                        continue
                    reported.add(content.id)
                session.add(content)
                progress.finished(content, not is_probe)
                if progress.failed == request.max_failures:
                    session.stopped_by = f"--maxfail {request.max_failures} stopped it"
            elif kind == "arcs":
                session.add_arcs(content)
            elif kind == "counters":
                session.add_counters(content)
            elif kind == "retired":
                session.run.summary.warnings.append(content)
            elif kind == "started":
                progress.started(content)
            elif kind == "tick":
                session.flush()
                progress.tick()
    return total - progress.done
