"""`opsim-test fuzz`: Hypothesis draws the calls, and the usual workers judge them."""

import contextlib
import gc
import hashlib
import itertools
from collections.abc import Iterator
from pathlib import Path

import hypothesis
import msgspec

from opsim.registry import SIGNATURES, suites
from opsim_cases.errors import InputError, suggest
from opsim_cases.model import Case
from opsim_cases.op import OPS
from opsim_cases.strategies import calls
from opsim_cases.writer import case_line
from opsim_harness.backends.protocol import Target
from opsim_harness.commands.shrinking import shrink
from opsim_harness.judging.jobs import prepare
from opsim_harness.runs.request import Request
from opsim_harness.runs.session import Session
from opsim_harness.runs.setup import RunSetup
from opsim_harness.selection import Selected, named_suites
from opsim_harness.workers.events import GcovCounters
from opsim_harness.workers.schedule import Scheduler
from opsim_reports.model import Result, Settings
from opsim_reports.terminal import Terminal

_SOURCE = "fuzz"
_BATCH, _MOST_SHRUNK, _FAILURES_THAT_END_IT = 400, 5, 20


def fuzz(target: Target, request: Request, count: int | None, seconds: float | None) -> int:
    settings, setup, terminal = target.settings, RunSetup(target, request), Terminal()
    named = _named_entry_points(settings)
    apis = list(dict.fromkeys(api for each in named.values() for api in each))
    apis = apis or list(target.meant_to_offer if target.is_built_from_source else OPS)
    target.check_selection(set(apis))
    session = Session(setup, setup.new_summary([_SOURCE], named))
    failures: list[tuple[Case, Result]] = []
    most_failures = request.max_failures or _FAILURES_THAT_END_IT
    is_first_batch = True

    def is_over() -> bool:
        # On a loaded machine, drawing the first batch may take all the time that was given.
        is_late = seconds is not None and session.stop.seconds > seconds and not is_first_batch
        return session.stop.is_due() or is_late or len(failures) >= most_failures

    scheduler = Scheduler(setup.run_config(), request.workers_for(target), is_over)
    with session, contextlib.closing(scheduler):
        terminal.heading(settings)
        remaining, shown_at = itertools.islice(_draw(apis, settings), count), 0.0
        while not is_over() and (batch := {case.id: case for case in itertools.islice(remaining, _BATCH)}):
            for event in scheduler.run_all(
                [prepare(Selected(case, _SOURCE), target) for case in batch.values()]
            ):
                session.consume(event)
                if isinstance(event, Result) and event.is_failing and event.id in batch:
                    failures.append((batch[event.id], event))
            is_first_batch = False
            if session.stop.seconds - shown_at > 10:
                shown_at = session.stop.seconds
                terminal.say(f"{len(session.run.results):,} calls, {len(failures):,} failed")
        session.consume(GcovCounters(scheduler.close()))
        notes = _save(target, session, failures)
        terminal.summary(session.conclude(apis))
        terminal.say("\n".join(notes))
    return session.exit_status()


def _named_entry_points(settings: Settings) -> dict[str, list[str]]:
    known = [*SIGNATURES, *suites()]
    for name in settings.sources:
        if name not in known:
            raise InputError(
                f"{name} is no suite or entry point; {suggest(name, known, 'see `opsim-test list`')}"
            )
    return named_suites(settings.sources) | {name: [name] for name in settings.sources if name in OPS}


def _draw(apis: list[str], settings: Settings) -> Iterator[Case]:
    """Yield each call once. Hypothesis only generates here: it could not outlive a hang or a crash."""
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


def _save(target: Target, session: Session, failures: list[tuple[Case, Result]]) -> list[str]:
    """Every failure as it was found, which is what `replay` reads; and one of each kind, shrunk."""
    if not failures:
        return []
    settings, summary = target.settings, session.run.summary
    lines = b"".join(
        case_line(case.but(seed=settings.seed, soc=case.soc or settings.soc)) for case, _ in failures
    )
    name = f"found/{hashlib.sha256(lines).hexdigest()[:8]}.jsonl"
    notes = [f"The failing calls are in {session.store.save(name, lines)}"]
    summary.settings = msgspec.structs.replace(summary.settings, sources=(name,))
    kinds = {(case.api, result.verdict, result.reason): (case, result) for case, result in reversed(failures)}
    for case, result in list(kinds.values())[:_MOST_SHRUNK]:
        if not session.stop.is_due():
            smallest = shrink(case, result, target)
            session.store.save(smallest.file_name, smallest.line)
            notes.append(smallest.describe(Path(session.run.folder)))
    return notes
