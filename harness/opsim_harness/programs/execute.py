"""`opsim-test exec`: this process is the simulator, so results outlive the program."""

import operator
import os
import socket
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import msgspec

from opsim.cfront.server import Server
from opsim.runtime import machine
from opsim.socs import DEFAULT_SOC, SOCS
from opsim_cases.record import records
from opsim_harness.backends import find_target
from opsim_harness.backends.isolation import die_with_parent, signal_name
from opsim_harness.measuring.tracing import Recorder
from opsim_harness.programs.build import compile_program
from opsim_harness.programs.verify import Verifier
from opsim_harness.runs.request import Request
from opsim_harness.runs.session import INTERRUPTED, Session
from opsim_reports.model import FILE_PREFIX, Result, Settings, Verdict
from opsim_reports.terminal import Terminal

_POLL_SECONDS = 0.02


def execute(
    sources: Sequence[Path],
    flags: Sequence[str],
    arguments: Sequence[str],
    verifies: bool,
    settings: Settings,
    request: Request,
    may_choose_soc: bool,
) -> int:
    """The program's own exit status if that is not 0, and otherwise the gate's."""
    name, terminal = sources[0].name, Terminal()
    binary = compile_program(sources, flags)
    if may_choose_soc:
        settings = msgspec.structs.replace(settings, soc=_soc_for(binary))
    target = find_target(settings)
    session = Session(target, request, terminal, scope=[FILE_PREFIX + name])
    session.run.summary.program = name
    with session:
        os.environ["ASCEND_PROCESS_LOG_PATH"] = str(session.logs)
        state = machine.configure(settings.soc, faults=settings.faults, binaries=settings.binaries)
        verifier = Verifier(state, target, FILE_PREFIX + name)
        run_host = Recorder(session.add_arcs).run if request.measures_coverage else operator.call
        server = Server(state, lambda misuse: None, run_host, verifier.observe if verifies else None)
        code = _run(binary, [name, *arguments], server, session)
        stuck_in = server.call_in_progress
        server.finish(check_leaks=code is not None and code >= 0)

        def add(suffix: str, verdict: Verdict, reason: str | None, message: str) -> None:
            session.add(
                Result(name + suffix, name, verdict, reason, None, 0, FILE_PREFIX + name, "", message=message)
            )

        for result in verifier.results:
            session.add(result)
        for misuse in server.checker.found.values():
            if misuse.is_error:
                add(f"/{misuse.kind}/{misuse.call}", "error", misuse.kind, str(misuse))
            else:
                session.run.summary.warnings.append(str(misuse))
        if session.stopped_by is None:
            add("", *_ending(code, stuck_in, settings.timeout))
        session.run.summary.selected = len(session.run.results)
        session.conclude(server.apis, unfinished=int(session.stopped_by is not None))
    if session.stopped_by == INTERRUPTED or not code:
        return session.exit_status
    return code if code > 0 else 128 - code


def _soc_for(binary: Path) -> str:
    """The default SoC, unless only another has every operator that the program links."""
    content = binary.read_bytes()
    linked = [
        (api, record) for api, record in records().items() if f"\0{api}GetWorkspaceSize\0".encode() in content
    ]
    suitable = (
        soc for soc in SOCS.values() if all(soc in record.supported_socs(api) for api, record in linked)
    )
    return next(suitable, DEFAULT_SOC).name


def _run(binary: Path, argv: list[str], server: Server, session: Session) -> int | None:
    """None if the program had to be stopped."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    environment = os.environ | {"OPSIM_CONTROL_FD": str(theirs.fileno())}
    with theirs:
        process = subprocess.Popen(
            argv, executable=binary, env=environment, pass_fds=[theirs.fileno()], preexec_fn=die_with_parent
        )
    threading.Thread(target=server.accept, args=(ours,), daemon=True).start()
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    deadline = time.monotonic() + session.settings.timeout
    while waiter.is_alive() and session.stopped_by is None and time.monotonic() < deadline:
        waiter.join(_POLL_SECONDS)
    if not waiter.is_alive():
        return process.returncode
    process.kill()
    waiter.join()
    return None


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
