"""Being the simulator for one program, until it ends."""

import contextlib
import operator
import os
import signal
import socket
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import NamedTuple, NoReturn

from opsim.cfront.findings import Misuse
from opsim.cfront.server import Server
from opsim.configuration import configure
from opsim_harness.backends.guardian import SIGNAL_SECONDS, die_with_parent, fork_guardian
from opsim_harness.backends.isolation import CONTEXT, end_process, start_process
from opsim_harness.backends.protocol import HostRunner, Target
from opsim_harness.counters import DUMP_SIGNAL, FATAL_SIGNALS, leave, save_counters_in
from opsim_harness.measuring.tracing import Recorder
from opsim_harness.programs.kernel_launches import KernelLaunches
from opsim_harness.programs.verify import Verifier
from opsim_harness.runs.stopping import Stop
from opsim_harness.sources.kernels.programs import KernelProgram
from opsim_harness.sources.stacks import explain_death, print_stack_on
from opsim_harness.workers.events import Event, GcovCounters, NewArcs
from opsim_harness.workers.traces import Traces

_POLL_SECONDS = 0.02
_SECONDS_TO_FINISH = 2.0


class Launch(NamedTuple):
    binary: Path
    argv: list[str]
    source: str  # as its results name it
    is_verified: bool
    measures_coverage: bool
    kernels: KernelProgram | None = None  # if the program launches kernels of its own


class Ending(NamedTuple):
    code: int | None  # None if the program had to be stopped
    call: str | None = None  # the one that it was in
    misuses: Sequence[Misuse] = ()
    planned: frozenset[str] = frozenset()  # the entry points whose first phase it called
    place: str = ""  # the line of the operator's own code, if that died or hung
    details: str = ""


def serve(
    launch: Launch, target: Target, stop: Stop, emit: Callable[[Event], object], errors: int = 2
) -> Ending:
    """Serve from this process, so that results outlive the program. `errors` is the program's stderr."""
    settings = target.settings
    machine = configure(settings.soc, faults=settings.faults, binaries=settings.binaries)
    verifier = Verifier(machine, target, launch.source, emit)
    run_host: HostRunner = operator.call
    if target.is_built_from_source:
        run_host = verifier.watch_first_phase
    elif launch.measures_coverage:
        run_host = Recorder(lambda arcs: emit(NewArcs(arcs))).run
    server = Server(machine, lambda misuse: None, run_host, verifier.observe if launch.is_verified else None)
    if launch.kernels:
        KernelLaunches(launch.kernels, machine, server, settings, launch.source, emit, errors)
    code = _run(launch, server, settings.timeout, stop, errors)
    stuck_in = server.call_in_progress
    if stuck_in and (target.is_built_from_source or launch.kernels):
        time.sleep(_SECONDS_TO_FINISH)
        if server.call_in_progress:
            signal.pthread_kill(server.serving_thread, DUMP_SIGNAL)  # It prints its stack, and ends us all.
    server.finish(check_leaks=code is not None and code >= 0)
    return Ending(code, stuck_in, list(server.checker.found.values()), frozenset(server.apis))


def serve_apart(launch: Launch, target: Target, stop: Stop, emit: Callable[[Event], object]) -> Ending:
    """Serve from a child process, since the operator's own code runs in it and may crash."""
    ours, theirs = CONTEXT.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(prefix="opsim-") as scratch:
        traces, ending = Traces(Path(scratch)), None
        child = start_process(_serve_as_child, launch, target, stop, theirs, traces, Path(scratch))
        theirs.close()
        with contextlib.suppress(EOFError):
            while ending is None:
                if stop.cause:
                    child.terminate()
                if ours.poll(_POLL_SECONDS):
                    message = ours.recv()
                    if isinstance(message, Ending):
                        ending = message
                    else:
                        emit(message)
        child.join(10 * _SECONDS_TO_FINISH)
        end_process(child)
        if launch.measures_coverage and target.is_built_from_source:
            emit(GcovCounters(target.read_counters(Path(scratch))))
    if ending is not None:
        os.write(2, os.fsencode(traces.printed()))
        return ending
    death = target.explain_death(traces.printed())
    if launch.kernels and not (death and death[0]):
        death = explain_death(traces.printed(), launch.kernels.folders)
    place, details = death or ("", f"\n{traces.printed()[-1500:]}")
    code = None if child.exitcode == DUMP_SIGNAL else -abs(child.exitcode or signal.SIGKILL)
    return Ending(code, "the operator's code", place=place, details=details)


def _serve_as_child(
    launch: Launch, target: Target, stop: Stop, connection: Connection, traces: Traces, scratch: Path
) -> NoReturn:
    die_with_parent()
    errors, lock = os.dup(2), threading.Lock()
    os.dup2(traces.descriptor, 2)
    save_counters_in(scratch)

    def send(message: Event | Ending) -> None:
        with lock:
            connection.send(message)

    if launch.kernels:
        print_stack_on(launch.kernels.stack_printer, (*FATAL_SIGNALS, DUMP_SIGNAL))
    target.open("", lambda call: None, operator.call)
    send(serve(launch, target, stop, send, errors))
    leave(0, saves_counters=True)


def _run(launch: Launch, server: Server, timeout: float, stop: Stop, errors: int) -> int | None:
    """Return the program's exit code, or None if it had to be stopped."""
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            launch.argv,
            executable=launch.binary,
            stderr=errors,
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
