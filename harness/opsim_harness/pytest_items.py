"""Cases as pytest items, judged by the same workers as in `opsim-test run`."""

import contextlib
import io
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import click
import msgspec
import pytest

from opsim_cases.errors import InputError
from opsim_cases.record import suites
from opsim_harness.baseline import note_of
from opsim_harness.cli.commands import cli
from opsim_harness.cli.options import request_from, target_from
from opsim_harness.counters import Counters
from opsim_harness.host_coverage import Arcs, merge_arcs
from opsim_harness.jobs import Job, prepare
from opsim_harness.pytest_plugin import FLAGS, VALUED, bench_of
from opsim_harness.regression import is_known_failure
from opsim_harness.schedule import Scheduler
from opsim_harness.selection import relocate, scope, select
from opsim_harness.session import Session
from opsim_harness.testing import Cases, settle
from opsim_reports.model import Result
from opsim_reports.terminal import Terminal
from opsim_reports.text import printable


class _Parcel(msgspec.Struct):
    """What one item sends to the process that writes the reports."""

    sources: tuple[str, ...]
    compares_values: bool
    results: list[Result] = []  # its own comes last, after that of a probe that hung or crashed
    arcs: Arcs = {}


class Bench:
    """The target and the workers of one pytest process."""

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
        self.jobs: list[Job] = []
        self.notes: list[str] = []
        config.pluginmanager.register(self)

    def judge(self, job: Job, parcel: _Parcel) -> None:
        if self._scheduler is None:
            self._scheduler = Scheduler(self._preview.assignment()._replace(log_folder=None), 1)
            self._scheduler.expect(self.jobs)
        try:
            for kind, content in self._scheduler.run([job]):
                if kind == "result":
                    parcel.results.append(content)
                elif kind == "arcs":
                    merge_arcs(parcel.arcs, content)
        except BaseException as stop:
            # pytest-timeout or Ctrl-C: the worker is still busy with this case.
            self.close()
            if isinstance(stop, pytest.fail.Exception):
                parcel.results.append(job.result(self.target.settings, "timeout", "pytest", str(stop)))
            raise

    def close(self) -> list[Counters]:
        if self._scheduler is not None:
            self._counters.append(self._scheduler.close())
        self._scheduler = None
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
        if isinstance(item, CaseItem) and report.when == "call":
            vars(report)["opsim_parcel"] = msgspec.json.encode(item.parcel).decode()
        return report

    def publish(self, encoded: list[str], counters: list[Counters], pytest_session: pytest.Session) -> None:
        parcels = [msgspec.json.decode(each, type=_Parcel) for each in encoded]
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


class CaseItem(pytest.Item):
    def __init__(self, *, job: Job | Result, parcel: _Parcel, **details: Any) -> None:
        super().__init__(**details)
        self._job, self.parcel = job, parcel

    def runtest(self) -> None:
        if isinstance(self._job, Result):
            self.parcel.results.append(self._job)
        else:
            bench_of(self.config).judge(self._job, self.parcel)
        for result in self.parcel.results:
            bench_of(self.config).settle(result)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def items_for(
    parent: pytest.Collector, sources: tuple[str, ...], keyword: str | None, prefix: str | None = None
) -> list[CaseItem]:
    bench = bench_of(parent.config)
    try:
        selected = select(msgspec.structs.replace(bench.target.settings, sources=sources, keyword=keyword))
    except InputError as error:
        raise (pytest.UsageError if prefix else parent.CollectError)(str(error)) from None
    items = []
    for each in selected:
        job = prepare(each, bench.target)
        bench.jobs += [job] if isinstance(job, Job) else []
        items.append(
            CaseItem.from_parent(
                parent,
                name=each.case.id,
                nodeid=prefix and prefix + each.case.id,
                job=job,
                parcel=_Parcel(sources or tuple(suites()), each.case.compares_values),
            )
        )
    return items


class CaseFile(pytest.File):
    def collect(self) -> Iterator[CaseItem]:
        yield from items_for(self, (str(self.path),), None)


class CaseGroup(pytest.Collector):
    def __init__(self, *, cases: Cases, **details: Any) -> None:
        super().__init__(**details)
        self._cases = cases

    def collect(self) -> Iterator[CaseItem]:
        """Its files lie beside the test module."""
        settings = msgspec.structs.replace(bench_of(self.config).target.settings, sources=self._cases.sources)
        yield from items_for(self, relocate(settings, self.path.parent, Path()).sources, self._cases.keyword)
