"""Workers that are replaced when they hang or die. Only the job at fault is lost.

No library's pool can name the call in which a worker is stuck, save gcov's counters before it kills one,
or keep each worker on its own device.
"""

import contextlib
import gc
import os
import shutil
import signal
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from multiprocessing.connection import wait
from pathlib import Path

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.backends.guardian import SIGNAL_SECONDS
from opsim_harness.backends.isolation import CONTEXT, end_process, signal_name, start_process
from opsim_harness.backends.protocol import COMPILING
from opsim_harness.counters import DUMP_SIGNAL, FATAL_SIGNALS, Counters
from opsim_harness.judging.jobs import Job
from opsim_harness.selection import Selected
from opsim_harness.workers.events import DeviceRetired, Event, Tick
from opsim_harness.workers.health import Health
from opsim_harness.workers.status import NO_JOB, Activity, SharedWorkerStatus, seconds_since
from opsim_harness.workers.traces import Traces
from opsim_harness.workers.tries import Tries
from opsim_harness.workers.worker import JobRef, Message, Results, RunConfig, Unhealthy, WorkerConfig, serve
from opsim_reports.model import Result, Verdict
from opsim_reports.text import storable

_TICK_SECONDS = 0.1
_GRACE_SECONDS = 2.0
_START_SECONDS = 30.0  # loading a runtime may take far longer than any one call
_DUMP_SECONDS = 10.0
_SLOWEST_ELEMENTS_PER_SECOND = 1e6  # copies and simulated kernels of large tensors are not hangs
_STARTING_CALLS = ("dlopen", "aclInit", "aclrtSetDevice")
_BATCH_JOBS, _BATCH_ELEMENTS = 256, 1 << 21
_DECODER = msgspec.json.Decoder(list[Result])


class _Handle:
    def __init__(self, run_config: RunConfig, config: WorkerConfig) -> None:
        self.config = config
        self._saves_counters = run_config.ends_through_exit
        self.connection, theirs = CONTEXT.Pipe()
        # A worker shares its parent's pages for as long as no collection of its own walks them.
        gc.freeze()
        self.process = start_process(serve, run_config, config, theirs)
        gc.unfreeze()
        theirs.close()
        self.unreported: deque[Job] = deque()
        self.reported = 0
        self._last_seen: Activity | None = None
        self._stuck_seconds = 0.0

    def stuck_for(self, elapsed: float) -> tuple[Activity, float]:
        activity = self.config.status.read()
        self._stuck_seconds = self._stuck_seconds + elapsed if activity == self._last_seen else 0.0
        self._last_seen = activity
        return activity, self._stuck_seconds

    def job_in(self, activity: Activity) -> Job | None:
        position = activity.job - self.reported
        return self.unreported[position] if 0 <= position < len(self.unreported) else None

    def cause_of_death(self) -> str:
        self.process.join(_GRACE_SECONDS)
        code = self.process.exitcode or 0
        is_signal = code < 0 or (self._saves_counters and code in FATAL_SIGNALS)
        return signal_name(abs(code)) if is_signal else f"exit status {code}"

    def stop(self, is_leaving: bool) -> None:
        """Never waits long: a process stuck in a driver may be impossible to kill."""
        if self._saves_counters and not is_leaving and self.process.is_alive():
            os.kill(self.process.pid or 0, DUMP_SIGNAL)
        if self._saves_counters or is_leaving:
            self.process.join(_DUMP_SECONDS if self._saves_counters else _GRACE_SECONDS)
        end_process(self.process)
        self.connection.close()


class Pool:
    def __init__(self, run_config: RunConfig, size: int) -> None:
        self._run_config, self._size = run_config, size
        self._settings = run_config.target.settings
        self._health = Health(run_config.target)
        self._tries = Tries(run_config.repeats, run_config.retries_failures)
        self._should_stop: Callable[[], bool] = lambda: False
        self._workers: list[_Handle] = []
        self._queue: deque[Job] = deque()
        self._inherited: Sequence[Job] = ()
        self._numbers: dict[Job, int] = {}
        self._scratch: Path | None = None
        if run_config.ends_through_exit or not run_config.log_folder:
            self._scratch = Path(tempfile.mkdtemp(prefix="opsim-"))
        self._log_folder = run_config.log_folder or self._scratch or Path()

    def close(self) -> Counters:
        """Give gcov's counters, which each worker adds to as it ends."""
        self._dismiss_workers()
        if self._scratch is None:
            return {}
        scratch, self._scratch = self._scratch, None
        try:
            return self._run_config.target.read_counters(scratch) if self._run_config.saves_counters else {}
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def preload(self, jobs: Sequence[Job]) -> None:
        """Restart the workers so that they inherit these jobs by fork and need only an index."""
        self._dismiss_workers()
        self._inherited, self._numbers = jobs, {job: number for number, job in enumerate(jobs)}

    def run(self, jobs: Iterable[Job], should_stop: Callable[[], bool]) -> Iterator[Event]:
        self._queue.extend(jobs)
        self._should_stop, checked_at = should_stop, time.monotonic()
        while not should_stop() and (self._queue or any(worker.unreported for worker in self._workers)):
            yield from self._dispatch()
            busy = any(worker.unreported for worker in self._workers)
            ready = wait([worker.connection for worker in self._workers], _TICK_SECONDS if busy else 0)
            for worker in [each for each in self._workers if each.connection in ready]:
                received = list(self._receive(worker))
                # The worker gets its next batch first, and runs it while the caller deals with these.
                yield from [*received, *self._dispatch()]
            now = time.monotonic()
            if now - checked_at >= _TICK_SECONDS:
                # Capped, so that time spent suspended is not held against the device.
                yield from self._watch(min(now - checked_at, 5 * _TICK_SECONDS))
                checked_at = now
                yield Tick()
            while self._health.news:
                yield DeviceRetired(self._health.news.pop(0))
        yield from self._tries.take_failures()

    def _dispatch(self) -> Iterator[Event]:
        while self._queue:
            worker = self._idle_worker() if self._health.devices else None
            if worker is None and self._health.devices:
                return
            # Batches shrink toward the end, so that the workers finish together.
            batch: list[Job] = []
            most, elements = min(_BATCH_JOBS, len(self._queue) // (2 * self._size) + 1), 0
            while self._queue and len(batch) < most and elements < _BATCH_ELEMENTS:
                job = self._queue.popleft()
                if why_not := self._health.rules_out(job):
                    yield from self._tried(job, job.result(self._settings, "skip", "probe-failed", why_not))
                else:
                    batch.append(job)
                    elements += job.elements
            if worker is not None and batch:
                worker.unreported += batch
                # If it has died, that shows as the end of its messages.
                with contextlib.suppress(OSError):
                    worker.connection.send(list(map(self._reference_to, batch)))

    def _reference_to(self, job: Job) -> JobRef:
        number = self._numbers.get(job)
        return (Selected(job.case, job.source), job.is_probe) if number is None else number

    def _idle_worker(self) -> _Handle | None:
        usable = [worker for worker in self._workers if worker.config.device in self._health.devices]
        idle = next((worker for worker in usable if not worker.unreported), None)
        if idle is not None or len(usable) >= self._health.most_workers(self._size):
            return idle
        device = min(
            self._health.devices, key=lambda device: sum(each.config.device == device for each in usable)
        )
        traces = None if self._run_config.target.is_simulated else Traces(self._log_folder)
        config = WorkerConfig(
            inherited=self._inherited,
            log_folder=self._log_folder,
            counter_folder=self._scratch,
            device=device,
            status=SharedWorkerStatus(),
            traces=traces,
            is_after_hang=self._health.take_suspicion(device),
            canary=self._health.canary,
        )
        self._workers.append(_Handle(self._run_config, config))
        return self._workers[-1]

    def _receive(self, worker: _Handle) -> Iterator[Event]:
        try:
            message: Message = worker.connection.recv()
        except (EOFError, OSError):
            yield from self._report_death(worker)
            return
        if isinstance(message, Unhealthy):
            self._replace(worker, is_leaving=True)
            self._health.retire(worker.config.device, message.problem)
        elif isinstance(message, Results):
            yield from message.inspected
            for result in _DECODER.decode(message.encoded):
                worker.reported += 1
                yield from self._ran(worker, worker.unreported.popleft(), result)
            if message.is_last:
                self._replace(worker, is_leaving=True)
        else:
            yield message

    def _report_death(self, worker: _Handle) -> Iterator[Event]:
        cause, activity = worker.cause_of_death(), worker.config.status.read()
        if cause == signal.SIGTERM.name:
            time.sleep(SIGNAL_SECONDS)
        if self._should_stop():
            self._replace(worker, is_leaving=False)
            return
        place = f"in {activity.call}" if activity.call else "outside any device call"
        yield from self._blame(worker, activity, "crash", cause, f"The worker died of {cause} {place}.")

    def _watch(self, elapsed: float) -> Iterator[Event]:
        timeout = self._settings.timeout
        for worker in list(self._workers):
            activity, seconds = worker.stuck_for(elapsed)
            if activity.call in ("", COMPILING) or worker.connection.poll():
                continue
            elements = job.elements if (job := worker.job_in(activity)) else 0
            grace = _START_SECONDS if activity.call in _STARTING_CALLS else _GRACE_SECONDS
            if seconds > timeout + grace + elements / _SLOWEST_ELEMENTS_PER_SECOND:
                message = f"{activity.call} did not return within {timeout:g} s, so its worker was killed."
                yield from self._blame(worker, activity, "timeout", activity.call, message)

    def _blame(
        self, worker: _Handle, activity: Activity, verdict: Verdict, reason: str, message: str
    ) -> Iterator[Event]:
        target, place = self._run_config.target, ""
        if target.is_built_from_source:
            worker.stop(is_leaving=False)  # One that hangs prints its stack as it is stopped.
        if traces := worker.config.traces:
            death = target.explain_death(traces.printed())
            place, details = death or ("", traces.describe(activity.began, message))
            message = storable(message + details)
        if job := worker.job_in(activity):
            worker.unreported.remove(job)
            result = job.result(self._settings, verdict, reason, message)
            result.seconds = seconds_since(activity.began)
            result.place, result.elements = storable(place), job.elements if place else 0
            yield from self._ran(worker, job, result)
        self._replace(worker, is_leaving=False)
        if activity.job == NO_JOB:
            if target.is_simulated or target.is_built_from_source:
                raise InputError(f"a worker could not start: {message}")
            self._health.retire(worker.config.device, message)

    def _ran(self, worker: _Handle, job: Job, result: Result) -> list[Result]:
        self._health.note(worker.config.device, job, result)
        return self._tried(job, result)

    def _tried(self, job: Job, result: Result) -> list[Result]:
        """Return the job's final result, or none if it has been queued for another try."""
        final = self._tries.add(job, result)
        if final is None:
            self._queue.appendleft(job)
            return []
        return [final]

    def _replace(self, worker: _Handle, is_leaving: bool) -> None:
        """Whatever it had not reported goes back to the head of the queue."""
        worker.stop(is_leaving)
        self._workers.remove(worker)
        # A second try keeps its place, so that hangs which do not repeat never add up.
        retries = []
        while self._queue and self._tries.is_open(self._queue[0]):
            retries.append(self._queue.popleft())
        self._queue.extendleft(reversed([*retries, *worker.unreported]))

    def _dismiss_workers(self) -> None:
        for worker in self._workers:
            with contextlib.suppress(OSError):
                worker.connection.send([])
        for worker in self._workers:
            worker.stop(is_leaving=not worker.unreported)
        self._workers.clear()
