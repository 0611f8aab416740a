"""Recording the arcs that the simulator's host files take, with coverage.py."""

import re
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import coverage

import opsim.host
from opsim.nn.entry_points import ENTRY_POINTS
from opsim.nn.registry import HOST_FUNCTIONS
from opsim_reports.text import storable

Arcs = dict[str, set[tuple[int, int]]]  # by portable file name
HOST = Path(opsim.host.__file__).resolve().parent
ROOT = HOST.parent.parent


def plugin_functions(apis: Iterable[str]) -> dict[Path, set[str]]:
    """Name the host functions that lie outside the simulator, by file."""
    found: dict[Path, set[str]] = {}
    for function in filter(None, (_host_function(api) for api in apis)):
        code = function.__code__
        if not code.co_filename.startswith(str(Path(opsim.host.__file__).parent)):
            found.setdefault(Path(code.co_filename).resolve(), set()).add(code.co_name)
    return found


def _host_function(api: str) -> Callable[..., None] | None:
    return ENTRY_POINTS[api].host_function.function if api in ENTRY_POINTS else None


def new_coverage() -> coverage.Coverage:
    # A bracket in a path would be read as a pattern.
    include = [
        re.sub(r"[][]", "?", str(path)) for path in (HOST / "*", *plugin_functions(HOST_FUNCTIONS.overridden))
    ]
    measure = coverage.Coverage(data_file=None, config_file=False, branch=True, include=include)
    # Only a trace function can be switched off between host calls, and no pragma may hide a line.
    measure.set_option("run:core", "ctrace")
    for option in ("report:exclude_lines", "report:partial_branches"):
        measure.set_option(option, [])
    measure.set_option("run:disable_warnings", ["no-data-collected", "no-ctracer", "already-imported"])
    return measure


class Recorder:
    """Traces only while host code runs, and passes new arcs on at once, so that a crash loses none."""

    def __init__(self, send: Callable[[Arcs], object]) -> None:
        self._send = send
        self._coverage = new_coverage()
        self._coverage.start()
        self._tracer: Any = sys.gettrace()
        sys.settrace(None)
        threading.settrace(None)
        self._seen: dict[str, set[object]] = {}
        self._count = 0
        self._lock = threading.Lock()

    def run(self, host_code: Callable[[], Any]) -> Any:
        with self._lock:
            try:
                return self._trace(host_code)
            finally:
                self._send_news()

    def footprint(self, host_code: Callable[[], Any]) -> tuple[Any, frozenset[object]]:
        """Its answer, and a token for each arc that this code takes. Nothing is recorded."""
        for arcs in self._tracer.data.values():
            arcs.clear()
        answer = self._trace(host_code)
        return answer, frozenset((path, arc) for path, arcs in self._tracer.data.items() for arc in arcs)

    def _trace(self, host_code: Callable[[], Any]) -> Any:
        sys.settrace(self._tracer)
        try:
            return host_code()
        finally:
            sys.settrace(None)

    def _send_news(self) -> None:
        traced = self._tracer.data
        count = sum(map(len, traced.values()))
        if count == self._count:
            return
        self._count = count
        grown = [path for path, arcs in traced.items() if not arcs <= self._seen.setdefault(path, set())]
        if grown:
            for path in grown:
                self._seen[path] |= traced[path]
            data = self._coverage.get_data()  # this empties the tracer's sets
            self._count = 0
            self._send({_portable_name(path): set(data.arcs(path) or ()) for path in grown})


def merge_arcs(known: Arcs, more: Arcs) -> None:
    for path, arcs in more.items():
        known.setdefault(path, set()).update(arcs)


def _portable_name(file: str) -> str:
    """Name a host file in a way that means the same on another machine."""
    path = Path(file)
    return path.relative_to(ROOT).as_posix() if path.is_relative_to(HOST) else storable(path.name)
