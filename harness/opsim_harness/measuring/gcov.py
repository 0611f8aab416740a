"""Coverage of a user's own C++ host files, from gcov."""

import itertools
import json
import os
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

from opsim_cases.errors import InputError
from opsim_harness.counters import Counters
from opsim_reports.model import FileCoverage, Pair, SourceCoverage

_SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx", ".C")
_FOREIGN_FOLDERS = {"third_party", "thirdparty", "3rdparty", "external", "_deps"}
_SUMMARY = re.compile(r"^File '(.*)'\n((?:(?:Lines|Branches|Taken|Calls|No) .*\n)+)", re.MULTILINE)
_FIGURES = ("Lines executed", "Branches executed", "Taken at least once")


def why_too_old(tool: Sequence[str]) -> str | None:
    """Return a message with the remedy if this gcov cannot write JSON."""
    if subprocess.run([*tool, "--json-format", "--stdout", "--version"], capture_output=True).returncode == 0:
        return None
    return (
        f"{shlex.join(tool)} has no --json-format, so --gcov cannot use it. Build with GCC 9 or newer, "
        "and name that compiler's gcov with --gcov-tool"
    )


class Gcov:
    def __init__(self, build: Path, tool: str) -> None:
        """Refuses a folder with no notes, and a gcov that is too old or is not their compiler's."""
        self.build, self._tool = build.resolve(), shlex.split(tool) or ["gcov"]
        # CMake's probes of the compiler are not the user's code.
        self._notes = sorted(path for path in self.build.rglob("*.gcno") if "CompilerId" not in str(path))
        if not self._notes:
            raise InputError(f"--gcov {build}: there is no .gcno file under it; build with --coverage")
        if not shutil.which(self._tool[0]):
            raise InputError(f"{self._tool[0]} was not found; name your compiler's gcov with --gcov-tool")
        if problem := why_too_old(self._tool):
            raise InputError(problem)
        self._counters: dict[Path, bytes] = {}  # by notes
        self._run("-n")

    @property
    def counters(self) -> Counters:
        pairs = self._counters.items()
        return {notes.relative_to(self.build).with_suffix(".gcda").as_posix(): data for notes, data in pairs}

    def add(self, more: Counters) -> None:
        """Add the counters of a worker, a shard or a node, where the build may have lain elsewhere."""
        found = (
            (_closest(self.build / Path(name).with_suffix(".gcno"), self._notes), data)
            for name, data in more.items()
        )
        new = {notes: data for notes, data in found if notes}
        shared = [notes for notes in new if notes in self._counters]
        self._counters |= new | (self._sum(shared, new) if shared else {})

    def analyse(self) -> list[SourceCoverage]:
        if not self._counters:
            raise InputError(f"--gcov {self.build}: no counters were written for its .gcno files")
        figures = dict(_figures(self._run("-n")))
        sources: dict[str, _Source] = {}
        for line in self._run("--json-format", "--stdout").splitlines():
            unit = json.loads(line)
            for file in unit["files"]:
                path = Path(unit.get("current_working_directory", ""), file["file"])
                sources.setdefault(file["file"], _Source(path)).add(file["lines"])
        kept = {name: self._locate(source.path) for name, source in sources.items() if name in figures}
        roots = {path.parent for path in kept.values() if path.suffix in _SOURCE_SUFFIXES}
        kept = {name: path for name, path in kept.items() if self._is_users(path, roots)}
        base = os.path.commonpath([self.build.parent, *kept.values()])
        base = str(Path.cwd()) if all(path.is_relative_to(Path.cwd()) for path in kept.values()) else base
        covered = [
            sources[name].finish(os.path.relpath(path, base), path, figures[name])
            for name, path in kept.items()
        ]
        return sorted(covered, key=lambda source: source.path)

    def _is_users(self, path: Path, roots: set[Path]) -> bool:
        """A header counts only if it lies beside the sources, or under them in the same project."""
        own_parts = PurePath(os.path.relpath(path, self.build)).parts
        if _FOREIGN_FOLDERS & {*own_parts} or (
            path.is_relative_to("/usr") and not self.build.is_relative_to("/usr")
        ):
            return False
        is_cann = {"acl", "aclnn", "aclnnop"} & {path.parent.name}
        return not is_cann and any(path.is_relative_to(root) for root in roots)

    def _locate(self, recorded: Path) -> Path:
        """Where a source is now, for a tree that has moved since it was built."""
        recorded = Path(os.path.normpath(recorded))
        if recorded.is_relative_to("/usr"):
            return recorded
        for start in range(1, len(recorded.parts)):
            for folder in (self.build, *self.build.parents[:3], Path.cwd()):
                if folder.joinpath(*recorded.parts[start:]).is_file() and not (
                    start > 1 and recorded.is_file()
                ):
                    return folder.joinpath(*recorded.parts[start:])
        return recorded

    def _sum(self, shared: list[Path], new: dict[Path, bytes]) -> dict[Path, bytes]:
        """Add counters with the gcov-tool that comes with gcov, such as `gcov-tool-12` beside `gcov-12`."""
        tool = shutil.which("gcov-tool".join(self._tool[0].rsplit("gcov", 1)))
        if tool is None:
            raise InputError(
                f"there is no gcov-tool beside {self._tool[0]}, so the parts' counters cannot be joined"
            )
        with tempfile.TemporaryDirectory() as scratch:
            for side, counters in (("old", self._counters), ("new", new)):
                Path(scratch, side).mkdir()
                for number, notes in enumerate(shared):
                    Path(scratch, side, f"{number}.gcda").write_bytes(counters[notes])
            command = [os.path.abspath(tool), "merge", "old", "new", "-o", "sum"]
            done = subprocess.run(command, cwd=scratch, capture_output=True, text=True, errors="replace")
            if done.returncode:
                raise InputError(f"{tool} failed: {done.stderr.strip()[:500]}")
            return {
                notes: Path(scratch, "sum", f"{number}.gcda").read_bytes()
                for number, notes in enumerate(shared)
            }

    def _run(self, *options: str) -> str:
        """Run gcov in a folder of links, so that it sees only these counters and writes nowhere else."""
        with tempfile.TemporaryDirectory() as scratch:
            for number, notes in enumerate(self._notes):
                Path(scratch, f"{number}.gcno").symlink_to(notes)
                if notes in self._counters:
                    Path(scratch, f"{number}.gcda").write_bytes(self._counters[notes])
            command = [*self._tool, "-b", *options, *(f"{number}.gcno" for number in range(len(self._notes)))]
            command[0] = os.path.abspath(shutil.which(command[0]) or command[0])
            done = subprocess.run(
                command,
                cwd=scratch,
                capture_output=True,
                text=True,
                errors="replace",
                env=os.environ | {"LC_ALL": "C"},
            )
        problem = re.search(
            r"^(\d+)\.gc(?:no|da):(.*(?:version|mismatch|not a gcov|corrupt).*)", done.stderr, re.MULTILINE
        )
        if problem:
            raise InputError(
                f"{self._notes[int(problem[1])]}: {self._tool[0]} cannot read it: {problem[2].strip()}. "
                "Name the gcov of the compiler that built it with --gcov-tool, "
                "and test the library of this very build"
            )
        if done.returncode and not done.stdout.strip().startswith(("File", "{")):
            raise InputError(f"{self._tool[0]} failed: {done.stderr.strip()[:500]}")
        return done.stdout


class _Source:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._lines: dict[int, bool] = {}
        self._branches: dict[tuple[int, str, int], tuple[bool, bool]] = {}  # taken, and made for an exception

    def add(self, lines: list[dict[str, Any]]) -> None:
        for line in lines:
            number = line["line_number"]
            self._lines[number] = self._lines.get(number, False) or line["count"] > 0
            for position, branch in enumerate(line["branches"]):
                key = (number, line.get("function_name", ""), position)
                self._branches[key] = (
                    branch["count"] > 0 or self._branches.get(key, (False,))[0],
                    branch["throw"],
                )

    def finish(self, name: str, path: Path, figures: list[Pair]) -> SourceCoverage:
        branches: dict[int, Pair] = {}
        for (number, _, _), (is_taken, _) in self._branches.items():
            taken, ways = branches.get(number, (0, 0))
            branches[number] = (taken + is_taken, ways + 1)
        plain = [is_taken for is_taken, is_throw in self._branches.values() if not is_throw]
        text = (
            path.read_text("utf-8-sig", errors="replace")
            if path.is_file()
            else "\n" * max(self._lines, default=0)
        )
        lines, executed, taken_once = figures
        return SourceCoverage(
            name,
            text,
            self._lines,
            branches,
            FileCoverage(name, lines, executed, taken_once, (sum(plain), len(plain))),
        )


def _figures(output: str) -> Iterator[tuple[str, list[Pair]]]:
    """gcov's own summary, since its JSON does not say which branches were executed."""
    for name, lines in _SUMMARY.findall(output):
        found = [re.search(rf"{title}:([\d.]+)% of (\d+)", lines) for title in _FIGURES]
        if found[0]:
            yield (
                name,
                [
                    (round(float(each[1]) * int(each[2]) / 100), int(each[2])) if each else (0, 0)
                    for each in found
                ],
            )


def _closest(wanted: Path, candidates: list[Path]) -> Path | None:
    """Find the candidate whose path ends most like `wanted`, since the build may have moved."""

    def shared(path: Path) -> int:
        return len(list(itertools.takewhile(bool, map(str.__eq__, wanted.parts[::-1], path.parts[::-1]))))

    return max((path for path in candidates if path.name == wanted.name), key=shared, default=None)
