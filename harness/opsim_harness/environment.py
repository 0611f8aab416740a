"""What a run stands on: checking that its settings can be used, and the versions behind it."""

import hashlib
import platform
from importlib.metadata import version
from pathlib import Path

import opsim
from opsim.faults.selection import parse_fault
from opsim.runtime.binaries import Binaries
from opsim_cases.data import DATA_VERSION
from opsim_cases.errors import InputError
from opsim_harness.baseline import DATA_KEY
from opsim_harness.tolerance import load_table
from opsim_reports.model import Settings


def check_settings(settings: Settings) -> None:
    load_table(settings.tolerance, settings.tolerance_text)
    try:
        for fault in settings.faults:
            parse_fault(fault)
        Binaries([Path(path) for path in settings.binaries])
    except ValueError as error:
        raise InputError(str(error)) from None


def versions() -> dict[str, str]:
    return {
        **{name: version(name) for name in ("opsim", "numpy", "ml_dtypes")},
        "python": platform.python_version(),
        "machine": platform.machine(),
        DATA_KEY: str(DATA_VERSION),
        "back end": f"sim {version('opsim')}, sha256 {_simulator_digest()}",
    }


def _simulator_digest() -> str:
    """The simulator's source stands where a real back end's libraries would."""
    digest = hashlib.sha256()
    for path in sorted(Path(opsim.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]
