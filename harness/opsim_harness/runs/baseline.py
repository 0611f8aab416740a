"""Baseline files: a header line, a line for each host file's coverage, and a sorted line for each case."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from opsim_cases.errors import InputError
from opsim_cases.readers.documents import read_text
from opsim_harness.judging.tolerance import load_table
from opsim_harness.keyword import Keyword
from opsim_harness.runs.stored_runs import load_run
from opsim_harness.selection import named_paths
from opsim_harness.storage import decode_document, encode_document, write_atomically
from opsim_reports.model import Accuracy, Coverage, FileCoverage, Row, Run, Summary

T = TypeVar("T")
BASELINE_FORMAT = 1


class Kind(msgspec.Struct):
    kind: Literal["opsim-baseline"]
    format: int


class Header(Kind):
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


def load_snapshot(path: Path) -> Snapshot:
    """From a baseline file, or from a run's output folder."""
    if path.is_dir():
        return snapshot_of(load_run(path))
    lines = [(number, line) for number, line in enumerate(read_text(path).split("\n"), 1) if line.strip()]
    if not lines:
        raise InputError(f"{path} is empty, so it is not an opsim baseline")

    def decode(position: int, kind: type[T], problem: str = "the baseline is damaged or cut short") -> T:
        number, line = lines[position]
        try:
            return msgspec.json.decode(line, type=kind) if kind is Entry else decode_document(line, kind)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{number}: {problem}: {error}") from None

    version = decode(0, Kind, "not an opsim baseline, or one cut short").format
    if version != BASELINE_FORMAT:
        raise InputError(
            f"{path} has baseline format {version}, but this opsim reads format {BASELINE_FORMAT}"
        )
    header = decode(0, Header)
    first_case = min(1 + max(header.host_files, 0), len(lines))
    files = [decode(position, FileCoverage) for position in range(1, first_case)]
    entries = [decode(position, Entry) for position in range(first_case, len(lines))]
    rows: dict[str, Row] = {entry.id: entry for entry in entries}
    if (len(files), len(entries), len(rows)) != (header.host_files, header.cases, header.cases):
        raise InputError(
            f"{path}: the baseline is cut short or was edited: its first line announces "
            f"{header.cases:,} cases, but it holds {len(rows):,} in {len(entries):,} lines"
        )
    paths = [(path.resolve().parent / each).resolve() for each in header.paths]
    return Snapshot(str(path), header, rows, Coverage(files, header.backend == "sim"), paths)


def encode_baseline(snapshot: Snapshot, folder: Path) -> bytes:
    """Give the content of a baseline file that will lie in `folder`."""
    header = msgspec.structs.replace(
        snapshot.header,
        host_files=len(snapshot.coverage.files),
        cases=len(snapshot.rows),
        paths=[os.path.relpath(each, folder.resolve()) for each in snapshot.paths],
    )
    head = b"".join(map(encode_document, [header, *snapshot.coverage.files]))
    return head + msgspec.json.Encoder().encode_lines([row for _, row in sorted(snapshot.rows.items())])


def save_baseline(snapshot: Snapshot, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path.resolve(), encode_baseline(snapshot, path.resolve().parent))


def entry_for(row: Row, note: str) -> Entry:
    """Two digits of each error are enough, and keep last-bit differences out of a diff."""
    accuracy = row.accuracy
    if accuracy is not None:
        levels = {name: float(f"{getattr(accuracy, name):.2g}") for name in ("abs", "rel", "ulp", "bound")}
        excess = float(f"{round(accuracy.excess, 2):.2g}")
        brief = msgspec.structs.replace(Accuracy(excess=excess, failed=accuracy.failed), **levels)
        accuracy = None if brief == Accuracy() else brief
    fields = {name: getattr(row, name) for name in Row.__struct_fields__}
    return msgspec.structs.replace(Entry(**fields), accuracy=accuracy, note=note)


def note_of(row: Row | None) -> str:
    return row.note if isinstance(row, Entry) else ""
