"""The rows of a CSV file or a workbook, as text by column name."""

import csv
import functools
import io
import itertools
import operator
import warnings
import zipfile
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from opsim_cases.errors import InputError

MAX_UNPACKED_BYTES, MAX_SHEET_ROWS = 256 << 20, 1 << 20
_HEADER_WITHIN = 50
_DELIMITERS = ",;\t"
Lines = Iterable[tuple[str, Sequence[str]]]  # each row's place and its cells


class SheetRow(NamedTuple):
    place: str
    cells: dict[str, str]
    problem: str | None


def csv_rows(path: Path, text: str, marks: Collection[str]) -> Iterator[SheetRow] | None:
    """Return None unless a header is found, by one of the column names in `marks`."""
    csv.field_size_limit(len(text) + 1)
    head = text[: 1 << 16].splitlines()[:_HEADER_WITHIN]
    for delimiter in _DELIMITERS:
        if any(len(cells := line.split(delimiter)) > 1 and _is_header(cells, marks) for line in head):
            return _rows(_csv_lines(path, text, delimiter), marks)
    return None


def _csv_lines(path: Path, text: str, delimiter: str) -> Lines:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        for number, cells in enumerate(reader, 1):
            yield f"{path}, row {number}", cells
    except csv.Error as error:
        raise InputError(f"{path}:{reader.line_num}: not valid CSV: {error}") from None


def workbook_rows(path: Path, marks: Collection[str]) -> Iterator[SheetRow] | None:
    """Read the rows of every sheet that has such a header."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            if sum(entry.file_size for entry in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 20} MiB")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)
            sheets = [_sheet_lines(f"{path}, sheet {sheet.title}", sheet) for sheet in book.worksheets]
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise InputError(f"{path}: not a workbook that can be read: {error}") from None
    found = [
        lines for lines in sheets if any(_is_header(cells, marks) for _, cells in lines[:_HEADER_WITHIN])
    ]
    return itertools.chain(*(_rows(lines, marks) for lines in found)) if found else None


def _sheet_lines(place: str, sheet: Any) -> list[tuple[str, list[str]]]:
    sheet.reset_dimensions()
    lines, is_empty = [], functools.partial(operator.is_, None)
    rows = itertools.islice(sheet.iter_rows(max_col=256, values_only=True), MAX_SHEET_ROWS)
    for number, cells in enumerate(rows, 1):
        if width := len(list(itertools.dropwhile(is_empty, reversed(cells)))):
            lines.append(
                (f"{place}, row {number}", ["" if cell is None else str(cell) for cell in cells[:width]])
            )
    widest = max((len(texts) for _, texts in lines), default=0)
    return [(row, texts + [""] * (widest - len(texts))) for row, texts in lines]


@functools.lru_cache(4096)
def _column(cell: str) -> str:
    return "_".join(cell.replace('"', " ").lower().split())


def _is_header(cells: Sequence[str], marks: Collection[str]) -> bool:
    return any(_column(cell) in marks for cell in cells)


def _rows(lines: Lines, marks: Collection[str]) -> Iterator[SheetRow]:
    header: list[str] = []
    for place, cells in lines:
        if _is_header(cells, marks):
            header = [_column(cell) for cell in cells]
        elif header and any(cell.strip() for cell in cells):
            named: dict[str, str] = {}
            problem = None
            for name, cell in zip(header, map(str.strip, cells)):
                if name and cell and named.setdefault(name, cell) != cell:
                    problem = f"column {name}: it appears twice, with different values"
                if "\n" in cell and cell.count(",") > len(header) and len(cells) < len(header):
                    problem = f"column {name}: its quote is never closed, so it has swallowed later rows"
            # A comma in a remark only moves what follows it, which matters if that is data.
            if any(cell.strip() for cell in cells[len(header) :]) and "remark" not in header:
                problem = f"it has {len(cells)} cells, but the header has {len(header)}"
            yield SheetRow(place, named, problem)
