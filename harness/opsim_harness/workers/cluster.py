"""`--ray`: batches of cases as Ray tasks, each of which uses the usual workers on its node."""

import importlib
import itertools
import logging
import os
import socket
from collections.abc import Callable, Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.judging.jobs import Job
from opsim_harness.selection import Selected
from opsim_harness.workers.events import Event, Tick
from opsim_harness.workers.node import RayBatchConfig, events_in, run_batch
from opsim_harness.workers.worker import RunConfig
from opsim_reports.model import Result, Settings

_BATCH_JOBS, _BATCH_ELEMENTS = 2500, 1 << 27
_QUEUED_PER_CORE = 4
_RETRIES = 5  # of a batch whose node was lost
_TICK_SECONDS, _CONNECT_SECONDS = 0.2, 10


class Cluster:
    """Creating one connects, and refuses a cluster that cannot serve these settings."""

    def __init__(self, address: str, settings: Settings) -> None:
        self._address, self._ray = address, _connect(address)
        needs_npu = settings.backend == "acl"
        self._resources = {"NPU": 1} if needs_npu and "NPU" in self._ray.cluster_resources() else {}
        if needs_npu and not self._resources and address != "local":
            self.close()
            raise InputError(f"--ray {address}: no node of the cluster has an NPU resource")

    def close(self) -> None:
        self._ray.shutdown()

    def run_jobs(
        self, run_config: RunConfig, prepared: Iterable[Job | Result], should_stop: Callable[[], bool]
    ) -> Generator[Event, None, None]:
        ray, batches = self._ray, _batches(prepared)
        task = ray.remote(num_cpus=1, resources=self._resources, max_retries=_RETRIES)(run_batch)
        config, pending = _batch_config(run_config, bool(self._resources)), list[Any]()
        try:
            while not should_stop():
                room = _QUEUED_PER_CORE * max(int(ray.cluster_resources().get("CPU", 1)), 1) - len(pending)
                for settled, batch in itertools.islice(batches, max(room, 0)):
                    yield from settled
                    pending += [task.remote(config, batch)] if batch else []
                if not pending:
                    return
                done, pending = ray.wait(pending, timeout=_TICK_SECONDS)
                for answer in ray.get(done):
                    yield from events_in(answer)
                yield Tick()
        except ray.exceptions.RayError as error:
            cause = getattr(error, "cause", error)
            raise InputError(f"--ray {self._address}: {cause}. Finish the run with --resume") from None


def _batch_config(run_config: RunConfig, is_given_npu: bool) -> RayBatchConfig:
    """Ray shows a task only the NPU that it gave it, as device 0."""
    settings = run_config.target.settings
    paths: dict[str, Any] = {
        key: tuple(map(os.path.abspath, getattr(settings, key))) for key in ("libraries", "binaries")
    }
    module, _, name = settings.backend.rpartition(":")
    backend = f"{os.path.abspath(module)}:{name}" if module.endswith(".py") else settings.backend
    return RayBatchConfig(
        msgspec.structs.replace(
            settings, backend=backend, devices=() if is_given_npu else settings.devices, **paths
        ),
        {Path(path).name: Path(path).read_bytes() for path in settings.plugins},
        run_config.measures_coverage,
        run_config.saves_counters,
        run_config.repeats,
        run_config.retries_failures,
    )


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


def _batches(prepared: Iterable[Job | Result]) -> Iterator[tuple[list[Result], list[Selected]]]:
    """The cases for one task, after those among them that need no device."""
    settled, batch, elements = list[Result](), list[Selected](), 0
    for each in prepared:
        if isinstance(each, Result):
            settled.append(each)
            continue
        if len(batch) >= _BATCH_JOBS or elements > _BATCH_ELEMENTS:
            yield settled, batch
            settled, batch, elements = [], [], 0
        batch.append(Selected(each.case, each.source))
        elements += each.elements
    yield settled, batch
