"""Line and branch coverage of the simulator's host files, from the arcs that were traced."""

import ast
import importlib.util
import os
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from opsim.nn.entry_points import ENTRY_POINTS
from opsim_harness.measuring.tracing import HOST, ROOT, Arcs, new_coverage, plugin_functions
from opsim_reports.model import SourceCoverage
from opsim_reports.text import storable


class _HostFile(NamedTuple):
    name: str
    text: str
    lines: set[int]  # those that count


def analyse(arcs: Arcs, apis: Collection[str]) -> list[SourceCoverage]:
    """Measure the host files behind `apis`. As with gcov, only lines inside functions count."""
    files = []
    plugins = plugin_functions(apis)
    trees = _host_files(apis) | {path: ast.parse(path.read_bytes()) for path in plugins}
    for path, tree in sorted(trees.items()):
        functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
        bodies = [
            node.body for node in (_called_from(plugins[path], functions) if path in plugins else functions)
        ]
        inside = {line for body in bodies for line in range(body[0].lineno, (body[-1].end_lineno or 0) + 1)}
        if inside:
            name = os.path.relpath(path, None if path in plugins else ROOT)
            files.append(_HostFile(name, importlib.util.decode_source(path.read_bytes()), inside))
    return _measure(arcs, files)


def analyse_again(arcs: Arcs, stored: Iterable[SourceCoverage]) -> list[SourceCoverage]:
    """Measure the files that several runs stored, with the arcs of them all."""
    files: dict[str, _HostFile] = {}
    for source in stored:
        files.setdefault(source.path, _HostFile(source.path, source.text, set())).lines.update(source.lines)
    return _measure(arcs, files.values())


def _measure(arcs: Arcs, files: Iterable[_HostFile]) -> list[SourceCoverage]:
    measure, sources = new_coverage(), []
    with tempfile.TemporaryDirectory() as scratch:
        for number, file in enumerate(sorted(files)):
            copy = os.path.realpath(f"{scratch}/{number}.py")
            Path(copy).write_text(file.text, "utf-8")
            own_arcs = arcs.get(file.name) or arcs.get(storable(Path(file.name).name), set())
            measure.get_data().add_arcs({copy: own_arcs})
            _, statements, _, missing, _ = measure.analysis2(copy)
            lines = {line: line not in missing for line in statements if line in file.lines}
            ways = measure.branch_stats(copy)
            branches = {line: (taken, total) for line, (total, taken) in ways.items() if line in file.lines}
            sources.append(SourceCoverage(file.name, file.text, lines, branches))
    measure.get_data().close(force=True)
    return sources


def _called_from(names: set[str], functions: list[ast.FunctionDef]) -> list[ast.FunctionDef]:
    """A plugin's file also holds its formula and its kernel, which are not host code."""
    reached = [function for function in functions if function.name in names]
    calls = (node.func for function in reached for node in ast.walk(function) if isinstance(node, ast.Call))
    more = names | {call.id for call in calls if isinstance(call, ast.Name)}
    return reached if more == names else _called_from(more, functions)


def _host_files(apis: Iterable[str]) -> dict[Path, ast.Module]:
    """Find the files that implement the entry points, and the host files that those import."""
    pending = {ENTRY_POINTS[api].host_function.function.__module__ for api in apis if api in ENTRY_POINTS}
    trees: dict[Path, ast.Module] = {}
    while pending:
        path = ROOT.joinpath(*pending.pop().split(".")).with_suffix(".py")
        if path not in trees and path.is_relative_to(HOST) and path.is_file():
            trees[path] = ast.parse(path.read_bytes())
            for node in trees[path].body:
                if isinstance(node, ast.ImportFrom) and node.module:
                    pending |= {node.module, *(f"{node.module}.{alias.name}" for alias in node.names)}
    return trees
