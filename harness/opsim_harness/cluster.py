"""`--ray`: batches of cases as Ray tasks, each of which uses the usual workers on its node."""

import importlib
import logging
import os
import socket
import tempfile
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.backends import find_target
from opsim_harness.host_coverage import local, portable
from opsim_harness.jobs import Job, prepare
from opsim_harness.plugins import load_plugins
from opsim_harness.pool import Event
from opsim_harness.schedule import run_jobs
from opsim_harness.selection import Selected
from opsim_harness.worker import Assignment
from opsim_reports.model import Settings

_BATCH_JOBS, _BATCH_ELEMENTS = 1000, 1 << 26
_RETRIES = 5  # of a batch whose node was lost
_TICK_SECONDS, _CONNECT_SECONDS = 0.2, 10


def run_on_ray(
    assignment: Assignment, address: str, should_stop: Callable[[], bool]
) -> Generator[Event, None, None]:
    settings = assignment.target.settings
    ray = _connect(address)
    try:
        resources = {"NPU": 1} if settings.backend == "acl" and "NPU" in ray.cluster_resources() else {}
        if settings.backend == "acl" and not resources and address != "local":
            raise InputError(f"--ray {address}: no node of the cluster has an NPU resource")
        task = ray.remote(
            num_cpus=1, resources=resources, max_retries=_RETRIES, max_calls=int(bool(settings.plugins))
        )(_run_batch)
        plugins = {Path(path).name: Path(path).read_bytes() for path in settings.plugins}
        paths: dict[str, Any] = {
            key: tuple(map(os.path.abspath, getattr(settings, key))) for key in ("libraries", "binaries")
        }
        shipped = msgspec.structs.replace(settings, devices=() if resources else settings.devices, **paths)
        pending = [
            task.remote(shipped, plugins, batch, assignment.measures_coverage)
            for batch in _batches(assignment)
        ]
        while pending and not should_stop():
            done, pending = ray.wait(pending, timeout=_TICK_SECONDS)
            for events in ray.get(done):
                yield from ((kind, local(content) if kind == "arcs" else content) for kind, content in events)
            yield "tick", None
    except ray.exceptions.RayError as error:
        raise InputError(
            f"--ray {address}: {getattr(error, 'cause', error)}. Finish the run with --resume"
        ) from None
    finally:
        ray.shutdown()


def _connect(address: str) -> Any:
    # Ray would otherwise report usage to its makers.
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    host, _, port = address.rpartition("/")[2].partition(":")
    if host in ("local", "localhost", "127.0.0.1"):
        # Whatever its name says, this is what keeps Ray from putting the machine's address in their place.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        if port:
            # Ray itself would go on trying for many minutes.
            socket.create_connection((host, int(port)), _CONNECT_SECONDS).close()
        ray = importlib.import_module("ray")
        own = {"include_dashboard": False} if address == "local" else {}
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False, **own)
    except ImportError:
        raise InputError("--ray needs opsim's `ray` extra") from None
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(f"--ray {address}: {error}") from None
    return ray


def _batches(assignment: Assignment) -> list[list[Selected]]:
    batches: list[list[Selected]] = []
    elements = 0
    for job in assignment.jobs:
        if not batches or len(batches[-1]) >= _BATCH_JOBS or elements > _BATCH_ELEMENTS:
            batches.append([])
            elements = 0
        batches[-1].append(Selected(job.case, job.source))
        elements += job.elements
    return batches


def _run_batch(
    settings: Settings, plugins: dict[str, bytes], batch: list[Selected], measures: bool
) -> list[Event]:
    """On a node. A batch counts only once it is whole, so one that is run again adds nothing twice."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in plugins.items():
            Path(scratch, name).write_bytes(content)
        load_plugins([f"{scratch}/{name}" for name in plugins])
        target = find_target(settings)
        prepared = [prepare(each, target) for each in batch]
        events: list[Event] = [("result", each) for each in prepared if not isinstance(each, Job)]
        assignment = Assignment(
            [each for each in prepared if isinstance(each, Job)], target, Path(scratch), measures
        )
        events += [
            (kind, portable(content) if kind == "arcs" else content)
            for kind, content in run_jobs(assignment, 1)
        ]
    return [event for event in events if event[0] != "tick"]
