"""A worker process: runs batches of jobs, and always shows its parent what it is doing."""

import mmap
import multiprocessing
import operator
import os
import resource
import signal
import struct
import threading
import traceback
from collections.abc import Callable, Sequence
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import msgspec

from opsim_harness.backends.simulator import HostRunner, Simulator
from opsim_harness.host_coverage import Recorder
from opsim_harness.jobs import Job
from opsim_harness.judge import Judge, Trial
from opsim_harness.precheck import run_probe
from opsim_reports.model import Result, Settings

_SEND_EVERY_SECONDS = 0.05


class Activity(NamedTuple):
    job: int
    serial: int  # changes with every call, so that the parent can tell a stuck call from many quick ones
    call: str  # empty while the harness itself works


class Whiteboard:
    """Memory that outlives its worker: the job and the device call in progress."""

    _LAYOUT = struct.Struct("qq96s")

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, self._LAYOUT.size)
        self.job, self._serial = -1, 0
        self.write(None)

    def write(self, call: str | None) -> None:
        self._serial += 1
        self._LAYOUT.pack_into(self._memory, 0, self.job, self._serial, call.encode() if call else b"")

    def read(self) -> Activity:
        job, serial, call = self._LAYOUT.unpack_from(self._memory)
        return Activity(job, serial, call.rstrip(b"\0").decode(errors="replace"))


class Assignment(NamedTuple):
    jobs: Sequence[Job]
    settings: Settings
    log_folder: Path | None
    measures_coverage: bool = False
    is_verbose: bool = False
    inspect: Callable[[Job, Trial], Any] | None = None  # runs in the worker; its answer goes to the parent


def serve(assignment: Assignment, connection: Connection, whiteboard: Whiteboard) -> NoReturn:
    """Messages to the parent are `(kind, content)`; from it come lists of job numbers."""
    status = 1
    try:
        _isolate(assignment.log_folder)
        _Worker(assignment, connection, whiteboard).serve()
        status = 0
    except (EOFError, BrokenPipeError, ConnectionResetError):
        status = 0
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _isolate(log_folder: Path | None) -> None:
    # The parent alone answers Ctrl-C.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    if log_folder is None:
        os.environ.setdefault("ASCEND_GLOBAL_LOG_LEVEL", "4")
        os.environ["ASCEND_LOG_PRINT_TO_STDOUT"] = "1"
    else:
        os.environ["ASCEND_PROCESS_LOG_PATH"] = str(log_folder)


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
    def __init__(self, assignment: Assignment, connection: Connection, whiteboard: Whiteboard) -> None:
        self._assignment, self._connection, self._whiteboard = assignment, connection, whiteboard
        self._outbox = _Outbox(connection)
        run_host: HostRunner = operator.call
        if assignment.measures_coverage:
            run_host = Recorder(partial(self._outbox.send, "arcs")).run
        backend = Simulator(assignment.settings, whiteboard.write, run_host)
        self._judge = Judge(assignment.settings, backend, is_detailed=assignment.inspect is not None)

    def serve(self) -> None:
        while batch := self._connection.recv():
            for number in batch:
                if self._assignment.is_verbose:
                    self._outbox.flush()
                    self._outbox.send("started", number)
                self._whiteboard.job = number
                self._whiteboard.write(None)
                result = self._run(self._assignment.jobs[number])
                if result.verdict == "timeout":
                    # The device is still busy with it, so this process is of no more use.
                    self._outbox.flush("last-results", result)
                    return
                self._outbox.add(result)
            self._outbox.flush()

    def _run(self, job: Job) -> Result:
        try:
            trial = run_probe(self._judge, job) if job.is_probe else self._judge.try_job(job)
            if self._assignment.inspect:
                self._outbox.send("inspected", self._assignment.inspect(job, trial))
        except MemoryError:
            message = f"The host has too little memory for {job.elements:,} elements; lower --max-elements."
            return job.result(self._assignment.settings, "error", None, message)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            message = f"opsim itself failed at {Path(frame.filename).name}:{frame.lineno}: {error!r}"
            return job.result(self._assignment.settings, "error", None, message)
        finally:
            self._whiteboard.write(None)
        return trial.result
