"""Asking a question of foreign code in a child process, which may hang or crash without harm."""

import contextlib
import faulthandler
import multiprocessing
import os
import resource
import signal
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any, NoReturn, TypeVar

import threadpoolctl

from opsim_cases.errors import InputError
from opsim_harness.backends.guardian import fork_guardian

T = TypeVar("T")
# Forked children start in milliseconds, with the jobs and every import in place.
CONTEXT = multiprocessing.get_context("fork")
_LEAST_SECONDS = 30  # a runtime may take far longer to start than any one call
_MOST_SECONDS_TO_END = 3.0
_OMP_PAUSE_HARD = 2


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def start_process(target: Callable[..., object], *arguments: Any) -> BaseProcess:
    end_thread_pools()
    process = CONTEXT.Process(target=target, args=arguments, daemon=True)
    process.start()
    return process


def end_process(process: BaseProcess) -> None:
    """End a detached child and all that it started. It never waits long."""
    deadline = time.monotonic() + _MOST_SECONDS_TO_END
    while process.is_alive() and time.monotonic() < deadline:
        # A child that has only just been forked still has its parent's handler, and misses the signal.
        process.terminate()
        time.sleep(0.001)
    process.kill()


def end_thread_pools() -> None:
    """End OpenMP's threads, such as torch's, since a forked child would wait for them for ever."""
    for runtime in threadpoolctl.ThreadpoolController().select(user_api="openmp").lib_controllers:
        if runtime.prefix == "libgomp" and hasattr(runtime.dynlib, "omp_pause_resource_all"):
            runtime.dynlib.omp_pause_resource_all(_OMP_PAUSE_HARD)


def detach(output: int | None) -> None:
    """Set a new child apart: the parent alone answers signals, and keeps what the child prints."""
    os.setpgid(0, 0)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    # A terminal may stop a process that prints from outside its foreground group.
    signal.signal(signal.SIGTTOU, signal.SIG_IGN)
    faulthandler.disable()  # pytest's would print a traceback for a crash that gets its own verdict
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    fork_guardian()
    for descriptor in () if output is None else (1, 2):
        os.dup2(output or 0, descriptor)


def isolated(ask: Callable[[], T], timeout: float, doing: str) -> T:
    ours, theirs = CONTEXT.Pipe(duplex=False)
    with (
        tempfile.TemporaryDirectory() as scratch,
        open(f"{scratch}/output", "w+", errors="replace") as output,
    ):
        process = start_process(_answer, ask, theirs, scratch, output.fileno())
        theirs.close()
        try:
            problem = f"it did not finish within {max(timeout, _LEAST_SECONDS):g} s"
            if ours.poll(max(timeout, _LEAST_SECONDS)):
                with contextlib.suppress(EOFError):
                    answer: T | InputError = ours.recv()
                    if isinstance(answer, InputError):
                        raise answer
                    return answer
                process.join(1)
                code = process.exitcode or 0
                problem = f"the process died of {signal_name(-code) if code < 0 else f'exit status {code}'}"
            output.seek(0)
            raise InputError(f"{doing}: {problem}. {output.read()[-1000:]}".strip())
        finally:
            end_process(process)


def _answer(ask: Callable[[], object], connection: Connection, scratch: str, output: int) -> NoReturn:
    detach(output)
    os.environ.update(ASCEND_PROCESS_LOG_PATH=scratch, GCOV_PREFIX=scratch)
    try:
        connection.send(ask())
    except InputError as error:
        connection.send(error)
    finally:
        os._exit(1)
