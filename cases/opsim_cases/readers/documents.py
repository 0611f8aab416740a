"""Text, TOML and JSON, read with errors that name the file and the line."""

import itertools
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opsim_cases.errors import InputError
from opsim_cases.model import CASE_FORMAT

MAX_FILE_BYTES = 256 << 20
_SPACE = re.compile(r"\s*")
_SEPARATOR = re.compile(r"[\s,]*")
TOML_HEADER = re.compile(r"""^[ \t]*\[\[[ \t]*["']?case["']?[ \t]*]]""", re.MULTILINE)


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
        raise InputError(
            f"{path}{f':{line[1]}' if line else ''}: not valid TOML: {cause_of(error)}"
        ) from None


def toml_rows(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    document = read_toml(path, text)
    rows, version = document.pop("case", []), document.pop("format", CASE_FORMAT)
    for key in document:
        found = re.search(rf"^[ \t\[]*{re.escape(key)}\b", text, re.MULTILINE)
        line = text.count("\n", 0, found.start()) + 1 if found else 1
        raise InputError(f"{path}:{line}: unknown key {key!r}; each case is a [[case]] table")
    lines, line, counted = [], 1, 0
    for header in TOML_HEADER.finditer(text):
        line, counted = line + text.count("\n", counted, header.start()), header.start()
        lines.append(line)
    for index, row in enumerate(rows if isinstance(rows, list) else [rows]):
        yield (
            lines[index] if index < len(lines) else 1,
            {"format": version, **row} if isinstance(row, dict) else row,
        )


def json_rows(path: Path, text: str) -> Iterator[tuple[int, Any]]:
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
            raise InputError(f"{path}:{line}: {cause_of(error)}") from None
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


def cause_of(error: BaseException) -> str:
    return "the nesting is too deep" if isinstance(error, RecursionError) else str(error)
