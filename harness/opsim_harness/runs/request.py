"""How to run, as opposed to Settings, which decide the verdicts."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from opsim_cases.errors import InputError
from opsim_harness.backends.protocol import Target
from opsim_harness.runs.gates import Gates
from opsim_harness.toolchain import usable_cores
from opsim_reports.model import Summary

_MOST_WORKERS = 16


@dataclass(kw_only=True)
class Request:
    out: Path
    workers: int | None = None
    measures_coverage: bool = True
    is_verbose: bool = False
    max_failures: int | None = None
    gates: Gates = field(default_factory=Gates)
    baseline: Path | None = None
    allows_mismatch: bool = False
    gcov_build: Path | None = None
    gcov_tool: str = "gcov"
    max_seconds: float | None = None
    shard: tuple[int, int] | None = None
    resumes: bool = False
    ray_address: str | None = None
    repeats: int = 1

    def workers_for(self, target: Target) -> int:
        return self.workers or len(target.devices) or min(usable_cores(), _MOST_WORKERS)

    def measure_as(self, earlier: Summary, folder: Path) -> None:
        """Coverage goes on as in the stored run in `folder`, unless told otherwise."""
        self.measures_coverage &= earlier.measures_coverage or earlier.gcov_build is not None
        if self.measures_coverage and earlier.gcov_build and self.gcov_build is None:
            self.gcov_build = Path(os.path.relpath(folder.resolve() / earlier.gcov_build))
            if not self.gcov_build.is_dir():
                raise InputError(
                    f"{folder} measured the build in {self.gcov_build}, "
                    "which is not here; name it with --gcov"
                )
