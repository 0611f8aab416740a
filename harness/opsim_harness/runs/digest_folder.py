"""A baseline as a digest: a folder with a file of settings and coverage, and a small file for each suite."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.runs.baseline import BaselineLines, Entry, Header, Kind, Snapshot, note_of, stored_header
from opsim_harness.runs.groups import Group, GroupKey, is_plain_pass, summarise
from opsim_harness.storage import encode_document, write_atomically
from opsim_reports.model import FILE_PREFIX, FileCoverage, Row

DIGEST_FORMAT = 2
SETTINGS_FILE = "_settings.jsonl"
_LONGEST_NAME = 120
_FIRST_LINE = re.compile(rb'(\xef\xbb\xbf)?\{"kind":"opsim-baseline","format":\d+,"part":')


class _SuiteHeader(Kind, kw_only=True):
    groups: int
    rows: int


def condense(run: Snapshot, entries: dict[str, Row]) -> Snapshot:
    """Make a digest of the run. `entries` are its rows as a baseline would list them."""
    listed = {name: entry for name, entry in entries.items() if not is_plain_pass(entry) or note_of(entry)}
    members: defaultdict[GroupKey, list[Row]] = defaultdict(list)
    for row in run.rows.values():
        if row.id not in listed:
            members[GroupKey(row.source, row.api, row.dtype)].append(row)
    return replace(run, rows=listed, groups={key: summarise(key, rows) for key, rows in members.items()})


def is_digest(folder: Path) -> bool:
    return (folder / SETTINGS_FILE).is_file()


def save_digest(snapshot: Snapshot, folder: Path) -> None:
    """Replace the digest in `folder`, and touch no other file there."""
    contents = _encode(snapshot, folder)
    earlier = set(_digest_files(folder))
    for path in contents.keys() - earlier:
        if path.exists():
            raise InputError(f"{path} is not part of a digest; move it away, or choose another folder")
    folder.mkdir(parents=True, exist_ok=True)
    for path, content in contents.items():
        write_atomically(path, content)
    for path in earlier - contents.keys():
        path.unlink()


def load_digest(folder: Path) -> Snapshot:
    settings = BaselineLines(folder / SETTINGS_FILE, DIGEST_FORMAT)
    header = settings.take(Header, 1)[0]
    snapshot = settings.snapshot(header, settings.take(FileCoverage, header.host_files))
    snapshot.name = str(folder)
    for path in _digest_files(folder):
        if path.name != SETTINGS_FILE:
            lines = BaselineLines(path, DIGEST_FORMAT)
            counts = lines.take(_SuiteHeader, 1)[0]
            snapshot.groups |= {group.key: group for group in lines.take(Group, counts.groups)}
            snapshot.rows |= {entry.id: entry for entry in lines.take(Entry, counts.rows)}
    if snapshot.case_count != header.cases:
        raise InputError(
            f"{folder}: a file of the digest is missing, cut short or was edited: {SETTINGS_FILE} announces "
            f"{header.cases:,} cases, but the files hold {snapshot.case_count:,}"
        )
    return snapshot


def _encode(snapshot: Snapshot, folder: Path) -> dict[Path, bytes]:
    groups: defaultdict[str, list[Group]] = defaultdict(list)
    rows: defaultdict[str, list[Row]] = defaultdict(list)
    for key, group in sorted(snapshot.groups.items()):
        groups[_file_name(key.source)].append(group)
    for _, row in sorted(snapshot.rows.items()):
        rows[_file_name(row.source)].append(row)
    contents = {}
    for name in {*groups, *rows}:
        counts = _SuiteHeader(
            kind="opsim-baseline",
            format=DIGEST_FORMAT,
            part="cases",
            groups=len(groups[name]),
            rows=len(rows[name]),
        )
        contents[folder / name] = msgspec.json.Encoder().encode_lines([counts, *groups[name], *rows[name]])
    header = msgspec.structs.replace(stored_header(snapshot, folder), format=DIGEST_FORMAT, part="settings")
    contents[folder / SETTINGS_FILE] = b"".join(map(encode_document, [header, *snapshot.coverage.files]))
    return contents


def _file_name(source: str) -> str:
    """Name a source's file safely. Sources whose names come out alike share a file."""
    words = re.sub(r"[^a-z0-9_]+", "-", source.removeprefix(FILE_PREFIX).lower()).strip("-_")
    return f"{words[:_LONGEST_NAME] or 'cases'}.jsonl"


def _digest_files(folder: Path) -> list[Path]:
    found = []
    for path in sorted(filter(Path.is_file, folder.glob("*.jsonl"))):
        with path.open("rb") as file:
            if _FIRST_LINE.match(file.read(100)):
                found.append(path)
    return found
