"""Case files: JSON Lines and TOML in opsim's own form, and the vendor's ATK and TTK files."""

import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from opsim_cases.errors import InputError
from opsim_cases.model import Case
from opsim_cases.readers import atk, sheets, ttk
from opsim_cases.readers.documents import TOML_HEADER, cause_of, json_rows, read_text, toml_rows
from opsim_cases.readers.native import MAX_ID_LENGTH, parse_case

Located = tuple[Case, str]  # with its file and line


def read_cases(path: Path, label: str | None = None) -> Iterator[Located]:
    """The kind of file is told by its content. `label` begins the ids of a vendor's cases."""
    label, is_toml = label or path.stem, path.suffix.lower() == ".toml"
    is_workbook = path.is_file() and zipfile.is_zipfile(path)
    text = "" if is_workbook else read_text(path)
    is_toml |= TOML_HEADER.search(text, 0, 1 << 16) is not None
    if is_workbook or not (is_toml or text.lstrip().startswith(("{", "["))):
        sheet = (
            sheets.workbook_rows(path, ttk.MARKS) if is_workbook else sheets.csv_rows(path, text, ttk.MARKS)
        )
        if sheet is not None:
            yield from _sheet_cases(sheet, label)
            return
        if is_workbook or path.suffix.lower() == ".csv":
            raise InputError(
                f"{path}: no header row has a column {' or '.join(ttk.MARKS[:2])}, as TTK's files do"
            )
    rows = toml_rows(path, text) if is_toml else json_rows(path, text)
    is_empty, name, folder = True, str(path), path.parent
    for line, row in rows:
        is_empty, place = False, f"{name}:{line}"
        try:
            is_atk = isinstance(row, dict) and "inputs" in row and "args" not in row
            yield atk.parse_case(row, path, label) if is_atk else parse_case(row, folder), place
        except (ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{place}: {cause_of(error)}") from None
    if is_empty:
        raise InputError(f"{path}: the file holds no cases")


def _sheet_cases(rows: Iterator[sheets.SheetRow], label: str) -> Iterator[Located]:
    seen: Counter[str] = Counter()
    for number, row in enumerate(rows, 1):
        name = f"{label}/{row.cells.get('testcase_name', number)}"[:MAX_ID_LENGTH]
        seen[name] += 1
        yield ttk.parse_case(row, name if seen[name] == 1 else f"{name}/{seen[name]}"), row.place
