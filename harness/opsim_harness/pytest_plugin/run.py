"""One pytest process's target and worker, and the gate and reports at the end of its run."""

import contextlib
import itertools
import os
from collections.abc import Generator, Iterable, Iterator

import click
import msgspec
import pytest

from opsim_cases.errors import InputError
from opsim_harness.cli.commands import cli
from opsim_harness.cli.options import request_from, target_from
from opsim_harness.cli.reporting import folder_in
from opsim_harness.counters import Counters
from opsim_harness.judging.jobs import Job
from opsim_harness.measuring.tracing import Arcs, merge_arcs
from opsim_harness.pytest_plugin.options import FLAGS, RUN, VALUED
from opsim_harness.runs import publish
from opsim_harness.runs.baseline import header_of
from opsim_harness.runs.gaps import GapFinder
from opsim_harness.runs.gates import check_skip_limits
from opsim_harness.runs.regression import Expectations
from opsim_harness.runs.session import Session
from opsim_harness.runs.setup import RunSetup
from opsim_harness.selection import named_suites, scope, unread_files
from opsim_harness.testing import Device, raise_for_verdict
from opsim_harness.workers.events import DeviceRetired, Event, GcovCounters, NewArcs
from opsim_harness.workers.schedule import Scheduler
from opsim_reports import text
from opsim_reports.model import Result


class ItemResults(msgspec.Struct, omit_defaults=True):
    """What one test sends to the process that applies the gate."""

    sources: tuple[bytes, ...] | None = None  # of a case, as file names are; empty for every built-in suite
    is_narrowed: bool = False  # by a keyword
    results: list[Result] = []  # its own comes last, after that of a probe that failed
    arcs: Arcs = {}
    warnings: list[str] = []
    checks: list[Result] = []  # of the calls that a test made through the fixture


def run_of(config: pytest.Config) -> "PytestRun":
    if RUN not in config.stash:
        config.stash[RUN] = PytestRun(config)
    run: PytestRun = config.stash[RUN]
    return run


class PytestRun:
    def __init__(self, config: pytest.Config) -> None:
        given = {name: config.getoption(f"--opsim-{name}") for name in f"{VALUED} {FLAGS}".split()}
        self._words = [f"--{name}={value}" for name in VALUED.split() for value in given[name]]
        self._words += [f"--{name}" for name in FLAGS.split() if given[name]]
        self._home = config.invocation_params.dir
        try:
            with (
                contextlib.chdir(self._home),
                cli.commands["run"].make_context("run", list(self._words), click.Context(cli)) as context,
            ):
                self._setup = RunSetup(target_from(context.params), request_from(context.params))
                header = header_of(self._setup.new_summary([], {}))
        except (click.ClickException, InputError) as error:
            cause = error.format_message() if isinstance(error, click.ClickException) else str(error)
            self.announce_refusal(cause)
            pytest.exit(f"opsim: {cause}", 4)
        self.target, baseline = self._setup.target, self._setup.baseline
        self._expectations = Expectations(baseline, header) if baseline else None
        self._counters: list[Counters] = []
        self._scheduler: Scheduler | None = None
        self._events: Iterator[Event] = iter(())
        self._running: dict[str, Job] = {}
        self._finished: dict[Job, Result] = {}
        self._unsent = ItemResults()  # from the fixture
        self.jobs: list[Job] = []
        self.notes: list[str] = []
        config.pluginmanager.register(self)

    def announce_refusal(self, cause: str) -> None:
        with contextlib.chdir(self._home):
            folder = folder_in(cli.commands["run"], list(self._words))
            publish.withdraw_reports(folder)
            publish.announce_refusal(folder, cause)

    def new_device(self) -> Device:
        def keep(event: Event) -> None:
            if isinstance(event, Result):
                self._unsent.checks.append(event)
            elif isinstance(event, DeviceRetired):
                self._unsent.warnings.append(event.message)

        return Device(self.target, repeats=self._setup.request.repeats, on_event=keep)

    def judge(self, job: Job, following: Iterable[Job], item: ItemResults) -> None:
        """Judge one case. The worker goes on with the following ones while pytest deals with this one."""
        if self._scheduler is None:
            self._scheduler = Scheduler(self._setup.run_config()._replace(log_folder=None), 1)
            self._scheduler.expect(self.jobs)
        try:
            if job not in self._finished and self._running.get(job.case.id) is not job:
                self._collect(None, item)
                # Another case's probe could hang in this test's time.
                ahead = itertools.takewhile(self._scheduler.is_cleared, following)
                self._running = {each.case.id: each for each in (job, *ahead)}
                self._events = self._scheduler.run(list(self._running.values()))
            self._collect(job, item)
            item.results.append(self._finished.pop(job))
        except BaseException as stop:
            # pytest-timeout or Ctrl-C: the worker is still busy with this case.
            self.close()
            if isinstance(stop, pytest.fail.Exception):
                item.results.append(job.result(self.target.settings, "timeout", "pytest", str(stop)))
            raise

    def _collect(self, wanted: Job | None, item: ItemResults) -> None:
        while wanted not in self._finished and (event := next(self._events, None)) is not None:
            if isinstance(event, NewArcs):
                merge_arcs(item.arcs, event.arcs)
            elif isinstance(event, DeviceRetired):
                item.warnings.append(event.message)
            elif isinstance(event, Result) and event.id in self._running:
                self._finished[self._running.pop(event.id)] = event
            elif isinstance(event, Result):
                item.results.append(event)

    def close(self) -> list[Counters]:
        if self._scheduler is not None:
            self._counters.append(self._scheduler.close())
        self._scheduler, self._events, self._running = None, iter(()), {}
        return self._counters

    def raise_for_verdict(self, result: Result) -> None:
        if self._expectations and result.is_failing:
            note = self._expectations.note_on_failure(result)
            if note is not None:
                pytest.xfail(f"known failure: {text.printable(note or result.message)}")
        raise_for_verdict(result)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        own = getattr(item, "opsim_results", None) if report.when == "call" else None
        if own is None and self._unsent.checks:
            own, self._unsent = self._unsent, ItemResults()
            for check in own.checks:
                check.id = text.storable(item.nodeid)
        if own is not None:
            vars(report)["opsim_results"] = msgspec.json.encode(own).decode()
        return report

    def conclude(self, encoded: list[str], counters: list[Counters], session: pytest.Session) -> None:
        """Apply the gate. Reports are written if there were cases, and not for the fixture's calls alone."""
        items = list(map(msgspec.json.Decoder(ItemResults).decode, encoded))
        checks = [check for item in items for check in item.checks]
        problems = self._gaps_in(checks) if checks and not _was_cut_short(session) else []
        if any(item.sources is not None for item in items):
            try:
                with contextlib.chdir(self._home):
                    problems = self._publish(items, counters, session, problems)
            except (InputError, OSError) as error:
                problems.append(str(error))
        else:
            self.notes += [f"opsim: {warning}" for item in items for warning in item.warnings]
        results = [*checks, *(result for item in items for result in item.results)]
        if inconclusive := [result.id for result in results if result.is_inconclusive]:
            counted = text.count(len(inconclusive), "call")
            self.notes.append(
                f"opsim: {counted} passed inconclusively, such as {inconclusive[0]}: {text.TOO_WIDE}."
            )
        self.notes += [
            f"opsim gate failed: {problem.replace('--max-', '--opsim-max-')}" for problem in problems
        ]
        self.notes = list(map(text.printable, self.notes))
        if problems and not session.exitstatus:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def _gaps_in(self, checks: list[Result]) -> list[str]:
        """The fixture's calls have no lasting ids, so a baseline accepts gaps of the same kind."""
        rows = self._setup.baseline.rows.values() if self._setup.baseline else ()
        known = {(row.api, row.dtype, row.reason) for row in rows if row.verdict == "skip"}
        limits = {reason: limit for reason, limit in self._setup.request.gates.max_skips.items() if reason}
        finder = GapFinder(
            checks,
            limits,
            is_in_baseline=lambda row: (row.api, row.dtype, row.reason) in known,
            is_limit_chosen=self.target.settings.is_max_elements_chosen,
        )
        gate = finder.check_whole({}) + check_skip_limits(limits, checks)
        return [check.text for check in gate if not check.passed]

    def _publish(
        self, items: list[ItemResults], counters: list[Counters], session: pytest.Session, problems: list[str]
    ) -> list[str]:
        """Write the reports, and return what fails the gate."""
        cases = [item for item in items if item.sources is not None]
        named = list(dict.fromkeys(os.fsdecode(source) for item in cases for source in item.sources or ()))
        unnamed = self.target.suites.names() if any(not item.sources for item in cases) else ()
        sources = tuple(dict.fromkeys([*unnamed, *named]))
        settings = self.target.settings = msgspec.structs.replace(self.target.settings, sources=sources)
        summary = self._setup.new_summary(scope(settings), named_suites(named))
        is_filtered = bool(
            session.config.option.keyword or session.config.option.markexpr or session.config.option.deselect
        )
        summary.is_narrowed = is_filtered or any(item.is_narrowed for item in cases)
        summary.warnings += [*unread_files(named), *(warning for item in items for warning in item.warnings)]
        results = {result.id: result for item in cases for result in item.results}
        with Session(self._setup, summary) as run:
            events: list[Event] = [NewArcs(item.arcs) for item in cases]
            events += [*map(GcovCounters, counters), *results.values()]
            for event in events:
                run.consume(event)
            left = 0
            if _was_cut_short(session):
                run.stop.ask("pytest stopped it")
                left = max(session.testscollected - len(cases), 1)
            digest = run.conclude({each.api for each in results.values()}, left, problems)
        self.notes += [f"opsim: {warning}" for warning in digest.warnings]
        self.notes.append(f"opsim reports: {self._setup.request.out}/index.html")
        return [check.text for check in summary.gate if not check.passed]


def _was_cut_short(session: pytest.Session) -> bool:
    return bool(session.shouldfail or session.shouldstop or session.exitstatus == pytest.ExitCode.INTERRUPTED)
