"""Finding the case files in a folder."""

import contextlib
import os
import re
from collections.abc import Iterator
from pathlib import Path

from opsim_cases.readers import sheets, ttk
from opsim_cases.readers.documents import TOML_HEADER

_CASE_FILE_NAME = re.compile(r"atk_.*\.json|[^.].*\.(jsonl|toml|csv|xlsx)", re.DOTALL)
# Files that the search leaves out, by suffix: what shows that they hold cases, and what to do about it.
_JSON_CASES = rb'(?s)\A(?=.*"api"\s*:)(?=.*"args"\s*:)|"aclnn_name"\s*:'
_SHEET = rb"(?i)tensor.view.shapes|input.shapes|stc.inputs"
_LOOKALIKES = {
    ".toml": (
        rb"(?im)^\s*(\[\[?\s*(test_?)?cases?\s*]|(cases?|api)\s*=\s*(\[\s*\{|.aclnn))",
        "each case must be a [[case]] table",
    ),
    ".json": (_JSON_CASES, "name it, or call it *.jsonl or atk_*.json"),
    **dict.fromkeys((".jsonl", ".ndjson"), (_JSON_CASES, "name it, or call it *.jsonl")),
    **dict.fromkeys((".csv", ".tsv"), (_SHEET + rb"|api_name", "name it, or call it ttk_*.csv")),
    **dict.fromkeys((".yaml", ".yml"), (rb"\bapi:\s*.?aclnn", "opsim reads TOML and JSON, not YAML")),
    ".xls": (_SHEET, "save it as *.xlsx"),
}
_HEAD_BYTES = 1 << 16


def find_case_files(folder: Path) -> list[Path]:
    """Find the case files under `folder`, leaving out hidden folders, results, baselines and other TOML."""
    return [path for path in _files_under(folder) if _is_read(path, folder)]


def find_unread_files(folder: Path) -> Iterator[tuple[Path, str]]:
    """The files under `folder` that seem to hold cases but are not case files, each with the reason."""
    for path in _files_under(folder):
        lookalike = _LOOKALIKES.get(path.suffix.lower())
        if lookalike and path.is_file() and not _is_read(path, folder) and not _lies_in_output(path, folder):
            pattern, why = lookalike
            with contextlib.suppress(OSError), path.open("rb") as file:
                if re.search(pattern, file.read(_HEAD_BYTES).replace(b"\0", b"")):
                    yield path, why if path.suffix.islower() else "its suffix must be in lower case"


def _files_under(folder: Path) -> list[Path]:
    found = []
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(found)


def _is_read(path: Path, folder: Path) -> bool:
    return bool(_CASE_FILE_NAME.fullmatch(path.name)) and path.is_file() and _holds_cases(path, folder)


def _refuse(error: OSError) -> None:
    """A folder that cannot be listed may hold cases."""
    raise error


def _holds_cases(path: Path, folder: Path) -> bool:
    if path.suffix in (".csv", ".xlsx"):
        return not path.name.startswith("~$") and (path.name.startswith("ttk_") or _is_sheet(path))
    if path.suffix == ".toml":
        return TOML_HEADER.search(path.read_text("utf-8-sig", errors="replace")) is not None
    with path.open("rb") as file:
        return b'"opsim-baseline"' not in file.read(64) and not _lies_in_output(path, folder)


def _lies_in_output(path: Path, folder: Path) -> bool:
    between = [parent for parent in path.parents[:2] if parent.is_relative_to(folder)]
    return any((parent / "opsim-files.json").exists() for parent in between)


def _is_sheet(path: Path) -> bool:
    if path.suffix == ".xlsx":
        return sheets.workbook_rows(path, ttk.MARKS) is not None
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).replace(b"\0", b"").decode("latin-1").lower()
    return any(mark in head for mark in ttk.MARKS[2:])
