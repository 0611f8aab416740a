"""One pytest process's target and worker, and the reports at the end of its run."""

import contextlib
import io
import itertools
from collections.abc import Generator, Iterable, Iterator

import click
import msgspec
import pytest

from opsim_cases.errors import InputError
from opsim_harness.cli.commands import cli
from opsim_harness.cli.options import request_from, target_from
from opsim_harness.judging.jobs import Job
from opsim_harness.measuring.counters import Counters
from opsim_harness.measuring.tracing import Arcs, merge_arcs
from opsim_harness.pytest_plugin import FLAGS, VALUED
from opsim_harness.runs.baseline import note_of
from opsim_harness.runs.regression import is_known_failure
from opsim_harness.runs.session import Session
from opsim_harness.selection import scope
from opsim_harness.testing import settle
from opsim_harness.workers.pool import Event
from opsim_harness.workers.schedule import Scheduler
from opsim_reports.model import Result
from opsim_reports.terminal import Terminal
from opsim_reports.text import printable


class Parcel(msgspec.Struct):
    """What one item sends to the process that writes the reports."""

    sources: tuple[str, ...]
    compares_values: bool
    results: list[Result] = []  # its own comes last, after that of a probe that hung or crashed
    arcs: Arcs = {}


class Bench:
    def __init__(self, config: pytest.Config) -> None:
        given = {name: config.getoption(f"--opsim-{name}") for name in f"{VALUED} {FLAGS}".split()}
        words = [f"--{name}={value}" for name in VALUED.split() for value in given[name]]
        words += [f"--{name}" for name in FLAGS.split() if given[name]]
        try:
            with (
                contextlib.chdir(config.invocation_params.dir),
                cli.commands["run"].make_context("run", words, click.Context(cli)) as context,
            ):
                self.target, self._request = target_from(context.params), request_from(context.params)
                # What would be refused once the tests have run is refused now.
                self._preview = Session(self.target, self._request, Terminal(), [])
        except (click.ClickException, InputError) as error:
            pytest.exit(
                f"opsim: {error.format_message() if isinstance(error, click.ClickException) else error}", 4
            )
        self._home = config.invocation_params.dir
        self._counters: list[Counters] = []
        self._scheduler: Scheduler | None = None
        self._events: Iterator[Event] = iter(())
        self._running: dict[str, Job] = {}
        self._finished: dict[Job, Result] = {}
        self.jobs: list[Job] = []
        self.notes: list[str] = []
        config.pluginmanager.register(self)

    def judge(self, job: Job, following: Iterable[Job], parcel: Parcel) -> None:
        """The worker goes on with the following cases while pytest deals with this one."""
        if self._scheduler is None:
            self._scheduler = Scheduler(self._preview.assignment()._replace(log_folder=None), 1)
            self._scheduler.expect(self.jobs)
        try:
            if job not in self._finished and self._running.get(job.case.id) is not job:
                self._collect(None, parcel)
                # Another case's probe could hang in this test's time.
                ahead = itertools.takewhile(self._scheduler.is_cleared, following)
                self._running = {each.case.id: each for each in (job, *ahead)}
                self._events = self._scheduler.run(list(self._running.values()))
            self._collect(job, parcel)
            parcel.results.append(self._finished.pop(job))
        except BaseException as stop:
            # pytest-timeout or Ctrl-C: the worker is still busy with this case.
            self.close()
            if isinstance(stop, pytest.fail.Exception):
                parcel.results.append(job.result(self.target.settings, "timeout", "pytest", str(stop)))
            raise

    def _collect(self, wanted: Job | None, parcel: Parcel) -> None:
        while wanted not in self._finished and (event := next(self._events, None)):
            kind, content = event
            if kind == "arcs":
                merge_arcs(parcel.arcs, content)
            elif kind == "result" and content.id in self._running:
                self._finished[self._running.pop(content.id)] = content
            elif kind == "result":
                parcel.results.append(content)

    def close(self) -> list[Counters]:
        if self._scheduler is not None:
            self._counters.append(self._scheduler.close())
        self._scheduler, self._events, self._running = None, iter(()), {}
        return self._counters

    def settle(self, result: Result) -> None:
        baseline, summary = self._preview.baseline, self._preview.run.summary
        if baseline and result.is_failing and is_known_failure(baseline, summary, result):
            pytest.xfail(f"known failure: {printable(note_of(baseline.rows[result.id]) or result.message)}")
        settle(result)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        if report.when == "call" and isinstance(parcel := getattr(item, "parcel", None), Parcel):
            vars(report)["opsim_parcel"] = msgspec.json.encode(parcel).decode()
        return report

    def publish(self, encoded: list[str], counters: list[Counters], pytest_session: pytest.Session) -> None:
        parcels = list(map(msgspec.json.Decoder(Parcel).decode, encoded))
        sources = tuple(dict.fromkeys(source for parcel in parcels for source in parcel.sources))
        settings = self.target.settings = msgspec.structs.replace(self.target.settings, sources=sources)
        results = {result.id: result for parcel in parcels for result in parcel.results}
        terminal = Terminal()
        terminal.console.file = io.StringIO()
        try:
            with (
                contextlib.chdir(self._home),
                Session(self.target, self._request, terminal, scope(settings)) as session,
            ):
                for result in results.values():
                    session.add(result)
                for parcel in parcels:
                    session.add_arcs(parcel.arcs)
                for some in counters:
                    session.add_counters(some)
                session.run.summary.selected = len(results)
                is_cut = (
                    pytest_session.shouldfail or pytest_session.shouldstop or pytest_session.exitstatus == 2
                )
                session.stopped_by = "pytest stopped it" if is_cut else None
                left = max(pytest_session.testscollected - len(parcels), 1) if is_cut else 0
                session.run.summary.value_cases = sum(each.compares_values for each in parcels)
                session.conclude({each.api for each in results.values()}, left)
            problems = [check.text for check in session.run.summary.gate if not check.passed]
            self.notes = [f"opsim reports: {self._request.out}/index.html"]
        except (InputError, OSError) as error:
            problems = [str(error)]
        self.notes += [f"opsim gate failed: {problem}" for problem in problems]
        if problems and not pytest_session.exitstatus:
            pytest_session.exitstatus = pytest.ExitCode.TESTS_FAILED
