"""Finding a kernel's entry in its source."""

import re
from dataclasses import dataclass
from pathlib import Path

from opsim_harness.sources.finding import code_of

_ATTRIBUTES = r'(?:extern\s+"C"|__\w+__(?:\s*\([^{};]*?\))?|inline|static)\s+'
_ENTRY = re.compile(
    rf"(?:\btemplate\s*<(?P<template>[^{{}};]*?)>\s*)?(?:{_ATTRIBUTES})*?__global__\s+(?:{_ATTRIBUTES})*"
    r"void\s+(?P<name>\w+)\s*\("
)


@dataclass(frozen=True, kw_only=True)
class Entry:
    file: Path
    name: str
    place: str
    # For each parameter of its template, whether it is a type. None if it is not a template.
    takes_types: tuple[bool, ...] | None = None


def entries_in(file: Path) -> list[Entry]:
    """List the definitions, of which the preprocessor may keep only some."""
    text = file.read_text("utf-8", errors="replace")
    entries: list[Entry] = []
    for found in _ENTRY.finditer(code_of(file)):
        name, takes_types = found["name"], None
        if found["template"] is not None:
            parameters = found["template"].split(",")
            takes_types = tuple(bool(re.match(r"\s*(typename|class)\b", each)) for each in parameters)
        spots = [each.end() for each in re.finditer(rf"__global__[^;{{}}]*?\b{name}\b", text)] or [0]
        earlier = sum(entry.name == name for entry in entries)
        line = text.count("\n", 0, spots[min(earlier, len(spots) - 1)]) + 1
        entries.append(Entry(file=file, name=name, place=f"{file}:{line}", takes_types=takes_types))
    return entries
