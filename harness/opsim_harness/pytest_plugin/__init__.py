"""pytest's hooks. Any project with opsim installed loads these, so the rest is imported only on use."""

from __future__ import annotations

import contextlib
import re
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

from opsim_harness.pytest_plugin.options import FLAGS, RUN, VALUED

if TYPE_CHECKING:
    from opsim_harness.testing import Device

_PACKAGES = ("opsim", "opsim_cases", "opsim_harness", "opsim_oracles", "opsim_reports")
_FOUND_NAME = re.compile(r"opsim_.*\.(toml|jsonl|csv|xlsx)")
_CASE_TEXT = re.compile(
    rb'\[\[ *case *]]|"api" *:|"aclnn_name"|(?i:tensor_view_shapes|input_shapes)|xl/workbook'
)


class _PlainImporter:
    """pytest would rewrite the asserts in all of a plugin's distribution, which takes a second."""

    @staticmethod
    def find_spec(name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, path) if name.partition(".")[0] in _PACKAGES else None


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    sys.meta_path.insert(0, importer := _PlainImporter())
    early_config.add_cleanup(lambda: sys.meta_path.remove(importer))


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("opsim", "opsim (each option is that of `opsim-test run`)")
    group.addoption(
        "--opsim-suite", action="append", default=[], metavar="SUITE|FILE", help="Also run these cases."
    )
    for name in VALUED.split():
        group.addoption(f"--opsim-{name}", action="append", default=[], metavar="VALUE")
    for name in FLAGS.split():
        group.addoption(f"--opsim-{name}", action="store_true")


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    """A case file that is named on the command line, or one called opsim_*."""
    is_named = file_path.suffix in (
        ".toml",
        ".jsonl",
        ".json",
        ".csv",
        ".xlsx",
    ) and parent.session.isinitpath(file_path)
    if not (
        _FOUND_NAME.fullmatch(file_path.name) or (is_named and _CASE_TEXT.search(file_path.read_bytes()))
    ):
        return None
    from opsim_harness.pytest_plugin.items import CaseFile

    return CaseFile.from_parent(parent, path=file_path)


def pytest_pycollect_makeitem(collector: pytest.Collector, name: str, obj: object) -> pytest.Collector | None:
    if (
        type(obj).__module__ != "opsim_harness.testing"
        or type(obj).__name__ != "Cases"
        or not name.startswith("test")
    ):
        return None
    from opsim_harness.pytest_plugin.items import CaseGroup

    return CaseGroup.from_parent(collector, name=name, cases=obj)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(session: pytest.Session, items: list[pytest.Item]) -> None:
    sources = session.config.getoption("opsim_suite")
    # With no test and no suite, --opsim-source runs every entry point of the folder.
    if sources or (session.config.getoption("opsim_source") and not items):
        from opsim_harness.pytest_plugin.items import items_for

        items += items_for(session, tuple(sources), None, prefix="opsim::")


def pytest_collection_finish(session: pytest.Session) -> None:
    # xdist hands its workers their tests as they go.
    if RUN in session.config.stash and not hasattr(session.config, "workerinput"):
        from opsim_harness.pytest_plugin.items import link

        link(session.items)


class _Collector:
    """Gathers results in the controlling process, whichever xdist worker they come from."""

    def __init__(self, config: pytest.Config) -> None:
        self._config, self._items, self._counters = config, list[str](), list[dict[str, bytes]]()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if encoded := getattr(report, "opsim_results", None):
            self._items.append(encoded)

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        self._counters += getattr(node, "workeroutput", {}).get("opsim_counters", [])

    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        if RUN in self._config.stash:
            self._counters += self._config.stash[RUN].close()
        if hasattr(self._config, "workeroutput"):
            self._config.workeroutput["opsim_counters"] = self._counters
        elif self._items:
            from opsim_harness.pytest_plugin.run import run_of

            run_of(self._config).conclude(self._items, self._counters, session)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        for line in self._config.stash[RUN].notes if RUN in self._config.stash else ():
            terminalreporter.write_line(line)


def pytest_configure(config: pytest.Config) -> None:
    config.pluginmanager.register(_Collector(config))


@pytest.fixture(scope="session")
def opsim_device(request: pytest.FixtureRequest) -> Iterator[Device]:
    """Give the back end that the --opsim- options name."""
    from opsim_harness.pytest_plugin.run import run_of

    with contextlib.closing(run_of(request.config).new_device()) as device:
        yield device
