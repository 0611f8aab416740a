"""Baseline files: a header line, a line for each host file's coverage, and a sorted line for each case."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from opsim_cases.errors import InputError
from opsim_cases.readers.documents import read_text
from opsim_harness.judging.tolerance import load_table
from opsim_harness.keyword import Keyword
from opsim_harness.runs.groups import Group, GroupKey, brief_accuracy
from opsim_harness.selection import named_paths
from opsim_harness.storage import decode_document, encode_document, write_atomically
from opsim_reports.model import Coverage, FileCoverage, Row, Run, Summary

T = TypeVar("T")
BASELINE_FORMAT = 1


class Kind(msgspec.Struct, omit_defaults=True):
    kind: Literal["opsim-baseline"]
    format: int
    part: str = ""  # which of a digest's files this is


class Header(Kind, kw_only=True):
    backend: str
    soc: str
    seed: int
    tolerance: str
    tolerance_digest: str
    faults: list[str]
    scope: list[str]
    keyword: str | None
    versions: dict[str, str]
    host_files: int  # these two counts show a file that was cut short
    cases: int
    paths: list[str] = []  # the files and folders that the run named, relative to the baseline
    is_narrowed: bool = False  # it lacks some cases that its scope and keyword select
    groups: int = 0  # those of a digest; a shard's copy of one holds them after its rows
    counts_upgrades: bool = False  # set for a run under --count-upgrades, and so kept for `merge`


class Entry(Row, omit_defaults=True, gc=False):
    note: str = ""


@dataclass
class Snapshot:
    """A baseline, or a run seen as one."""

    name: str
    header: Header
    rows: dict[str, Row]
    coverage: Coverage
    paths: list[Path]  # those of the header, from here
    is_complete: bool = True
    groups: dict[GroupKey, Group] = field(default_factory=dict)  # a digest's passes, which `rows` lacks

    @property
    def case_count(self) -> int:
        return len(self.rows) + sum(group.cases for group in self.groups.values())

    def select(self, expression: str | None, ids: set[str]) -> list[Row]:
        keyword = Keyword(expression or "", ids)
        return [row for row in self.rows.values() if keyword.matches(row.id, row.api, row.dtype, row.source)]


def header_of(summary: Summary) -> Header:
    settings = summary.settings
    return Header(
        kind="opsim-baseline",
        format=BASELINE_FORMAT,
        backend=settings.backend,
        soc=settings.soc,
        seed=settings.seed,
        tolerance=Path(settings.tolerance).name,
        tolerance_digest=summary.tolerance_digest
        or load_table(settings.tolerance, settings.tolerance_text).digest,
        faults=list(settings.faults),
        scope=summary.scope,
        keyword=settings.keyword,
        versions=summary.versions,
        host_files=0,
        cases=0,
        is_narrowed=summary.is_narrowed or summary.shard is not None,
    )


def snapshot_of(run: Run) -> Snapshot:
    summary = run.summary
    return Snapshot(
        name=run.folder,
        header=header_of(summary),
        rows={row.id: row for row in run.results},
        coverage=summary.coverage,
        paths=named_paths(summary.settings.sources, summary.scope, Path(run.folder)),
        is_complete=summary.is_complete,
    )


class BaselineLines:
    """Reads the lines of one file in order, and names the line that is wrong."""

    def __init__(self, path: Path, expected_format: int) -> None:
        self._path, self._position = path, 0
        numbered = enumerate(read_text(path).split("\n"), 1)
        self._lines = [(number, line) for number, line in numbered if line.strip()]
        if not self._lines:
            raise InputError(f"{path} is empty, so it is not an opsim baseline")
        found = self._decode(self._lines[0], Kind, "not an opsim baseline, or one cut short")
        if found.part and expected_format == BASELINE_FORMAT:
            raise InputError(f"{path} is one file of a digest; name its folder, {path.parent}")
        if found.format != expected_format:
            raise InputError(
                f"{path} has baseline format {found.format}, but this opsim reads format {expected_format}"
            )

    @property
    def left(self) -> int:
        return len(self._lines) - self._position

    def take(self, kind: type[T], count: int) -> list[T]:
        """Decode the next `count` lines, or as many as are left."""
        lines = self._lines[self._position : self._position + max(count, 0)]
        self._position += len(lines)
        return [self._decode(line, kind, "the baseline is damaged or cut short") for line in lines]

    def snapshot(self, header: Header, files: list[FileCoverage]) -> Snapshot:
        """Start a snapshot, as yet without cases, from this file's header and coverage."""
        if len(files) != header.host_files:
            raise InputError(f"{self._path}: the baseline is cut short or was edited: it lacks host files")
        return Snapshot(
            name=str(self._path),
            header=header,
            rows={},
            coverage=Coverage(files, header.backend == "sim"),
            paths=[(self._path.resolve().parent / each).resolve() for each in header.paths],
        )

    def _decode(self, numbered: tuple[int, str], kind: type[T], problem: str) -> T:
        number, line = numbered
        try:
            return msgspec.json.decode(line, type=kind) if kind is Entry else decode_document(line, kind)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self._path}:{number}: {problem}: {error}") from None


def load_baseline_file(path: Path) -> Snapshot:
    lines = BaselineLines(path, BASELINE_FORMAT)
    header = lines.take(Header, 1)[0]
    snapshot = lines.snapshot(header, lines.take(FileCoverage, header.host_files))
    entries = lines.take(Entry, lines.left - header.groups)
    snapshot.rows = {entry.id: entry for entry in entries}
    snapshot.groups = {group.key: group for group in lines.take(Group, header.groups)}
    if (len(entries), snapshot.case_count) != (len(snapshot.rows), header.cases):
        raise InputError(
            f"{path}: the baseline is cut short or was edited: its first line announces "
            f"{header.cases:,} cases, but it holds {snapshot.case_count:,} in {len(entries):,} lines"
        )
    return snapshot


def stored_header(snapshot: Snapshot, folder: Path) -> Header:
    """Give the header as a baseline that lies in `folder` holds it."""
    return msgspec.structs.replace(
        snapshot.header,
        format=BASELINE_FORMAT,
        part="",
        host_files=len(snapshot.coverage.files),
        cases=snapshot.case_count,
        groups=len(snapshot.groups),
        paths=[os.path.relpath(each, folder.resolve()) for each in snapshot.paths],
    )


def encode_baseline(snapshot: Snapshot, folder: Path) -> bytes:
    """Give the content of a baseline file that will lie in `folder`."""
    head = b"".join(map(encode_document, [stored_header(snapshot, folder), *snapshot.coverage.files]))
    rows = [row for _, row in sorted(snapshot.rows.items())]
    return head + msgspec.json.Encoder().encode_lines([*rows, *snapshot.groups.values()])


def save_baseline(snapshot: Snapshot, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path.resolve(), encode_baseline(snapshot, path.resolve().parent))


def entry_for(row: Row, note: str) -> Entry:
    """Make the line that a baseline keeps for a row."""
    accuracy = row.accuracy and brief_accuracy(row.accuracy)
    fields = {name: getattr(row, name) for name in Row.__struct_fields__}
    return msgspec.structs.replace(Entry(**fields), accuracy=accuracy, note=note)


def note_of(row: Row | None) -> str:
    return row.note if isinstance(row, Entry) else ""
