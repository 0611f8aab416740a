"""Baseline files: a header line, a line for each host file's coverage, and a sorted line for each case."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

import msgspec

from opsim_cases.errors import InputError
from opsim_cases.readers.documents import read_text
from opsim_harness.judging.tolerance import load_table
from opsim_harness.keyword import Keyword
from opsim_harness.runs.stored_runs import load_run
from opsim_harness.storage import write_atomically
from opsim_reports.model import Accuracy, Coverage, FileCoverage, Row, Run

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


class Entry(Row, omit_defaults=True, gc=False):
    note: str = ""


@dataclass
class Snapshot:
    """A baseline, or a run seen as one."""

    name: str
    header: Header
    rows: dict[str, Row]
    coverage: Coverage
    is_complete: bool = True

    def select(self, expression: str | None, ids: set[str]) -> list[Row]:
        keyword = Keyword(expression or "", ids)
        return [row for row in self.rows.values() if keyword.matches(row.id, row.api, row.dtype, row.source)]


def snapshot_of(run: Run) -> Snapshot:
    summary, settings = run.summary, run.summary.settings
    header = Header(
        "opsim-baseline",
        BASELINE_FORMAT,
        settings.backend,
        settings.soc,
        settings.seed,
        Path(settings.tolerance).name,
        load_table(settings.tolerance, settings.tolerance_text).digest,
        list(settings.faults),
        summary.scope,
        settings.keyword,
        summary.versions,
        len(summary.coverage.files),
        len(run.results),
    )
    return Snapshot(
        run.folder, header, {row.id: row for row in run.results}, summary.coverage, summary.is_complete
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
            return msgspec.json.decode(line, type=kind)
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
    return Snapshot(str(path), header, rows, Coverage(files, header.backend == "sim"))


def save_baseline(snapshot: Snapshot, path: Path) -> None:
    header = msgspec.structs.replace(
        snapshot.header, host_files=len(snapshot.coverage.files), cases=len(snapshot.rows)
    )
    lines = [header, *snapshot.coverage.files, *(row for _, row in sorted(snapshot.rows.items()))]
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path.resolve(), msgspec.json.Encoder().encode_lines(lines))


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
