"""Asking a question of foreign code in a child process, which may hang or crash without harm."""

import contextlib
import ctypes
import faulthandler
import multiprocessing
import os
import resource
import signal
import tempfile
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import NoReturn, TypeVar

from opsim_cases.errors import InputError

T = TypeVar("T")
# Forked children start in milliseconds, with the jobs and every import in place.
CONTEXT = multiprocessing.get_context("fork")
_LIBC, _PR_SET_PDEATHSIG = ctypes.CDLL(None), 1
_LEAST_SECONDS = 30  # a runtime may take far longer to start than any one call


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def die_with_parent() -> None:
    _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def detach(output: int | None) -> None:
    """In a new child: the parent alone answers Ctrl-C, and keeps what the child prints."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    faulthandler.disable()  # pytest's would print a traceback for a crash that gets its own verdict
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    for descriptor in () if output is None else (1, 2):
        os.dup2(output or 0, descriptor)


def isolated(ask: Callable[[], T], timeout: float, doing: str) -> T:
    ours, theirs = CONTEXT.Pipe(duplex=False)
    with (
        tempfile.TemporaryDirectory() as scratch,
        open(f"{scratch}/output", "w+", errors="replace") as output,
    ):
        process = CONTEXT.Process(target=_answer, args=(ask, theirs, scratch, output.fileno()), daemon=True)
        process.start()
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
            process.kill()
            process.join(1)


def _answer(ask: Callable[[], object], connection: Connection, scratch: str, output: int) -> NoReturn:
    detach(output)
    os.environ.update(ASCEND_PROCESS_LOG_PATH=scratch, GCOV_PREFIX=scratch)
    try:
        connection.send(ask())
    except InputError as error:
        connection.send(error)
    finally:
        os._exit(1)
