"""`opsim-test run`."""

import contextlib
import hashlib
from collections import deque
from collections.abc import Callable

from opsim_cases.samples.probes import PROBE_PREFIX
from opsim_harness.backends.protocol import Target
from opsim_harness.judging.jobs import prepare
from opsim_harness.runs.parts import is_in_shard
from opsim_harness.runs.progress import Progress
from opsim_harness.runs.request import Request
from opsim_harness.runs.resuming import Resumption
from opsim_harness.runs.session import Session
from opsim_harness.runs.setup import RunSetup
from opsim_harness.selection import Selected, named_suites, scope, select, unread_files
from opsim_harness.storage import SUMMARY
from opsim_harness.workers.cluster import Cluster
from opsim_harness.workers.events import Started, Tick
from opsim_harness.workers.schedule import run_jobs
from opsim_reports.model import Result, Run, Summary
from opsim_reports.terminal import Terminal


def run(target: Target, request: Request, add_findings: Callable[[RunSetup, Run], None] | None = None) -> int:
    settings, setup, terminal = target.settings, RunSetup(target, request), Terminal()
    summary = setup.new_summary(scope(settings), named_suites(settings.sources))
    selected = _in_shard(select(settings, target.suites), summary)
    summary.warnings += unread_files(settings.sources)
    summary.selected = len(selected)
    resumption = None
    if request.resumes and (request.out / SUMMARY).exists():
        fingerprints = {
            each.case.id: None if each.case.disabled else each.case.fingerprint() for each in selected
        }
        resumption = Resumption(request.out, summary, fingerprints)
    apis = {each.case.api for each in selected}
    if request.shard is None:
        target.check_selection(apis)
    cluster = Cluster(request.ray_address, settings) if request.ray_address else None
    with (
        contextlib.closing(cluster) if cluster else contextlib.nullcontext(),
        Session(setup, summary, resumption) as session,
    ):
        terminal.heading(settings)
        terminal.providers(
            {
                api: path
                for api, path in target.providers.items()
                if api in apis or not api.startswith("aclnn")
            }
        )
        finished = {result.id for result in session.run.results}
        pending = deque(each for each in selected if each.case.id not in finished)
        if resumption and resumption.why_afresh:
            terminal.say(f"Resuming: {resumption.why_afresh}, so every case runs again")
        elif finished:
            terminal.say(f"Resuming: {len(selected) - len(pending):,} cases are done already")
        # Each case is let go once it has run, which leaves its memory to its result.
        selected.clear()
        with Progress(terminal, len(pending), request.is_verbose) as progress:
            unfinished = _collect(setup, session, cluster, pending, progress)
        if add_findings and not session.stop.cause:
            add_findings(setup, session.run)
        terminal.summary(session.conclude(apis, unfinished))
    return session.exit_status()


def _in_shard(selected: list[Selected], summary: Summary) -> list[Selected]:
    """Keep the cases of the run's shard, and note in the summary what all shards must have selected."""
    if summary.shard is None:
        return selected
    everything = sorted(f"{each.case.id} {each.case.fingerprint()}" for each in selected)
    summary.selection = hashlib.sha256(repr(everything).encode()).hexdigest()[:12]
    return [each for each in selected if is_in_shard(each.case.id, summary.shard)]


def _collect(
    setup: RunSetup, session: Session, cluster: Cluster | None, pending: deque[Selected], progress: Progress
) -> int:
    """Run the cases, and return the number that are left without a result."""
    request, total = setup.request, len(pending)
    prepared = (prepare(pending.popleft(), setup.target) for _ in range(total))
    if cluster:
        events = cluster.run_jobs(setup.run_config(), prepared, session.stop.is_due)
    else:
        events = run_jobs(
            setup.run_config(), prepared, request.workers_for(setup.target), session.stop.is_due
        )
    with contextlib.closing(events):
        for event in events:
            if not isinstance(event, Result):
                session.consume(event)
                if isinstance(event, Started):
                    progress.started(event.case_id)
                elif isinstance(event, Tick):
                    progress.tick()
            elif progress.failed != request.max_failures and session.consume(event):
                progress.finished(event, is_case=not event.id.startswith(PROBE_PREFIX))
                if progress.failed == request.max_failures:
                    session.stop.ask(f"--maxfail {request.max_failures} stopped it")
    return total - progress.done
