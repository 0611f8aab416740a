"""`opsim-test export`: cases as one C++ program that needs only CANN."""

import math
import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from opsim_cases.errors import InputError
from opsim_harness.backends.protocol import Target
from opsim_harness.backends.simulator import Simulator
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import SENTINEL
from opsim_harness.judging.tolerance import load_table
from opsim_harness.measuring.tracing import Recorder
from opsim_harness.programs.program_text import MARK, build_line_for, program_lines
from opsim_harness.selection import select
from opsim_harness.storage import write_atomically
from opsim_reports.model import FILE_PREFIX, Settings
from opsim_reports.text import count

# A suite has thousands of cases, so its large ones would make a program of gigabytes.
_LARGEST_FROM_SUITE, _LARGEST_CHOSEN = 4200, 1 << 22


def export(target: Target, path: Path, is_covering: bool, has_size_limit: bool) -> list[str]:
    """Write the program, and return what to tell the user."""
    settings = target.settings
    if is_covering and target.is_built_from_source:
        raise InputError("--covering follows the model's host files, so it cannot go with --source")
    if path.exists() and path.stat().st_size and not path.read_bytes().startswith(MARK.encode()):
        raise InputError(f"{path} was not written by opsim; move it away, or choose another name")
    table = load_table(settings.tolerance, settings.tolerance_text)
    if any(
        entry.row.share or min(entry.row.cap, entry.row.mean) < math.inf for entry in table.entries.values()
    ):
        raise InputError(
            f"the tolerance {table.name} judges a whole tensor, "
            "but an exported program has a bound for each element"
        )
    selected, jobs, left_out = select(settings, target.suites), [], Counter[str]()
    for each in selected:
        job = prepare(each, target)
        is_chosen = is_covering or each.source.startswith(FILE_PREFIX) or len(selected) < 100
        largest = (
            settings.max_elements if has_size_limit else _LARGEST_CHOSEN if is_chosen else _LARGEST_FROM_SUITE
        )
        why_not = (
            _why_left_out(job, settings, largest) if isinstance(job, Job) else f"are {job.reason or 'broken'}"
        )
        left_out[why_not] += 1
        jobs += [job] if isinstance(job, Job) and not why_not else []
    notes = [f"Left out: {number:,} that {why}." for why, number in left_out.items() if why]
    if not jobs:
        raise InputError(" ".join(["no case can be exported.", *notes]))
    if any(job.case.tolerance for job in jobs):
        jobs = [replace(job, case=job.case.but(tolerance=())) for job in jobs]
        notes.append(f"The file's tolerances judge whole tensors, so the bounds are those of {table.name}.")
    jobs = _covering(jobs, settings) if is_covering else jobs
    write_atomically(path, "\n".join(program_lines(jobs, settings, table, build_line_for(path))).encode())
    return [
        f"Wrote {count(len(jobs), 'case')} for {settings.soc} to {path}.",
        *notes,
        "Build it where CANN is:",
        f"  {build_line_for(path)}",
    ]


def _why_left_out(job: Job, settings: Settings, largest: int) -> str:
    case = job.case
    obstacles = {
        "launch a kernel by name": job.call.signature.is_kernel,
        "name another SoC (see --soc)": job.call.soc.name != settings.soc,
        "test a rule that CANN is not known to enforce": case.expect.is_simulator_only,
        "only plan a call": case.expect.is_first_phase_only,
        "have no oracle (see --reference)": job.lacks_oracle and job.numerics is not None,
        "need another number of cores": case.cores is not None,
        "misuse the second phase": bool(case.expect.launch_status),
        "expect success from an invalid call": bool(job.broken_rule and not case.expect.status),
        f"have more than {largest:,} elements (see --max-elements)": job.elements > largest,
    }
    return next((why for why, applies in obstacles.items() if applies), "")


def _covering(jobs: list[Job], settings: Settings) -> list[Job]:
    """Greedily choose few and small cases that take every arc of the host files that all of them take."""
    os.environ["ASCEND_GLOBAL_LOG_LEVEL"] = "4"
    recorder = Recorder(lambda arcs: None)
    footprints: dict[frozenset[object], Job] = {}

    def run_host(host_code: Callable[[], Any]) -> Any:
        answer, footprint = recorder.footprint(host_code)
        footprints.setdefault(footprint, job)
        return answer

    simulator = Simulator(settings, lambda call: None, run_host)
    # A handful of elements would check little, so such cases come last.
    for job in sorted(jobs, key=lambda job: (job.elements < 16, job.elements)):
        simulator.execute(job.call, None, SENTINEL, job.case.null)
    chosen, missing = [], frozenset[object]().union(*footprints)
    while missing:
        best = max(footprints, key=lambda footprint: len(footprint & missing))
        chosen.append(footprints[best])
        missing -= best
    return chosen
