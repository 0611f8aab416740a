"""Contexts, streams and events.

Queued work runs only when the host waits for it or asks about it. That is the latest moment a real device
could finish, so a program that forgets to synchronise goes wrong every time instead of now and then.
"""

import time
from collections import deque
from collections.abc import Callable
from typing import Self

import numpy as np

from opsim.runtime.errors import AclError

Task = Callable[[], object]


class Stalled(Exception):
    """Raised by a task that cannot finish. It stays at the head of its stream."""

    def __init__(self, ignores_timeouts: bool = False) -> None:
        super().__init__()
        self.ignores_timeouts = ignores_timeouts


class Handle:
    """Anything that a program creates and must destroy."""

    is_destroyed = False
    replacement: Self | None = None  # what the handle stands for, once it has been described anew

    @property
    def latest(self) -> Self:
        """Return the description that holds now. A replacement may itself have been replaced."""
        handle = self
        while handle.replacement is not None:
            handle = handle.replacement
        return handle


class Context(Handle):
    def __init__(self, device: int, is_default: bool) -> None:
        self.device = device
        self.is_default = is_default
        self.stops_on_failure = False
        self.stopped_by: AclError | None = None
        self.default_stream = Stream(self)
        self.streams = [self.default_stream]


class Stream(Handle):
    def __init__(self, context: Context) -> None:
        self.context = context
        self.tasks: deque[Task] = deque()
        self.error: AclError | None = None  # the first failure since the last sync
        self.aborts = 0
        self.ignores_timeouts = False
        self._is_advancing = False

    def advance(self, until: "Milestone | None" = None) -> bool:
        """Run queued tasks, all or up to a milestone. False if one of them stalls."""
        if self._is_advancing:  # streams that wait for each other
            return False
        self._is_advancing = True
        try:
            with np.errstate(all="ignore"):
                while self.tasks and not (until and until.reached_at):
                    self._run(self.tasks[0])
                    self.tasks.popleft()
        except Stalled as stall:
            self.ignores_timeouts = stall.ignores_timeouts
            return False
        finally:
            self._is_advancing = False
        return True

    def drop_tasks(self) -> None:
        for task in self.tasks:
            if isinstance(task, Milestone):
                task()
        self.tasks.clear()
        self.aborts += 1

    def _run(self, task: Task) -> None:
        if self.context.stopped_by and not isinstance(task, Milestone):
            return
        try:
            task()
        except AclError as error:
            self.error = self.error or error
            if self.context.stops_on_failure:
                self.context.stopped_by = error


class Milestone:
    """The point in a stream at which an event was recorded."""

    def __init__(self, stream: Stream) -> None:
        self.stream = stream
        self.reached_at: float | None = None

    def __call__(self) -> None:
        self.reached_at = time.perf_counter()

    def reach(self) -> bool:
        return self.reached_at is not None or self.stream.advance(until=self)

    def hold_until_reached(self) -> None:
        if not self.reach():
            raise Stalled


class Event(Handle):
    milestone: Milestone | None = None
