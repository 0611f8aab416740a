"""`opsim-test baseline`: recording a run, whole or in part."""

import dataclasses
from pathlib import Path

from msgspec.structs import replace

from opsim_cases.errors import InputError
from opsim_harness.runs.baseline import (
    Snapshot,
    entry_for,
    load_baseline_file,
    note_of,
    save_baseline,
    snapshot_of,
)
from opsim_harness.runs.digest_folder import SETTINGS_FILE, condense, is_digest, load_digest, save_digest
from opsim_harness.runs.regression import mismatches, selected_by
from opsim_harness.runs.stored_runs import load_run
from opsim_harness.storage import SUMMARY
from opsim_reports.model import Row
from opsim_reports.text import count


def record(folder: Path, path: Path, note: str | None, as_digest: bool = False) -> str:
    """Replace the baseline with the run.

    A row that still fails or skips in the same way keeps its note, and one that is intermittent stays so.
    """
    run = _complete_run(folder)
    old = _rows_in(path, as_digest)
    entries: dict[str, Row] = {}
    for name, row in run.rows.items():
        before = old.get(name)
        is_same = before is not None and (before.verdict, before.reason) == (row.verdict, row.reason)
        is_as_known = is_same or row.verdict == "pass"
        if before and before.is_intermittent and before.fingerprint == row.fingerprint and is_as_known:
            entries[name] = before
            continue
        entries[name] = entry_for(
            row, (note_of(before) if is_same else "") or (note or "" if row.is_failing else "")
        )
    if as_digest:
        save_digest(condense(run, entries), path)
    else:
        save_baseline(dataclasses.replace(run, rows=entries), path)
    failing = sum(row.is_failing for row in entries.values())
    return f"Recorded {count(len(run.rows), 'case')} in {path}, with {count(failing, 'known failure')}."


def accept(folder: Path, path: Path, keyword: str, note: str | None, is_intermittent: bool) -> str:
    """Take from the run only the rows that `keyword` selects, and drop those of them that have vanished."""
    run, baseline = _complete_run(folder), load_baseline_file(path)
    if different := mismatches(baseline.header, run.header):
        raise InputError(f"{path} was recorded under other settings ({'; '.join(different)})")
    ids = {*run.rows, *baseline.rows}
    taken = run.select(keyword, ids)
    was_selected = selected_by(run, baseline).keys()
    vanished = {row.id for row in baseline.select(keyword, ids)} & was_selected - run.rows.keys()
    if not taken and not vanished:
        raise InputError(f"-k {keyword!r} selects no case of {folder}")
    for row in taken:
        kept = "" if row.verdict == "pass" else note_of(baseline.rows.get(row.id))
        marked = replace(row, is_intermittent=True) if is_intermittent else row
        baseline.rows[row.id] = entry_for(marked, kept if note is None else note)
    for name in vanished:
        del baseline.rows[name]
    save_baseline(baseline, path)
    return f"Updated {count(len(taken), 'row')} of {path}, and removed {len(vanished):,}."


def _rows_in(path: Path, as_digest: bool) -> dict[str, Row]:
    """Load the rows that are about to be replaced, and refuse to replace what is no such baseline."""
    if not as_digest:
        if is_digest(path):
            raise InputError(f"{path} is a digest; add --digest to record it again")
        return load_baseline_file(path).rows if path.is_file() and path.stat().st_size else {}
    if path.is_file() or (path / SUMMARY).exists():
        raise InputError(f"--digest writes a folder of its own, but {path} is a file or a run's output")
    if not is_digest(path):
        return {}
    try:
        return load_digest(path).rows
    except InputError as error:
        raise InputError(f"{error}. Restore it to keep its notes, or delete {path / SETTINGS_FILE}") from None


def _complete_run(folder: Path) -> Snapshot:
    run = snapshot_of(load_run(folder))
    if not run.is_complete:
        raise InputError(f"the run in {folder} did not finish, so it cannot serve as a baseline")
    return run
