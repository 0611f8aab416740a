"""Finding the case files in a folder."""

import os
import re
from pathlib import Path

from opsim_cases.readers import sheets, ttk
from opsim_cases.readers.documents import TOML_HEADER

_CASE_FILE_NAME = re.compile(r"atk_.*\.json|[^.].*\.(jsonl|toml|csv|xlsx)", re.DOTALL)


def find_case_files(folder: Path) -> list[Path]:
    """The case files under `folder`, leaving out hidden folders, results, baselines and other TOML."""
    found = []
    for parent, folders, names in os.walk(folder, onerror=_refuse):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(parent, name) for name in names if _CASE_FILE_NAME.fullmatch(name)]
    return sorted(path for path in found if path.is_file() and _holds_cases(path, folder))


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
        head = file.read(1 << 16).replace(b"\0", b"").decode("latin-1").lower()
    return any(mark in head for mark in ttk.MARKS[2:])
