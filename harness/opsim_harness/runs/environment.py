"""The versions behind a run."""

import platform
from importlib.metadata import version
from pathlib import Path

import opsim_cases
import opsim_harness.judging
import opsim_oracles
from opsim_cases.data import DATA_VERSION
from opsim_harness.backends.protocol import Target
from opsim_harness.plugin_loading import installed_plugin_files
from opsim_harness.storage import short_digest, source_digest

DATA_KEY = "input data"  # the version of the way in which values are drawn
SIMULATOR_KEY, JUDGE_KEY = "simulator", "suites and judge"
OPSIM_KEYS = ("opsim", SIMULATOR_KEY, JUDGE_KEY, DATA_KEY)
MACHINE_KEYS = ("machine", "python", "numpy", "ml_dtypes")  # no verdict should depend on these


def versions(target: Target) -> dict[str, str]:
    return {
        **{name: version(name) for name in ("opsim", "numpy", "ml_dtypes")},
        "python": platform.python_version(),
        "machine": platform.machine(),
        DATA_KEY: str(DATA_VERSION),
        JUDGE_KEY: source_digest(opsim_cases, opsim_oracles, opsim_harness.judging),
        **target.versions,
        **{name: short_digest(path) for name, path in installed_plugin_files().items()},
        **{Path(path).name: short_digest(path) for path in target.settings.plugins},
    }
