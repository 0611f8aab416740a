"""One batch of `--ray`, on its node."""

import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import msgspec

from opsim_cases.errors import InputError
from opsim_harness.backends import find_target
from opsim_harness.backends.isolation import die_with_parent
from opsim_harness.judging.jobs import prepare
from opsim_harness.measuring.counters import Counters
from opsim_harness.measuring.tracing import Arcs, local, merge_arcs, portable
from opsim_harness.plugin_loading import load_plugins
from opsim_harness.selection import Selected
from opsim_harness.workers.pool import Event
from opsim_harness.workers.schedule import run_jobs
from opsim_harness.workers.worker import Assignment
from opsim_reports.model import Result, Settings


class Errand(NamedTuple):
    """What a node needs besides its cases."""

    settings: Settings
    plugins: dict[str, bytes]
    measures_coverage: bool
    saves_counters: bool


class _Answer(msgspec.Struct):
    arcs: Arcs = {}
    results: list[Result] = []
    retired: list[str] = []
    counters: Counters = {}


def events_in(answer: bytes) -> list[Event]:
    found = msgspec.json.decode(answer, type=_Answer)
    return [
        ("arcs", local(found.arcs)),
        ("counters", found.counters),
        *(("retired", text) for text in found.retired),
        *(("result", result) for result in found.results),
    ]


def run_batch(errand: Errand, batch: list[Selected]) -> bytes:
    """A batch counts only once it is whole, so one that is run again adds nothing twice."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "batch").write_bytes(pickle.dumps((errand, batch)))
        # A fork of Ray's own process would hang in `exit`, before gcov has saved its counters.
        done = subprocess.run([sys.executable, "-P", "-m", __name__, scratch], stderr=subprocess.PIPE)
        if done.returncode:
            raise InputError(done.stderr.decode(errors="replace").strip()[-1000:] or "a batch was killed")
        return Path(scratch, "answer").read_bytes()


def _main(scratch: Path) -> None:
    errand, batch = pickle.loads((scratch / "batch").read_bytes())
    for name, content in errand.plugins.items():
        (scratch / name).write_bytes(content)
    load_plugins([str(scratch / name) for name in errand.plugins])
    target = find_target(errand.settings)
    assignment = Assignment(target, None, errand.measures_coverage, errand.saves_counters)
    answer = _Answer()
    for kind, content in run_jobs(assignment, (prepare(each, target) for each in batch)):
        if kind == "result":
            answer.results.append(content)
        elif kind == "arcs":
            merge_arcs(answer.arcs, portable(content))
        elif kind == "retired":
            answer.retired.append(content)
        elif kind == "counters":
            answer.counters = content
    (scratch / "answer").write_bytes(msgspec.json.encode(answer))


if __name__ == "__main__":
    die_with_parent()
    try:
        _main(Path(sys.argv[1]))
    except InputError as error:
        sys.exit(str(error))
