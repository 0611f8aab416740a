"""One batch of `--ray`, on its node."""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.backends.guardian import die_with_parent
from opsim_harness.counters import Counters
from opsim_harness.judging.jobs import prepare
from opsim_harness.measuring.tracing import Arcs, merge_arcs
from opsim_harness.plugin_loading import load_plugins
from opsim_harness.selection import Selected
from opsim_harness.targets import find_target
from opsim_harness.workers.events import DeviceRetired, Event, GcovCounters, NewArcs
from opsim_harness.workers.schedule import run_jobs
from opsim_harness.workers.worker import RunConfig
from opsim_reports.model import Result, Settings


class RayBatchConfig(NamedTuple):
    """What a node needs besides its cases."""

    settings: Settings
    plugins: dict[str, bytes]
    measures_coverage: bool
    saves_counters: bool
    repeats: int
    retries_failures: bool


class _Answer(msgspec.Struct):
    arcs: Arcs = {}
    results: list[Result] = []
    retired: list[str] = []
    counters: Counters = {}


def events_in(answer: bytes) -> list[Event]:
    found = msgspec.json.decode(answer, type=_Answer)
    return [
        NewArcs(found.arcs),
        GcovCounters(found.counters),
        *map(DeviceRetired, found.retired),
        *found.results,
    ]


def run_batch(config: RayBatchConfig, batch: list[Selected]) -> bytes:
    """A batch counts only once it is whole, so one that is run again adds nothing twice."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "batch").write_bytes(pickle.dumps((config, batch)))
        # A fork of Ray's own process would hang in `exit`, before gcov has saved its counters.
        done = subprocess.run([sys.executable, "-P", "-m", __name__, scratch], stderr=subprocess.PIPE)
        if done.returncode:
            raise InputError(done.stderr.decode(errors="replace").strip()[-1000:] or "a batch was killed")
        return Path(scratch, "answer").read_bytes()


def _main(scratch: Path) -> None:
    config, batch = pickle.loads((scratch / "batch").read_bytes())
    for name, content in config.plugins.items():
        (scratch / name).write_bytes(content)
    load_plugins([str(scratch / name) for name in config.plugins])
    target = find_target(config.settings)
    run_config = RunConfig(
        target,
        measures_coverage=config.measures_coverage,
        saves_counters=config.saves_counters,
        repeats=config.repeats,
        retries_failures=config.retries_failures,
    )
    answer = _Answer()
    for event in run_jobs(run_config, (prepare(each, target) for each in batch)):
        if isinstance(event, Result):
            answer.results.append(event)
        elif isinstance(event, NewArcs):
            merge_arcs(answer.arcs, event.arcs)
        elif isinstance(event, DeviceRetired):
            answer.retired.append(event.message)
        elif isinstance(event, GcovCounters):
            answer.counters = event.counters
    (scratch / "answer").write_bytes(msgspec.json.encode(answer))


if __name__ == "__main__":
    die_with_parent()
    try:
        _main(Path(sys.argv[1]))
    except InputError as error:
        sys.exit(str(error))
