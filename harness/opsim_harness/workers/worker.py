"""A worker process: runs batches of jobs, and always shows its parent what it is doing."""

import contextlib
import itertools
import operator
import os
import threading
import time
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import msgspec

from opsim_cases.errors import InputError
from opsim_harness import counters
from opsim_harness.backends.isolation import detach
from opsim_harness.backends.protocol import HostRunner, Target
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import Judge, Trial
from opsim_harness.judging.precheck import run_probe
from opsim_harness.measuring.tracing import Recorder
from opsim_harness.selection import Selected
from opsim_harness.workers.events import Inspected, NewArcs, Started
from opsim_harness.workers.status import SharedWorkerStatus, seconds_since
from opsim_harness.workers.traces import Traces
from opsim_reports.model import Result
from opsim_reports.text import storable

JobRef = int | tuple[Selected, bool]  # an inherited job by number, or a case and whether it is a probe
Inspector = Callable[[Job, Trial], Any]
_SEND_EVERY_SECONDS = 0.05


class RunConfig(NamedTuple):
    """How the workers of a run treat its jobs."""

    target: Target
    log_folder: Path | None = None  # for the device's plog; with none, it is not kept
    measures_coverage: bool = False  # of the simulator's host files
    saves_counters: bool = False  # gcov's
    is_verbose: bool = False
    inspect: Inspector | None = None  # runs in the worker; its answer goes to the parent
    is_detailed: bool = False  # keep the expected values and the worst elements of passes too
    repeats: int = 1
    retries_failures: bool = False

    @property
    def ends_through_exit(self) -> bool:
        """Tell whether a worker calls C's `exit` even at a signal, with the signal's number as its status."""
        return self.saves_counters or self.target.is_built_from_source


class WorkerConfig(NamedTuple):
    """What one worker is given besides the run's configuration."""

    inherited: Sequence[Job]
    log_folder: Path
    counter_folder: Path | None
    device: str
    status: SharedWorkerStatus
    traces: Traces | None
    is_after_hang: bool
    canary: Job | None  # a job that has passed, and should again on a healthy device


class Results(NamedTuple):
    encoded: bytes
    is_last: bool  # the worker is of no more use, and ends
    inspected: Sequence[Inspected] = ()


class Unhealthy(NamedTuple):
    problem: str


Message = Results | Unhealthy | Started | NewArcs


def serve(run: RunConfig, config: WorkerConfig, connection: Connection) -> NoReturn:
    """Run each list of `JobRef` that the parent sends, and answer with messages."""
    status = 0
    try:
        detach(config.traces.descriptor if config.traces else None)
        os.environ["ASCEND_PROCESS_LOG_PATH"] = str(config.log_folder)
        if config.traces:
            counters.unbuffer_c_stdout()
        if run.ends_through_exit and config.counter_folder:
            counters.save_counters_in(config.counter_folder)
        _Worker(run, config, connection).serve()
    except (EOFError, ConnectionError):
        pass
    except InputError as error:
        connection.send(Unhealthy(str(error)))
    except BaseException:
        status = 1
        traceback.print_exc()
    finally:
        counters.leave(status, run.ends_through_exit)


class _Outbox:
    """Results leave in bundles. A thread sends them, so that none waits behind a case that hangs."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._encoder = msgspec.json.Encoder()
        self._lock = threading.RLock()
        self._results: list[Result] = []
        self._inspected: list[Inspected] = []
        threading.Thread(target=self._keep_sending, daemon=True).start()

    def add(self, result: Result) -> None:
        with self._lock:
            self._results.append(result)

    def add_inspected(self, inspected: Inspected) -> None:
        with self._lock:
            self._inspected.append(inspected)

    def send(self, message: Message) -> None:
        with self._lock:
            self._connection.send(message)

    def flush(self, last: Result | None = None) -> None:
        with self._lock:
            results, self._results = self._results + ([last] if last else []), []
            if results:
                inspected, self._inspected = self._inspected, []
                self.send(Results(self._encoder.encode(results), last is not None, inspected))

    def _keep_sending(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                time.sleep(_SEND_EVERY_SECONDS)
                self.flush()


class _Worker:
    def __init__(self, run: RunConfig, config: WorkerConfig, connection: Connection) -> None:
        self._run_config, self._config, self._connection = run, config, connection
        self._pid = os.getpid()
        self._outbox = _Outbox(connection)
        run_host: HostRunner = operator.call
        if run.measures_coverage:
            run_host = Recorder(lambda arcs: self._outbox.send(NewArcs(arcs))).run
        self._settings = run.target.settings
        self._backend = run.target.open(config.device, self._show_call, run_host)
        self._judge = Judge(self._settings, self._backend, run.is_detailed)

    def serve(self) -> None:
        status = self._config.status
        if self._config.is_after_hang:
            self._check_health()
        status.write(None)
        count = itertools.count()
        while batch := self._connection.recv():
            for job in map(self._job_for, batch):
                if self._run_config.is_verbose:
                    self._outbox.flush()
                    self._outbox.send(Started(job.case.id))
                status.begin(next(count))
                result = self._run(job)
                result.seconds, result.message = seconds_since(status.began), storable(result.message)
                if result.verdict == "timeout":
                    # The device is still busy with it, so this process is of no more use.
                    self._outbox.flush(last=result)
                    return
                self._outbox.add(result)
                if self._config.traces and not self._run_config.target.is_built_from_source:
                    self._outbox.flush()  # a real device should not have to run a case twice
            self._outbox.flush()
        self._backend.close()

    def _show_call(self, call: str | None) -> None:
        if call is None and os.getpid() != self._pid:
            os._exit(0)  # the back end forked, and its child must not go on as a second worker
        self._config.status.write(call)

    def _job_for(self, reference: JobRef) -> Job:
        if isinstance(reference, int):
            return self._config.inherited[reference]
        selected, is_probe = reference
        job = prepare(selected, self._run_config.target, is_probe=is_probe)
        assert isinstance(job, Job)
        return job

    def _check_health(self) -> None:
        problem = self._backend.check_health()
        if problem is None and self._config.canary is not None:
            result = self._judge.try_job(self._config.canary).result
            if result.verdict == "timeout" or result.reason == "device-error":
                problem = f"{result.id} passed before, but now: {result.message}"
        if problem is not None:
            raise InputError(problem)

    def _run(self, job: Job) -> Result:
        traces = self._config.traces
        if traces:
            traces.forget()
        try:
            trial = run_probe(self._judge, job) if job.is_probe else self._judge.try_job(job)
            if self._run_config.inspect and (self._run_config.is_detailed or not job.is_probe):
                self._outbox.add_inspected(Inspected(self._run_config.inspect(job, trial)))
        except MemoryError:
            message = f"The host has too little memory for {job.elements:,} elements; lower --max-elements."
            return job.result(self._settings, "error", None, message)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = f"{type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {error}"
            return job.result(self._settings, "error", None, message)
        finally:
            self._config.status.write(None)
        if traces and trial.result.is_failing and not self._run_config.target.is_built_from_source:
            trial.result.message += traces.describe(self._config.status.began, trial.result.message)
        return trial.result
