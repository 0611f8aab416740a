"""Coverage of the files that opsim built itself. Once read, it can be merged with no build at hand."""

import enum
import json
import os
import re
import subprocess
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.counters import Counters
from opsim_reports.model import FileCoverage, Pair, SourceCoverage

_LINE = re.compile(r" *(-|#####|=====|\d+)\*?: *(\d+):(.*)")
_BRANCH = re.compile(r"branch +\d+ (?:taken (\d+)|never executed)")


class Reach(enum.IntEnum):
    NEVER = 0
    EXECUTED = 1  # Control came to the branch, but went another way.
    TAKEN = 2


class _FileCounts(msgspec.Struct):
    """The instances of a template, and the builds of a kernel, count as one."""

    text: str
    lines: dict[int, bool] = {}
    branches: dict[int, list[Reach]] = {}  # by line
    for_exceptions: set[tuple[int, int]] | None = None  # line and position, if the tool tells these apart

    def note_branch(self, line: int, position: int, reach: Reach) -> None:
        known = self.branches.setdefault(line, [])
        known += [Reach.NEVER] * (position + 1 - len(known))
        known[position] = max(known[position], reach)

    def add(self, other: "_FileCounts") -> None:
        self.lines |= {line: ran or self.lines.get(line, False) for line, ran in other.lines.items()}
        for line, reaches in other.branches.items():
            for position, reach in enumerate(reaches):
                self.note_branch(line, position, reach)
        if other.for_exceptions is not None:
            self.for_exceptions = other.for_exceptions | (self.for_exceptions or set())

    def as_coverage(self, name: str) -> SourceCoverage:
        every = {(line, at): reach for line, found in self.branches.items() for at, reach in enumerate(found)}
        plain = [reach for place, reach in every.items() if place not in (self.for_exceptions or ())]
        figures = FileCoverage(
            name,
            lines=(sum(self.lines.values()), len(self.lines)),
            branches=_share(list(every.values()), Reach.EXECUTED),
            taken=_share(list(every.values()), Reach.TAKEN),
            taken_without_exceptions=None if self.for_exceptions is None else _share(plain, Reach.TAKEN),
        )
        branches = {line: _share(found, Reach.TAKEN) for line, found in self.branches.items()}
        return SourceCoverage(name, self.text, self.lines, branches, figures)


def _share(reaches: Sequence[Reach], least: Reach) -> Pair:
    return sum(reach >= least for reach in reaches), len(reaches)


class SourceCounts:
    """Adds up what `read_source_counts` gave in each worker pool, shard or node."""

    def __init__(self) -> None:
        self._files: dict[str, _FileCounts] = {}

    @property
    def counters(self) -> Counters:
        return {name: msgspec.json.encode(counts) for name, counts in self._files.items()}

    def add(self, more: Counters) -> None:
        for name, encoded in more.items():
            counts = msgspec.json.decode(encoded, type=_FileCounts)
            self._files.setdefault(name, _FileCounts(counts.text)).add(counts)

    def analyse(self) -> list[SourceCoverage]:
        return [counts.as_coverage(name) for name, counts in sorted(self._files.items())]


def read_source_counts(folder: Path, tool: Sequence[str], name_of: Callable[[Path], str | None]) -> Counters:
    """Read the .gcda files, each at its object's whole path under `folder`. Unnamed files are left out."""
    data_files = sorted(folder.rglob("*.gcda"))
    if not data_files:
        return {}
    for data in data_files:
        data.with_suffix(".gcno").symlink_to(Path("/", data.relative_to(folder)).with_suffix(".gcno"))
    files: dict[str, _FileCounts] = {}
    for path, section in _sections(_run([*tool, "-b", "-c", "-t", *map(str, data_files)])):
        if name := name_of(path):
            if name not in files:
                files[name] = _FileCounts(
                    path.read_text("utf-8-sig", errors="replace") if path.exists() else ""
                )
            _read_section(section, files[name])
    if "llvm-cov" not in Path(tool[0]).name:
        # Only the JSON form marks an exception's branch that control never came to.
        for unit in _run([*tool, "-b", "--json-format", "-t", *map(str, data_files)]).split("\n"):
            for file in json.loads(unit)["files"] if unit else ():
                if counts := files.get(name_of(Path(os.path.normpath(file["file"]))) or ""):
                    counts.for_exceptions = (counts.for_exceptions or set()) | {
                        (line["line_number"], position)
                        for line in file["lines"]
                        for position, branch in enumerate(line["branches"])
                        if branch["throw"]
                    }
    return {name: msgspec.json.encode(counts) for name, counts in files.items() if counts.lines}


def _sections(report: str) -> Iterator[tuple[Path, str]]:
    for section in re.split(r"^ +-: +0:Source:", report, flags=re.MULTILINE)[1:]:
        path, _, rest = section.partition("\n")
        yield Path(os.path.normpath(path)), rest


def _read_section(section: str, counts: _FileCounts) -> None:
    number = position = 0
    for text in section.split("\n"):
        if line := _LINE.match(text):
            number, position = int(line[2]), 0
            if line[1] != "-":
                counts.lines[number] = counts.lines.get(number, False) or line[1].isdecimal()
        elif branch := _BRANCH.match(text):
            reach = Reach.NEVER if branch[1] is None else Reach.TAKEN if int(branch[1]) else Reach.EXECUTED
            counts.note_branch(number, position, reach)
            position += 1


def _run(command: Sequence[str]) -> str:
    done = subprocess.run(command, capture_output=True, env=os.environ | {"LC_ALL": "C"})
    if done.returncode:
        complaint = done.stderr.decode(errors="replace").strip()[:500]
        raise InputError(
            f"{command[0]} cannot read the coverage: {complaint}. Run with --no-cov to do without"
        )
    return os.fsdecode(done.stdout)
