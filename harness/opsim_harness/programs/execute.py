"""`opsim-test exec`: a user's program on the simulator, with its launches judged and its misuse reported."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from opsim.registry import SIGNATURES
from opsim.socs import DEFAULT_SOC, SOCS, Arch
from opsim_cases.errors import InputError
from opsim_harness.backends.isolation import signal_name
from opsim_harness.backends.protocol import Target
from opsim_harness.programs.build import LIBRARY, cached_sdk, compile_program
from opsim_harness.programs.serving import Ending, Launch, serve, serve_apart
from opsim_harness.runs.request import Request
from opsim_harness.runs.session import Session
from opsim_harness.runs.setup import RunSetup
from opsim_harness.sources.cache import cached_texts
from opsim_harness.sources.kernels.programs import KernelProgram, build_kernel_program, launches_kernels
from opsim_harness.targets import find_target
from opsim_reports.model import FILE_PREFIX, Result, Run, Settings, Verdict
from opsim_reports.terminal import Terminal
from opsim_reports.text import storable


class Program(NamedTuple):
    sources: Sequence[Path]
    flags: Sequence[str]  # for the compiler
    arguments: Sequence[str]
    is_verified: bool
    command: list[str]  # all the arguments of `exec`, which `replay` gives again


def execute(program: Program, settings: Settings, request: Request, may_choose_soc: bool) -> int:
    """Return the program's own exit status if that is not 0, and otherwise the gate's."""
    name = storable(program.sources[0].name)
    target, binary, kernels = _build(program, settings, may_choose_soc)
    setup = RunSetup(target, request)
    summary = setup.new_summary([FILE_PREFIX + name], {})
    summary.program, summary.command = name, program.command
    argv = [name, *program.arguments]
    launch = Launch(binary, argv, FILE_PREFIX + name, program.is_verified, request.measures_coverage, kernels)
    with Session(setup, summary) as session:
        os.environ["ASCEND_PROCESS_LOG_PATH"] = str(setup.logs)
        ending = (serve_apart if target.is_built_from_source or kernels else serve)(
            launch, target, session.stop, session.consume
        )
        problems = []
        if session.stop.cause is None and not ending.place:
            if program.is_verified:
                problems += _check_launches(ending.planned, session.run)
            if target.is_built_from_source and ending.planned.isdisjoint(target.meant_to_offer):
                problems.append(f"The program called none of {', '.join(target.meant_to_offer)}.")

        def add(suffix: str, verdict: Verdict, reason: str | None, message: str) -> None:
            row = name + suffix, name, verdict, reason, None, 0, FILE_PREFIX + name, ""
            result = Result(*row, message=storable(message))
            if not suffix:
                result.seconds, result.place = round(session.stop.seconds, 6), storable(ending.place)
            session.consume(result)

        for misuse in ending.misuses:
            if misuse.is_error:
                add(f"/{misuse.kind}/{misuse.call}", "error", misuse.kind, str(misuse))
            else:
                summary.warnings.append(str(misuse))
        if session.stop.cause is None:
            add("", *_verdict_on(ending, settings.timeout))
        Terminal().summary(session.conclude(ending.planned, int(session.stop.cause is not None), problems))
    if session.stop.is_interruption or not ending.code:
        return session.exit_status()
    return ending.code if ending.code > 0 else 128 - ending.code


def _build(
    program: Program, settings: Settings, may_choose_soc: bool
) -> tuple[Target, Path, KernelProgram | None]:
    if launches_kernels(program.sources):
        target = find_target(settings, is_soc_given=not may_choose_soc)
        if SOCS[target.settings.soc].arch is not Arch.DAV_2201:
            raise InputError(
                f"opsim runs the kernels of ascend910b and ascend910_93, not of {target.settings.soc}"
            )
        sdk = cached_sdk()
        includes = [sdk / "include", sdk / "include/aclnnop", *target.include_folders]
        kernels = build_kernel_program(program.sources, program.flags, includes, sdk / "lib64" / LIBRARY)
        # The library has all of the program, even its `main`.
        empty = cached_texts({"empty.cpp": ""}) / "empty.cpp"
        return target, compile_program([empty], [str(kernels.library)]), kernels
    if settings.source_folders:
        # The operator comes first, since the program needs the headers of its entry points.
        target = find_target(settings, is_soc_given=not may_choose_soc)
        flags = [*program.flags, *(f"-idirafter{folder}" for folder in target.include_folders)]
        return target, compile_program(program.sources, flags), None
    binary = compile_program(program.sources, program.flags)
    soc = _soc_for(binary) if may_choose_soc else settings.soc
    return find_target(msgspec.structs.replace(settings, soc=soc)), binary, None


def _check_launches(planned: Collection[str], run: Run) -> list[str]:
    """Fail a program that launched nothing, and warn of each entry point that it only planned."""
    if not run.results:
        return [
            "Nothing was launched, so no value was verified. "
            "For a program that only tests refusals or the runtime, add --no-verify."
        ]
    if idle := sorted(set(planned) - {result.api for result in run.results}):
        run.summary.warnings.append(f"No launch followed the first phase of {', '.join(idle)}.")
    return []


def _soc_for(binary: Path) -> str:
    """The default SoC, unless only another has every operator that the program links."""
    content = binary.read_bytes()
    linked = [each for api, each in SIGNATURES.items() if f"\0{api}GetWorkspaceSize\0".encode() in content]
    suitable = (soc for soc in SOCS.values() if all(soc in each.contract.socs for each in linked))
    return next(suitable, DEFAULT_SOC).name


def _verdict_on(ending: Ending, timeout: float) -> tuple[Verdict, str | None, str]:
    code, place = ending.code, f" in {ending.call}" if ending.call else ""
    if code is None:
        message = f"The program was still running{place} after {timeout:g} s, and was killed."
        return "timeout", ending.call or "program", message + ending.details
    if code < 0:
        cause = signal_name(-code)
        return "crash", cause, f"The program died of {cause}{place}.{ending.details}"
    return ("fail", "status", f"The program exited with status {code}.") if code else ("pass", None, "")
