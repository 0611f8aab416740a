"""`opsim-test selfcheck`: which faults of the catalogue the cases catch, under each tolerance table."""

import contextlib
from collections import defaultdict
from collections.abc import Generator, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import msgspec
import numpy as np

from opsim.faults.catalogue import KINDS
from opsim.faults.injection import Fault, parse_fault
from opsim.nn.plan import Step
from opsim_cases.errors import InputError
from opsim_harness.backends.guardian import die_with_parent
from opsim_harness.backends.isolation import CONTEXT, end_thread_pools
from opsim_harness.backends.simulator import SimulatorTarget
from opsim_harness.judging.compare import Depth
from opsim_harness.judging.evidence import compare_under_each
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import Trial
from opsim_harness.judging.tolerance import Table, load_table
from opsim_harness.selection import select
from opsim_harness.workers.events import Event, Inspected
from opsim_harness.workers.schedule import run_jobs
from opsim_harness.workers.worker import Inspector, RunConfig
from opsim_reports.model import Result, Settings

_PEERS = ("report", "torch", "mere-mare", "mixed")
_HANG_SECONDS = 0.2


class Score(NamedTuple):
    fault: str
    is_correct: bool
    cases: int  # that reach its kernel
    failing: dict[str, tuple[str, str]]  # by table: the first case that fails, and the reason

    def is_right(self, table: str) -> bool:
        return (table in self.failing) != self.is_correct


class Selfcheck:
    def __init__(self, settings: Settings, workers: int) -> None:
        self.faults = settings.faults or [
            f"{name}:{kind.trial}" for name, kind in KINDS.items() if kind.trial
        ]
        SimulatorTarget(settings)
        self._settings = msgspec.structs.replace(settings, faults=(), timeout=_HANG_SECONDS)
        self._workers = workers
        own = load_table(settings.tolerance, settings.tolerance_text)
        self._tables = [own, *(load_table(name) for name in _PEERS if name != own.name)]
        self.tables = [table.name for table in self._tables]
        target = SimulatorTarget(self._settings)
        prepared = (prepare(each, target) for each in select(settings))
        self._jobs = {job.case.id: job for job in prepared if isinstance(job, Job)}
        self._reach: defaultdict[str, set[str]] = defaultdict(set)
        self.false_alarms: dict[str, set[str]] = {name: set() for name in self.tables}

    def scores(self) -> Iterator[Score]:
        """After a clean run, which shows the cases that reach each fault and those that fail without one."""
        faults = {text: parse_fault(text) for text in self.faults}
        for event in self._run((), list(self._jobs.values()), partial(self._survey, faults), self._workers):
            if isinstance(event, Inspected):
                name, failing, reached = event.answer
                for table in failing:
                    self.false_alarms[table].add(name)
                for text in reached:
                    self._reach[text].add(name)
        if wrong := sorted(self.false_alarms.get("default", ())):
            raise InputError(f"{len(wrong):,} case(s) fail with no fault injected, such as {wrong[0]}")
        end_thread_pools()
        with ProcessPoolExecutor(self._workers, CONTEXT, initializer=_adopt, initargs=(self,)) as pool:
            yield from pool.map(_score, self.faults)

    def score(self, text: str) -> Score:
        """A fault counts as caught only by a case that passes without it."""
        is_correct = parse_fault(text).kind.is_correct
        jobs = [job for name, job in self._jobs.items() if name in self._reach[text]]
        failing: dict[str, tuple[str, str]] = {}
        undecided = list(self._tables)

        def judge(job: Job, trial: Trial) -> dict[str, tuple[str, str]]:
            tables = [
                each for each in undecided if is_correct or job.case.id not in self.false_alarms[each.name]
            ]
            found = self._failing(job, trial, tables)
            undecided[:] = [table for table in undecided if table.name not in found]
            return {name: (job.case.id, reason) for name, reason in found.items()}

        with contextlib.closing(self._run((text,), jobs, judge, 1)) as events:
            for event in events:
                if isinstance(event, Inspected):
                    failing = event.answer | failing
                elif isinstance(event, Result) and event.verdict in ("timeout", "crash"):
                    failing = dict.fromkeys(self.tables, (event.id, event.verdict)) | failing
                if len(failing) == len(self.tables):
                    break
        return Score(text, is_correct, len(jobs), failing)

    def _survey(self, faults: dict[str, Fault], job: Job, trial: Trial) -> tuple[str, list[str], list[str]]:
        steps = [step for step in trial.outcome.steps if isinstance(step, Step)]
        names = {None, *(step.kernel.name for step in steps)}
        reached = [
            text
            for text, fault in faults.items()
            if (
                fault.strikes_host(job.case.api)
                if fault.kind.stage == "host"
                else fault.kernel in names and any(map(fault.strikes, steps))
            )
        ]
        return job.case.id, list(self._failing(job, trial, self._tables)), reached

    def _failing(self, job: Job, trial: Trial, tables: Sequence[Table]) -> dict[str, str]:
        """Give the reason, by the name of each table under which the trial fails."""
        result = trial.result
        reason = result.reason if result.verdict == "fail" and result.reason else result.verdict
        if trial.comparison is None or reason not in ("pass", "accuracy", "unwritten"):
            return {table.name: reason for table in tables if result.is_failing}
        comparisons = {self._tables[0]: trial.comparison}
        if peers := [table for table in tables if table not in comparisons]:
            with np.errstate(all="ignore"):
                found = compare_under_each(job, trial.operands, trial.outcome.outputs, peers, Depth.VERDICT)
            comparisons.update(zip(peers, found))
        reason = reason if result.is_failing else "accuracy"
        return {table.name: reason for table in tables if not comparisons[table].passed}

    def _run(
        self, faults: tuple[str, ...], jobs: list[Job], inspect: Inspector, workers: int
    ) -> Generator[Event, None, None]:
        target = SimulatorTarget(msgspec.structs.replace(self._settings, faults=faults))
        return run_jobs(RunConfig(target, inspect=inspect), jobs, workers)


_adopted: list[Selfcheck] = []  # in a forked process, which inherits it instead of unpickling it


def _adopt(check: Selfcheck) -> None:
    die_with_parent()
    _adopted.append(check)


def _score(text: str) -> Score:
    return _adopted[0].score(text)


def score_tables(check: Selfcheck, scores: Sequence[Score]) -> list[tuple[list[str], list[list[str]]]]:
    """Make a table of each fault, and one of the totals."""
    words = {
        (False, True): "caught",
        (False, False): "MISSED",
        (True, True): "passes",
        (True, False): "FAILS",
    }
    rows = []
    for score in scores:
        case, reason = score.failing.get(check.tables[0], ("" if score.cases else "no case reaches it", ""))
        cells = [
            words[score.is_correct, score.is_right(name)] if score.cases else "-" for name in check.tables
        ]
        rows.append([score.fault, *cells, reason, case])
    faults, variants = (
        [each for each in scores if each.is_correct == side and each.cases] for side in (False, True)
    )
    totals = [
        [title, *(f"{sum(each.is_right(name) for each in group)} of {len(group)}" for name in check.tables)]
        for title, group in (("Faults caught", faults), ("Correct variants passed", variants))
    ]
    totals.append(
        ["Cases that fail with no fault", *(f"{len(names):,}" for names in check.false_alarms.values())]
    )
    return [(["Fault", *check.tables, "Reason", "Case"], rows), (["Tolerance", *check.tables], totals)]
