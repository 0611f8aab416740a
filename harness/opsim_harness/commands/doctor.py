"""`opsim-test doctor`: what is installed, and which kernels can be reached."""

import shutil
import subprocess
from collections import Counter

from opsim.dtypes import STANDARD
from opsim_cases.errors import InputError
from opsim_cases.model import tensors_in
from opsim_harness.backends.libraries import cann_home
from opsim_harness.backends.protocol import Target
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.missing_binary import Gap
from opsim_harness.judging.precheck import probe_for
from opsim_harness.measuring.gcov import why_too_old
from opsim_harness.runs.environment import versions
from opsim_harness.selection import select
from opsim_harness.toolchain import find_compiler
from opsim_harness.workers.schedule import run_jobs
from opsim_harness.workers.worker import RunConfig
from opsim_reports.model import Result
from opsim_reports.terminal import Terminal

_REMEDIES = {
    "absent": "no library exports the entry point. Install its ops package, or name its library with --lib.",
    "no-package": (
        f"{Gap.PACKAGE.value}. Install the ops package for this SoC. For a custom operator, "
        "install its package and name its folder in ASCEND_CUSTOM_OPP_PATH."
    ),
    "missing": f"{Gap.DTYPE.value}. Build the operator with that dtype, or use a release that has it.",
    "silent": (
        "the launch succeeds and writes nothing. Check that kernels and tiling were built for this SoC."
    ),
    "hang": "the kernel timed out. Check the device with npu-smi, and that the AI CPU kernels are installed.",
    "crash": "the process died. Check that all libraries come from one CANN version.",
    "refused": "a documented call is refused. `opsim-test run` shows the device's message.",
    "wrong": "the kernel runs, but fails a benign call. `opsim-test run` shows the elements.",
}
_STATES = {
    "missing-binary": "missing",
    "no-output": "silent",
    "status": "refused",
    "timeout": "hang",
    "crash": "crash",
}


def examine(target: Target, workers: int, terminal: Terminal) -> int:
    """1 if there is a gap."""
    terminal.heading(target.settings)
    found = {
        "CANN": str(cann_home() or "not found"),
        "compiler": _version(_compiler()),
        "gcov": _version("gcov"),
    }
    for name, value in (versions(target) | found).items():
        terminal.say(f"{name}: {value}", indent=2)
    terminal.providers(target.providers)
    old_gcov = why_too_old(["gcov"]) if shutil.which("gcov") else None
    for warning in filter(None, [*target.warnings, old_gcov]):
        terminal.say(f"WARNING {warning}", "yellow")
    states = _reach(target, workers)
    dtypes = [dtype for dtype in STANDARD if any(str(dtype) in line for line in states.values())]
    terminal.say()
    terminal.table(
        ["Entry point", *(dtype.short for dtype in dtypes)],
        ([api, *(line.get(str(dtype), "") for dtype in dtypes)] for api, line in states.items()),
    )
    gaps = Counter(state for line in states.values() for state in line.values() if state != "ok")
    terminal.say()
    for state, number in gaps.items():
        terminal.say(f"{state} ({number:,}): {_REMEDIES[state]}", "yellow")
    if not gaps:
        terminal.say("Every kernel that was probed can be reached.", "green")
    return int(bool(gaps))


def _reach(target: Target, workers: int) -> dict[str, dict[str, str]]:
    """Find the worst state of each entry point and dtype, over the routes of calls in that one dtype."""
    probes: dict[str, Job] = {}
    results = []
    for each in select(target.settings, target.suites):
        if each.case.soc or len({tensor.dtype for tensor in tensors_in(*each.case.args.values())}) != 1:
            continue
        job = prepare(each, target)
        if isinstance(job, Result):
            results += [job] if job.reason == "missing-binary" and each.case.compares_values else []
        elif job.probe_id and job.probe_id not in probes and job.elements < 1 << 20:
            probes[job.probe_id] = probe_for(job)
    absent = {result.api for result in results}
    events = run_jobs(RunConfig(target), probes.values(), workers)
    results += [event for event in events if isinstance(event, Result)]
    states: dict[str, dict[str, str]] = {}
    for result in sorted(results, key=lambda result: (result.api, result.verdict != "pass")):
        if result.reason not in ("unsupported", "probe-failed"):
            state = "absent" if result.api in absent else _state(result)
            states.setdefault(result.api, {})[result.dtype] = state
    return states


def _state(probe: Result) -> str:
    if probe.verdict == "pass":
        return "ok"
    if probe.reason == "missing-binary" and Gap.PACKAGE.value in probe.message:
        return "no-package"
    return _STATES.get(probe.verdict) or _STATES.get(probe.reason or "", "wrong")


def _compiler() -> str:
    try:
        return find_compiler()[0]
    except InputError:
        return "g++"


def _version(program: str) -> str:
    if not shutil.which(program):
        return "not found"
    return subprocess.run(
        [program, "--version"], capture_output=True, text=True, errors="replace"
    ).stdout.partition("\n")[0]
