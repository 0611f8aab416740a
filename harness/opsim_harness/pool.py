"""Workers that are replaced when they hang or die. Only the job at fault is lost."""

import multiprocessing
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from multiprocessing.connection import wait
from typing import Any

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.worker import Activity, Assignment, Whiteboard, serve
from opsim_reports.model import Result, Verdict

# A kind and its content: "result" (job number, Result), "started" job number, "arcs", "inspected" or "tick".
Event = tuple[str, Any]
_TICK_SECONDS = 0.1
_GRACE_SECONDS = 2.0
_SLOWEST_ELEMENTS_PER_SECOND = 1e6  # copies and simulated kernels of large tensors are not hangs
_BATCH_JOBS, _BATCH_ELEMENTS = 256, 1 << 21
_MOST_FAILED_STARTS = 3
# Forked workers start in milliseconds, with the jobs and every import in place.
_CONTEXT = multiprocessing.get_context("fork")
_DECODER = msgspec.json.Decoder(list[Result])


def signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


class _Handle:
    def __init__(self, assignment: Assignment) -> None:
        self.whiteboard = Whiteboard()
        self.connection, theirs = _CONTEXT.Pipe()
        self.process = _CONTEXT.Process(target=serve, args=(assignment, theirs, self.whiteboard), daemon=True)
        self.process.start()
        theirs.close()
        self.unreported: deque[int] = deque()
        self._last_seen: Activity | None = None
        self._stuck_seconds = 0.0

    def stuck_for(self, elapsed: float) -> tuple[Activity, float]:
        activity = self.whiteboard.read()
        self._stuck_seconds = self._stuck_seconds + elapsed if activity == self._last_seen else 0.0
        self._last_seen = activity
        return activity, self._stuck_seconds

    def stop(self) -> None:
        self.process.kill()
        self.process.join(_GRACE_SECONDS)
        self.connection.close()


class Pool:
    def __init__(self, assignment: Assignment, size: int) -> None:
        self._assignment, self._size = assignment, size
        self._workers: list[_Handle] = []
        self._queue: deque[int] = deque()
        self._failed_starts = 0

    def __enter__(self) -> "Pool":
        return self

    def __exit__(self, *exception: object) -> None:
        for worker in self._workers:
            worker.stop()

    def run(self, numbers: Iterable[int], should_stop: Callable[[], bool] = lambda: False) -> Iterator[Event]:
        self._queue.extend(numbers)
        checked_at = time.monotonic()
        while not should_stop() and (self._queue or any(worker.unreported for worker in self._workers)):
            self._dispatch()
            ready = wait([worker.connection for worker in self._workers], _TICK_SECONDS)
            for worker in [each for each in self._workers if each.connection in ready]:
                yield from self._receive(worker)
            now = time.monotonic()
            if now - checked_at >= _TICK_SECONDS:
                # Capped, so that time spent suspended is not held against the device.
                yield from self._watch(min(now - checked_at, 5 * _TICK_SECONDS))
                checked_at = now
                yield "tick", None

    def _dispatch(self) -> None:
        while self._queue:
            worker = next((each for each in self._workers if not each.unreported), None)
            if worker is None:
                if len(self._workers) >= self._size:
                    return
                worker = _Handle(self._assignment)
                self._workers.append(worker)
            # Batches shrink toward the end, so that the workers finish together.
            most, elements = min(_BATCH_JOBS, len(self._queue) // (2 * self._size) + 1), 0
            while self._queue and len(worker.unreported) < most and elements < _BATCH_ELEMENTS:
                worker.unreported.append(self._queue.popleft())
                elements += self._assignment.jobs[worker.unreported[-1]].elements
            try:
                worker.connection.send(list(worker.unreported))
            except OSError:
                self._retire(worker)

    def _receive(self, worker: _Handle) -> Iterator[Event]:
        try:
            kind, content = worker.connection.recv()
        except (EOFError, OSError):
            yield from self._mourn(worker)
            return
        if not kind.endswith("results"):
            yield kind, content
            return
        for result in _DECODER.decode(content):
            yield "result", (worker.unreported.popleft(), result)
        if kind == "last-results":
            self._retire(worker)

    def _watch(self, elapsed: float) -> Iterator[Event]:
        timeout = self._assignment.settings.timeout
        for worker in list(self._workers):
            activity, seconds = worker.stuck_for(elapsed)
            if not activity.call or activity.job not in worker.unreported or worker.connection.poll():
                continue
            elements = self._assignment.jobs[activity.job].elements
            if seconds > timeout + _GRACE_SECONDS + elements / _SLOWEST_ELEMENTS_PER_SECOND:
                message = f"{activity.call} did not return within {timeout:g} s, so its worker was killed."
                yield from self._blame(worker, activity, "timeout", activity.call, message)

    def _mourn(self, worker: _Handle) -> Iterator[Event]:
        worker.process.join(_GRACE_SECONDS)
        code, activity = worker.process.exitcode or 0, worker.whiteboard.read()
        cause = signal_name(-code) if code < 0 else f"exit status {code}"
        if activity.job in worker.unreported:
            place = f"in {activity.call}" if activity.call else "outside any device call"
            yield from self._blame(worker, activity, "crash", cause, f"The worker died of {cause} {place}.")
            return
        self._retire(worker)
        self._failed_starts += activity.job < 0
        if self._failed_starts >= _MOST_FAILED_STARTS:
            raise InputError(f"workers keep dying before their first case ({cause})")

    def _blame(
        self, worker: _Handle, activity: Activity, verdict: Verdict, reason: str, message: str
    ) -> Iterator[Event]:
        worker.unreported.remove(activity.job)
        self._retire(worker)
        job = self._assignment.jobs[activity.job]
        yield "result", (activity.job, job.result(self._assignment.settings, verdict, reason, message))

    def _retire(self, worker: _Handle) -> None:
        """Whatever it had not reported goes back to the head of the queue."""
        worker.stop()
        self._workers.remove(worker)
        self._queue.extendleft(reversed(worker.unreported))
