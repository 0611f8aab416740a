"""Case files: JSON Lines and TOML in opsim's own form, and the vendor's ATK and TTK files."""

import itertools
import json
import os
import re
import tomllib
import zipfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opsim_cases.errors import InputError
from opsim_cases.model import CASE_FORMAT, Case
from opsim_cases.readers import atk, sheets, ttk
from opsim_cases.readers.native import MAX_ID_LENGTH, parse_case

MAX_FILE_BYTES = 256 << 20
_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"[\s,]*")
_TOML_HEADER = re.compile(r"""^[ \t]*\[\[[ \t]*["']?case["']?[ \t]*]]""", re.MULTILINE)
_CASE_FILE_NAME = re.compile(r"atk_.*\.json|[^.].*\.(jsonl|toml|csv|xlsx)", re.DOTALL)


Located = tuple[Case, str]  # with its file and line


def find_case_files(folder: Path) -> list[Path]:
    """The case files under `folder`, leaving out hidden folders, results, baselines and other TOML."""
    found = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if _CASE_FILE_NAME.fullmatch(name)]
    return sorted(path for path in found if path.is_file() and _holds_cases(path, folder))


def _holds_cases(path: Path, folder: Path) -> bool:
    if path.suffix in (".csv", ".xlsx"):
        return not path.name.startswith("~$") and (path.name.startswith("ttk_") or _is_sheet(path))
    if path.suffix == ".toml":
        return _TOML_HEADER.search(path.read_text("utf-8-sig", errors="replace")) is not None
    with path.open("rb") as file:
        return b'"opsim-baseline"' not in file.read(64) and not _lies_in_output(path, folder)


def _lies_in_output(path: Path, folder: Path) -> bool:
    between = [parent for parent in path.parents[:2] if parent.is_relative_to(folder)]
    return any((parent / "summary.json").exists() for parent in between)


def _is_sheet(path: Path) -> bool:
    if path.suffix == ".xlsx":
        return sheets.workbook_rows(path, ttk.MARKS) is not None
    with path.open("rb") as file:
        head = file.read(1 << 16).replace(b"\0", b"").decode("latin-1").lower()
    return any(mark in head for mark in ttk.MARKS[2:])


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path}: the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        return path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}:{line}: the file is not UTF-8 text; save it as UTF-8") from None


def read_toml(path: Path, text: str | None = None) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path) if text is None else text)
    except (ValueError, RecursionError) as error:
        line = re.search(r"at line (\d+)", str(error))
        raise InputError(f"{path}{f':{line[1]}' if line else ''}: not valid TOML: {_cause(error)}") from None


def read_cases(path: Path, label: str | None = None) -> Iterator[Located]:
    """The kind of file is told by its content. `label` begins the ids of a vendor's cases."""
    label, is_toml = label or path.stem, path.suffix.lower() == ".toml"
    is_workbook = path.is_file() and zipfile.is_zipfile(path)
    text = "" if is_workbook else read_text(path)
    is_toml |= _TOML_HEADER.search(text, 0, 1 << 16) is not None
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
    rows = _toml_rows(path, text) if is_toml else _json_rows(path, text)
    is_empty, name, folder = True, str(path), path.parent
    for line, row in rows:
        is_empty, place = False, f"{name}:{line}"
        try:
            is_atk = isinstance(row, dict) and "inputs" in row and "args" not in row
            yield atk.parse_case(row, path, label) if is_atk else parse_case(row, folder), place
        except (ValueError, OverflowError, RecursionError) as error:
            raise InputError(f"{place}: {_cause(error)}") from None
    if is_empty:
        raise InputError(f"{path}: the file holds no cases")


def _sheet_cases(rows: Iterator[sheets.SheetRow], label: str) -> Iterator[Located]:
    seen: Counter[str] = Counter()
    for number, row in enumerate(rows, 1):
        name = f"{label}/{row.cells.get('testcase_name', number)}"[:MAX_ID_LENGTH]
        seen[name] += 1
        yield ttk.parse_case(row, name if seen[name] == 1 else f"{name}/{seen[name]}"), row.place


def _toml_rows(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    document = read_toml(path, text)
    rows, version = document.pop("case", []), document.pop("format", CASE_FORMAT)
    for key in document:
        found = re.search(rf"^[ \t\[]*{re.escape(key)}\b", text, re.MULTILINE)
        line = text.count("\n", 0, found.start()) + 1 if found else 1
        raise InputError(f"{path}:{line}: unknown key {key!r}; each case is a [[case]] table")
    lines, line, counted = [], 1, 0
    for header in _TOML_HEADER.finditer(text):
        line, counted = line + text.count("\n", counted, header.start()), header.start()
        lines.append(line)
    for index, row in enumerate(rows if isinstance(rows, list) else [rows]):
        yield (
            lines[index] if index < len(lines) else 1,
            {"format": version, **row} if isinstance(row, dict) else row,
        )


def _json_rows(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    """Objects one after another, on one line each or not, bare or in one array."""
    decoder = json.JSONDecoder(object_pairs_hook=_unique_keys)
    start, stop = _skip(_SPACE, text, 0), len(text.rstrip())
    is_array = text.startswith("[", start)
    if is_array:
        start, stop = _skip(_SPACE, text, start + 1), stop - text.endswith("]", 0, stop)
    line, counted = 1, 0
    while start < stop:
        line, counted = line + text.count("\n", counted, start), start
        try:
            row, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise InputError(f"{path}:{line}: not valid JSON: {error.msg} ({where})") from None
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path}:{line}: {_cause(error)}") from None
        yield line, row
        start = _skip(_SEPARATOR, text, end)
    if is_array and not text.startswith("]", start):
        raise InputError(f"{path}:{line}: not valid JSON: the array is never closed; is the file cut short?")


def _skip(pattern: re.Pattern[str], text: str, position: int) -> int:
    found = pattern.match(text, position)
    return found.end() if found else position


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    merged = dict(pairs)
    if len(merged) != len(pairs):
        keys = sorted(key for key, _ in pairs)
        raise ValueError(f"the key {next(a for a, b in itertools.pairwise(keys) if a == b)!r} is given twice")
    return merged


def _cause(error: BaseException) -> str:
    return "the nesting is too deep" if isinstance(error, RecursionError) else str(error)
