"""`opsim-test fuzz`: Hypothesis draws the calls, and the usual workers judge them."""

import contextlib
import gc
import hashlib
import itertools
import time
from collections.abc import Iterator

import hypothesis
import msgspec

from opsim_cases.errors import InputError, suggest
from opsim_cases.model import Case
from opsim_cases.record import records, suites
from opsim_cases.strategies import calls
from opsim_cases.writer import case_line
from opsim_harness.backends.protocol import Target
from opsim_harness.commands.shrinking import shrink
from opsim_harness.judging.jobs import prepare
from opsim_harness.runs.request import Request
from opsim_harness.runs.session import Session
from opsim_harness.selection import Selected
from opsim_harness.workers.schedule import Scheduler
from opsim_reports.model import Result, Settings
from opsim_reports.terminal import Terminal

_SOURCE = "fuzz"
_BATCH, _MOST_SHRUNK, _FAILURES_THAT_END_IT = 400, 5, 20


def fuzz(target: Target, request: Request, count: int | None, seconds: float | None) -> int:
    settings, began = target.settings, time.monotonic()
    apis = _entry_points(settings)
    session = Session(target, request, Terminal(), [_SOURCE])
    failures: list[tuple[Case, Result]] = []
    most_failures = request.max_failures or _FAILURES_THAT_END_IT

    def is_over() -> bool:
        is_late = seconds is not None and time.monotonic() - began > seconds
        return session.should_stop() or is_late or len(failures) >= most_failures

    scheduler = Scheduler(session.assignment(), request.workers_for(target), is_over)
    with session, contextlib.closing(scheduler):
        session.terminal.heading(settings)
        drawn, shown_at = _draw(apis, settings), began
        remaining = itertools.islice(drawn, count)
        while not is_over() and (batch := {case.id: case for case in itertools.islice(remaining, _BATCH)}):
            session.run.summary.value_cases += sum(case.compares_values for case in batch.values())
            prepared = [prepare(Selected(case, _SOURCE), target) for case in batch.values()]
            for kind, content in scheduler.run_all(prepared):
                if kind == "arcs":
                    session.add_arcs(content)
                elif kind == "result":
                    session.add(content)
                    failures += (
                        [(batch[content.id], content)] if content.is_failing and content.id in batch else []
                    )
            if time.monotonic() - shown_at > 10:
                shown_at = time.monotonic()
                session.terminal.say(f"{len(session.run.results):,} calls, {len(failures):,} failed")
        scheduler.close()
        notes = _save(session, failures)
        session.run.summary.selected = len(session.run.results)
        session.conclude(apis, unfinished=0)
        session.terminal.say("\n".join(notes))
    return session.exit_status


def _entry_points(settings: Settings) -> list[str]:
    known = {api: [api] for api in records()} | {
        name: [api for record in found for api in record.apis] for name, found in suites().items()
    }
    for name in settings.sources:
        if name not in known:
            raise InputError(
                f"{name} is no suite or entry point; {suggest(name, known, 'see `opsim-test list`')}"
            )
    return [api for name in settings.sources or suites() for api in known[name]]


def _draw(apis: list[str], settings: Settings) -> Iterator[Case]:
    """Each call once. Hypothesis only generates here: it could not outlive a hang or a crash."""
    seen: set[str] = set()
    for round_ in itertools.count():
        found: dict[str, Case] = {}

        @hypothesis.seed(f"{settings.seed}/{round_}")
        @hypothesis.settings(
            max_examples=_BATCH,
            database=None,
            deadline=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        @hypothesis.given(calls(apis, settings.soc))
        def collect(case: Case) -> None:
            found[case.id] = case  # noqa: B023 (called within this round)

        collect()
        gc.collect()  # Hypothesis leaves its whole search tree behind in cycles
        new = [case for name, case in found.items() if name not in seen]
        if not new:
            return
        seen.update(found)
        yield from new


def _save(session: Session, failures: list[tuple[Case, Result]]) -> list[str]:
    """Every failure as it was found, which is what `replay` reads; and one of each kind, shrunk."""
    if not failures:
        return []
    settings, summary = session.settings, session.run.summary
    lines = b"".join(
        case_line(case.but(seed=settings.seed, soc=case.soc or settings.soc)) for case, _ in failures
    )
    name = f"found/{hashlib.sha256(lines).hexdigest()[:8]}.jsonl"
    notes = [f"The failing calls are in {session.save(name, lines)}"]
    summary.settings = msgspec.structs.replace(summary.settings, sources=(name,))
    kinds = {(case.api, result.verdict, result.reason): (case, result) for case, result in reversed(failures)}
    for case, result in list(kinds.values())[:_MOST_SHRUNK]:
        if not session.should_stop():
            smallest = shrink(case, result, session.target)
            session.save(smallest.file_name, smallest.line)
            notes.append(smallest.describe(session.request.out))
    return notes
