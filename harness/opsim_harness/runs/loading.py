"""Opening whatever a run can be compared with."""

from pathlib import Path

from opsim_cases.errors import InputError
from opsim_harness.runs.baseline import Snapshot, load_baseline_file, snapshot_of
from opsim_harness.runs.digest_folder import SETTINGS_FILE, is_digest, load_digest
from opsim_harness.runs.stored_runs import load_run
from opsim_harness.storage import SUMMARY


def load_snapshot(path: Path) -> Snapshot:
    """Load a baseline file, a digest's folder, or a run's output folder."""
    if not path.is_dir():
        return load_baseline_file(path)
    if is_digest(path):
        return load_digest(path)
    if not (path / SUMMARY).exists():
        raise InputError(f"{path} holds no {SUMMARY} of a run, and no {SETTINGS_FILE} of a digest")
    return snapshot_of(load_run(path))
