"""A long-lived child process that answers many small questions with code that may crash or hang."""

import contextlib
import faulthandler
import os
import resource
import signal
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from opsim_harness.backends.guardian import die_with_parent
from opsim_harness.backends.isolation import end_thread_pools

# Processor time, unlike the clock's, does not depend on how busy the machine is.
_PROCESSOR_SECONDS = 2.0
_CLOCK_SECONDS = 60.0
_MOST_SECONDS_LOST = 20.0
_MOST_HANGS = 3


class NoAnswer(Exception):
    """The child died or hung, or has done so too often to be asked again."""


class Child:
    """`start` runs in the child, and returns the function that answers.

    A process that is forked from this one starts a child of its own. Workers are daemons, which
    multiprocessing allows no children, so this forks by itself.
    """

    def __init__(self, start: Callable[[], Callable[..., Any]]) -> None:
        self._start = start
        self._connection: Connection | None = None
        self._parent = self._process = 0
        self._hangs, self._seconds_lost = 0, 0.0

    @property
    def has_given_up(self) -> bool:
        return self._hangs >= _MOST_HANGS or self._seconds_lost > _MOST_SECONDS_LOST

    def ask(self, *question: Any) -> Any:
        if self.has_given_up:
            raise NoAnswer
        began, connection = time.monotonic(), self._connect()
        with contextlib.suppress(EOFError, OSError):
            connection.send(question)
            if connection.poll(_CLOCK_SECONDS):
                return connection.recv()
        if self.close() == signal.SIGPROF:
            self._hangs += 1
        else:
            self._seconds_lost += time.monotonic() - began
        raise NoAnswer

    def close(self) -> int | None:
        """End the child, and return the signal of which it died."""
        connection, self._connection = self._connection, None
        if connection is None:
            return None
        connection.close()
        if self._parent != os.getpid():
            return None
        with contextlib.suppress(ChildProcessError, ProcessLookupError):
            os.kill(self._process, signal.SIGKILL)
            return -os.waitstatus_to_exitcode(os.waitpid(self._process, 0)[1])
        return None

    def _connect(self) -> Connection:
        # An idle child has nothing to say, so one that can be read from has gone.
        if self._connection is None or self._parent != os.getpid() or self._connection.poll():
            self.close()
            end_thread_pools()
            self._connection, theirs = Pipe()
            self._parent, self._process = os.getpid(), os.fork()
            if not self._process:
                self._serve(theirs)
            theirs.close()
        return self._connection

    def _serve(self, connection: Connection) -> NoReturn:
        try:
            _set_apart(connection.fileno())
            answer = self._start()
            while True:
                question = connection.recv()
                signal.setitimer(signal.ITIMER_PROF, _PROCESSOR_SECONDS)
                connection.send(answer(*question))
        finally:
            os._exit(1)


def _set_apart(kept: int) -> None:
    """Leave no trace: no output, log, counter or core file, and no hold on the parent's pipes."""
    die_with_parent()
    faulthandler.disable()
    signal.set_wakeup_fd(-1)
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_IGN if number == signal.SIGINT else signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    os.environ.update(GCOV_PREFIX=os.devnull)
    os.environ.pop("ASCEND_PROCESS_LOG_PATH", None)
    nowhere = os.open(os.devnull, os.O_RDWR)
    # The descriptors stay taken, since objects of the parent's would otherwise close the child's own.
    for descriptor in map(int, os.listdir("/proc/self/fd")):
        if descriptor not in (kept, nowhere):
            os.dup2(nowhere, descriptor)
