"""`opsim-test merge`: the shards of a run as one run."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from opsim_cases.errors import InputError
from opsim_cases.model import Case
from opsim_cases.record import Call
from opsim_harness.backends.protocol import Backend, HostRunner, Target, Watch
from opsim_harness.backends.simulator import SimulatorTarget
from opsim_harness.measuring.tracing import local
from opsim_harness.runs.parts import Part, differences, load_part
from opsim_harness.runs.request import Request
from opsim_harness.runs.session import Session
from opsim_harness.selection import relocate
from opsim_reports.model import Settings
from opsim_reports.terminal import Terminal


class _Finished(Target):
    """The back end as the shards recorded it. It need not exist on this machine."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.is_simulated = settings.backend == "sim"

    def obstacle(self, case: Case, call: Call) -> tuple[str, str] | None:
        return "unsupported", "a merge runs nothing"

    def open(self, device: str, watch: Watch, run_host: HostRunner) -> Backend:
        raise InputError("a merge runs nothing")


def merge(folders: Sequence[Path], request: Request) -> int:
    if request.out.resolve() in map(Path.resolve, folders):
        raise InputError(f"--out {request.out} is one of the shards; choose another folder")
    parts = [load_part(folder) for folder in folders]
    _check_whole(parts)
    first = parts[0].summary
    target = _Finished(relocate(first.settings, folders[0], Path()))
    request.measure_as(first, folders[0])
    is_traced = request.measures_coverage and first.measures_coverage
    if is_traced and SimulatorTarget(Settings()).versions["simulator"] != first.versions.get("simulator"):
        raise InputError("the shards ran on another version of opsim, whose host files this one cannot show")
    session = Session(target, request, Terminal(), first.scope)
    summary = session.run.summary
    summary.versions, summary.providers = first.versions, first.providers
    summary.selected = sum(part.summary.selected for part in parts)
    summary.value_cases = sum(part.summary.value_cases for part in parts)
    summary.warnings = [warning for part in parts for warning in part.summary.warnings]
    seen: set[str] = set()  # a probe that hangs is reported by every shard that needs it
    with session:
        for part in parts:
            session.add_arcs(local(part.arcs))
            session.add_counters(part.counters or {})
            for result in part.results():
                if result.id not in seen:
                    seen.add(result.id)
                    session.add(result)
        session.conclude({result.api for result in session.run.results}, unfinished=0)
    return session.exit_status


def _check_whole(parts: Sequence[Part]) -> None:
    first = parts[0]
    for part in parts:
        if part.summary.shard is None:
            raise InputError(f"{part.folder} is not a shard; run it with --shard")
        if not part.summary.is_complete:
            raise InputError(f"the shard in {part.folder} did not finish; finish it with --resume")
        differing = differences(first.summary, part.summary)
        differing += ["number of shards"] * ((first.summary.shard or (0, 0))[1] != part.summary.shard[1])
        differing += ["set of cases"] * (first.summary.selection != part.summary.selection)
        if differing:
            raise InputError(f"{part.folder} and {first.folder} differ in: {', '.join(differing)}")
    seen = Counter(part.summary.shard for part in parts)
    count = (first.summary.shard or (0, 0))[1]
    for number in range(1, count + 1):
        if seen[number, count] != 1:
            raise InputError(
                f"shard {number}/{count} is {'given more than once' if seen[number, count] else 'missing'}"
            )
