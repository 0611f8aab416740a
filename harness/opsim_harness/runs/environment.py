"""The versions behind a run."""

import platform
from importlib.metadata import version
from pathlib import Path

from opsim_cases.data import DATA_VERSION
from opsim_harness.backends.protocol import Target
from opsim_harness.storage import short_digest

DATA_KEY = "input data"  # the version of the way in which values are drawn


def versions(target: Target) -> dict[str, str]:
    return {
        **{name: version(name) for name in ("opsim", "numpy", "ml_dtypes")},
        "python": platform.python_version(),
        "machine": platform.machine(),
        DATA_KEY: str(DATA_VERSION),
        **target.versions,
        **{Path(path).name: short_digest(path) for path in target.settings.plugins},
    }
