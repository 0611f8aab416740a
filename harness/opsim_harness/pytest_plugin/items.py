"""Cases as pytest items, judged by the same workers as in `opsim-test run`."""

import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec
import pytest

from opsim_cases.errors import InputError
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.pytest_plugin.run import ItemResults, run_of
from opsim_harness.selection import relocate, select
from opsim_harness.testing import Cases
from opsim_reports.model import Result


class CaseItem(pytest.Item):
    def __init__(self, *, job: Job | Result, opsim_results: ItemResults, **details: Any) -> None:
        super().__init__(**details)
        self.job, self.opsim_results = job, opsim_results
        self.follower: pytest.Item | None = None  # the next test of this process, where that is known

    def runtest(self) -> None:
        run = run_of(self.config)
        self.opsim_results.results = []
        if isinstance(self.job, Result):
            self.opsim_results.results.append(self.job)
        else:
            run.judge(self.job, self._following(), self.opsim_results)
        for result in self.opsim_results.results:
            run.raise_for_verdict(result)

    def _following(self) -> Iterator[Job]:
        item = self.follower
        while isinstance(item, CaseItem) and item.parent is self.parent:
            yield from [item.job] if isinstance(item.job, Job) else []
            item = item.follower

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def link(items: Sequence[pytest.Item]) -> None:
    """Tell each case which test comes next, unless that one may be skipped."""
    for item, follower in itertools.pairwise(items):
        if (
            isinstance(item, CaseItem)
            and not follower.get_closest_marker("skip")
            and not follower.get_closest_marker("skipif")
        ):
            item.follower = follower


def items_for(
    parent: pytest.Collector, sources: tuple[str, ...], keyword: str | None, prefix: str | None = None
) -> list[CaseItem]:
    run = run_of(parent.config)
    try:
        selected = select(
            msgspec.structs.replace(run.target.settings, sources=sources, keyword=keyword), run.target.suites
        )
    except InputError as error:
        run.announce_refusal(str(error))
        raise (pytest.UsageError if prefix else parent.CollectError)(str(error)) from None
    items = []
    for each in selected:
        job = prepare(each, run.target)
        run.jobs += [job] if isinstance(job, Job) else []
        items.append(
            CaseItem.from_parent(
                parent,
                name=each.case.id,
                nodeid=prefix and prefix + each.case.id,
                job=job,
                opsim_results=ItemResults(tuple(map(os.fsencode, sources)), is_narrowed=keyword is not None),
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
        """Collect the cases, whose files lie beside the test module."""
        settings = msgspec.structs.replace(run_of(self.config).target.settings, sources=self._cases.sources)
        yield from items_for(self, relocate(settings, self.path.parent, Path()).sources, self._cases.keyword)
