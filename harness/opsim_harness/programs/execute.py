"""`opsim-test exec`: this process is the simulator, so results outlive the program."""

import operator
import os
import signal
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec

from opsim.cfront.server import Server
from opsim.configuration import configure
from opsim.registry import SIGNATURES
from opsim.socs import DEFAULT_SOC, SOCS
from opsim_harness.backends.guardian import SIGNAL_SECONDS, fork_guardian
from opsim_harness.backends.isolation import signal_name
from opsim_harness.backends.protocol import HostRunner
from opsim_harness.measuring.tracing import Recorder
from opsim_harness.programs.build import compile_program
from opsim_harness.programs.verify import Verifier
from opsim_harness.runs.request import Request
from opsim_harness.runs.session import Session
from opsim_harness.runs.setup import RunSetup
from opsim_harness.runs.stopping import Stop
from opsim_harness.targets import find_target
from opsim_harness.workers.events import NewArcs
from opsim_reports.model import FILE_PREFIX, Result, Settings, Summary, Verdict
from opsim_reports.terminal import Terminal
from opsim_reports.text import storable

_POLL_SECONDS = 0.02


class Program(NamedTuple):
    sources: Sequence[Path]
    flags: Sequence[str]  # for the compiler
    arguments: Sequence[str]
    is_verified: bool
    command: list[str]  # all the arguments of `exec`, which `replay` gives again


def execute(program: Program, settings: Settings, request: Request, may_choose_soc: bool) -> int:
    """Return the program's own exit status if that is not 0, and otherwise the gate's."""
    name = storable(program.sources[0].name)
    binary = compile_program(program.sources, program.flags)
    if may_choose_soc:
        settings = msgspec.structs.replace(settings, soc=_soc_for(binary))
    setup = RunSetup(find_target(settings), request)
    summary = setup.new_summary([FILE_PREFIX + name], {})
    summary.program, summary.command = name, program.command
    with Session(setup, summary) as session:
        os.environ["ASCEND_PROCESS_LOG_PATH"] = str(setup.logs)
        state = configure(settings.soc, faults=settings.faults, binaries=settings.binaries)
        verifier = Verifier(state, setup.target, FILE_PREFIX + name)
        run_host: HostRunner = operator.call
        if request.measures_coverage:
            run_host = Recorder(lambda arcs: session.consume(NewArcs(arcs))).run
        server = Server(
            state, lambda misuse: None, run_host, verifier.observe if program.is_verified else None
        )
        code = _run(binary, [name, *program.arguments], server, settings.timeout, session.stop)
        stuck_in, seconds = server.call_in_progress, session.stop.seconds
        server.finish(check_leaks=code is not None and code >= 0)

        def add(suffix: str, verdict: Verdict, reason: str | None, message: str, seconds: float = 0) -> None:
            row = name + suffix, name, verdict, reason, None, 0, FILE_PREFIX + name, ""
            session.consume(Result(*row, message=storable(message), seconds=round(seconds, 6)))

        for result in verifier.results:
            session.consume(result)
        for misuse in server.checker.found.values():
            if misuse.is_error:
                add(f"/{misuse.kind}/{misuse.call}", "error", misuse.kind, str(misuse))
            else:
                summary.warnings.append(str(misuse))
        problems = []
        if session.stop.cause is None:
            add("", *_ending(code, stuck_in, settings.timeout), seconds)
            if program.is_verified:
                problems = _check_launches(server.apis, verifier, summary)
        Terminal().summary(session.conclude(server.apis, int(session.stop.cause is not None), problems))
    if session.stop.is_interruption or not code:
        return session.exit_status()
    return code if code > 0 else 128 - code


def _check_launches(planned: set[str], verifier: Verifier, summary: Summary) -> list[str]:
    """Fail a program that launched nothing, and warn of each entry point that it only planned."""
    if not verifier.results:
        return [
            "Nothing was launched, so no value was verified. "
            "For a program that only tests refusals or the runtime, add --no-verify."
        ]
    if idle := sorted(planned - {result.api for result in verifier.results}):
        summary.warnings.append(f"No launch followed the first phase of {', '.join(idle)}.")
    return []


def _soc_for(binary: Path) -> str:
    """The default SoC, unless only another has every operator that the program links."""
    content = binary.read_bytes()
    linked = [each for api, each in SIGNATURES.items() if f"\0{api}GetWorkspaceSize\0".encode() in content]
    suitable = (soc for soc in SOCS.values() if all(soc in each.contract.socs for each in linked))
    return next(suitable, DEFAULT_SOC).name


def _run(binary: Path, argv: list[str], server: Server, timeout: float, stop: Stop) -> int | None:
    """Return the program's exit code, or None if it had to be stopped."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            argv,
            executable=binary,
            env=os.environ | {"OPSIM_CONTROL_FD": str(theirs.fileno())},
            pass_fds=[theirs.fileno()],
            preexec_fn=fork_guardian,
            restore_signals=False,  # a reader that closes the pipe must not crash the program
        )
    threading.Thread(target=server.accept, args=(ours,), daemon=True).start()
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    deadline = time.monotonic() + timeout
    while waiter.is_alive() and stop.cause is None and time.monotonic() < deadline:
        waiter.join(_POLL_SECONDS)
    if waiter.is_alive():
        process.terminate()
        waiter.join()
        return None
    if process.returncode == -signal.SIGTERM:
        time.sleep(SIGNAL_SECONDS)
    return process.returncode


def _ending(code: int | None, call: str | None, timeout: float) -> tuple[Verdict, str | None, str]:
    place = f" in {call}" if call else ""
    if code is None:
        return (
            "timeout",
            call or "program",
            f"The program was still running{place} after {timeout:g} s, and was killed.",
        )
    if code < 0:
        cause = signal_name(-code)
        return "crash", cause, f"The program died of {cause}{place}."
    return ("fail", "status", f"The program exited with status {code}.") if code else ("pass", None, "")
