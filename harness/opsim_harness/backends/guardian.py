"""A guardian process, which ends everything that users' code started once that code or the run has ended."""

import contextlib
import ctypes
import os
import resource
import signal
import time
from typing import NoReturn

STOP_SIGNAL = signal.SIGTERM
# A job scheduler signals every process of a run, and may take this long to reach the main one.
SIGNAL_SECONDS = 0.5
_PASSED_ON = (signal.SIGUSR1, signal.SIGUSR2)
_PARENT_ENDED = signal.SIGHUP
_LIBC, _PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = ctypes.CDLL(None), 1, 36
_MOST_SECONDS_TO_REAP = 1.0  # a process that is stuck in a driver may be impossible to kill


def die_with_parent() -> None:
    _LIBC.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def fork_guardian() -> None:
    """Fork, and return only in the child. The calling process stays behind as the child's guardian.

    The guardian inherits every orphan under it, and ends with the child's own status.
    """
    run = os.getppid()
    watched = {STOP_SIGNAL, _PARENT_ENDED, signal.SIGCHLD, *_PASSED_ON}
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*watched, signal.SIGINT})
    _LIBC.prctl(_PR_SET_CHILD_SUBREAPER, 1)
    child = os.fork()
    if not child:
        die_with_parent()
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return
    status = int(STOP_SIGNAL)
    try:
        # In a group of its own, it outlives a SIGKILL to the run's group.
        os.setpgid(0, 0)
        _LIBC.prctl(_PR_SET_PDEATHSIG, _PARENT_ENDED)
        # The run must see the end of the child's pipes as soon as the child has gone.
        for descriptor in os.listdir("/proc/self/fd"):
            with contextlib.suppress(OSError):
                os.close(int(descriptor))
        status = _wait_for(child, run, watched)
        _end_descendants()
    finally:
        _exit_like(status)


def _wait_for(child: int, run: int, watched: set[signal.Signals]) -> int:
    """Return the child's wait status. It is killed first if the run asks for that, or has gone."""
    while os.getppid() == run:
        number = signal.sigwait(watched)
        if number == STOP_SIGNAL:
            break
        if number in _PASSED_ON:
            os.kill(child, number)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == child:
                return ended[1]
    os.kill(child, signal.SIGKILL)
    return int(STOP_SIGNAL)


def _end_descendants() -> None:
    deadline = time.monotonic() + _MOST_SECONDS_TO_REAP
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < deadline:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                _kill_descendants()
                signal.sigtimedwait({signal.SIGCHLD}, 0.05)


def _kill_descendants() -> None:
    import psutil

    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            process.kill()


def _exit_like(status: int) -> NoReturn:
    code = os.waitstatus_to_exitcode(status)
    if code < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        _LIBC.signal(-code, None)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-code})
        os.kill(os.getpid(), -code)
    os._exit(code)
