"""A worker process: runs batches of jobs, and always shows its parent what it is doing."""

import itertools
import multiprocessing
import operator
import os
import threading
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.backends.isolation import detach
from opsim_harness.backends.protocol import HostRunner, Target
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import Judge, Trial
from opsim_harness.judging.precheck import run_probe
from opsim_harness.measuring import counters
from opsim_harness.measuring.tracing import Recorder
from opsim_harness.selection import Selected
from opsim_harness.workers.traces import Traces
from opsim_harness.workers.whiteboard import Whiteboard
from opsim_reports.model import Result

Order = int | tuple[Selected, bool]  # an inherited job by number, or a case and whether it is a probe
Inspector = Callable[[Job, Trial], Any]
_SEND_EVERY_SECONDS = 0.05


class Assignment(NamedTuple):
    target: Target
    log_folder: Path | None = None  # for the device's plog; with none, it is not kept
    measures_coverage: bool = False  # of the simulator's host files
    saves_counters: bool = False  # gcov's
    is_verbose: bool = False
    inspect: Inspector | None = None  # runs in the worker; its answer goes to the parent
    is_detailed: bool = False  # keep the expected values and the worst elements of passes too


class Post(NamedTuple):
    """What one worker is given besides the assignment."""

    inherited: Sequence[Job]
    log_folder: Path
    counter_folder: Path | None
    device: str
    whiteboard: Whiteboard
    traces: Traces | None
    is_after_hang: bool
    canary: Job | None  # a job that has passed, and should again on a healthy device


def serve(assignment: Assignment, post: Post, connection: Connection) -> NoReturn:
    """Messages to the parent are `(kind, content)`; from it come lists of orders."""
    status = 0
    try:
        detach(post.traces.descriptor if post.traces else None)
        os.environ["ASCEND_PROCESS_LOG_PATH"] = str(post.log_folder)
        if post.traces:
            counters.unbuffer_c_stdout()
        if assignment.saves_counters and post.counter_folder:
            counters.save_counters_in(post.counter_folder)
        _Worker(assignment, post, connection).serve()
    except (EOFError, ConnectionError):
        pass
    except InputError as error:
        connection.send(("unhealthy", str(error)))
    except BaseException:
        status = 1
        traceback.print_exc()
    finally:
        counters.leave(status, assignment.saves_counters)


class _Outbox:
    """Results leave in bundles. A thread sends them, so that none waits behind a case that hangs."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._encoder = msgspec.json.Encoder()
        self._lock = threading.RLock()
        self._results: list[Result] = []
        threading.Thread(target=self._keep_sending, daemon=True).start()

    def add(self, result: Result) -> None:
        with self._lock:
            self._results.append(result)

    def send(self, kind: str, content: Any) -> None:
        with self._lock:
            self._connection.send((kind, content))

    def flush(self, kind: str = "results", last: Result | None = None) -> None:
        with self._lock:
            results, self._results = self._results + ([last] if last else []), []
            if results:
                self.send(kind, self._encoder.encode(results))

    def _keep_sending(self) -> None:
        """Also ends the worker once its parent has gone."""
        parent = multiprocessing.parent_process()
        assert parent is not None
        try:
            while parent.is_alive():
                parent.join(_SEND_EVERY_SECONDS)
                self.flush()
        finally:
            os._exit(1)


class _Worker:
    def __init__(self, assignment: Assignment, post: Post, connection: Connection) -> None:
        self._assignment, self._post, self._connection = assignment, post, connection
        self._outbox = _Outbox(connection)
        run_host: HostRunner = operator.call
        if assignment.measures_coverage:
            run_host = Recorder(partial(self._outbox.send, "arcs")).run
        self._settings = assignment.target.settings
        self._backend = assignment.target.open(post.device, post.whiteboard.write, run_host)
        self._judge = Judge(self._settings, self._backend, assignment.is_detailed)

    def serve(self) -> None:
        if self._post.is_after_hang:
            self._check_health()
        self._post.whiteboard.write(None)
        count = itertools.count()
        while batch := self._connection.recv():
            for job in map(self._job_for, batch):
                if self._assignment.is_verbose:
                    self._outbox.flush()
                    self._outbox.send("started", job.case.id)
                self._post.whiteboard.begin(next(count))
                result = self._run(job)
                if result.verdict == "timeout":
                    # The device is still busy with it, so this process is of no more use.
                    self._outbox.flush("last-results", result)
                    return
                self._outbox.add(result)
                if self._post.traces:
                    self._outbox.flush()  # a real device should not have to run a case twice
            self._outbox.flush()
        self._backend.close()

    def _job_for(self, order: Order) -> Job:
        if isinstance(order, int):
            return self._post.inherited[order]
        job = prepare(order[0], self._assignment.target, is_probe=order[1])
        assert isinstance(job, Job)
        return job

    def _check_health(self) -> None:
        problem = self._backend.check_health()
        if problem is None and self._post.canary is not None:
            result = self._judge.try_job(self._post.canary).result
            if result.verdict == "timeout" or result.reason == "device-error":
                problem = f"{result.id} passed before, but now: {result.message}"
        if problem is not None:
            raise InputError(problem)

    def _run(self, job: Job) -> Result:
        traces = self._post.traces
        if traces:
            traces.forget()
        try:
            trial = run_probe(self._judge, job) if job.is_probe else self._judge.try_job(job)
            if self._assignment.inspect and (self._assignment.is_detailed or not job.is_probe):
                self._outbox.send("inspected", self._assignment.inspect(job, trial))
        except MemoryError:
            message = f"The host has too little memory for {job.elements:,} elements; lower --max-elements."
            return job.result(self._settings, "error", None, message)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {error}"
            return job.result(self._settings, "error", None, message)
        finally:
            self._post.whiteboard.write(None)
        if traces and trial.result.is_failing:
            trial.result.message += traces.describe(self._post.whiteboard.began, trial.result.message)
        return trial.result
