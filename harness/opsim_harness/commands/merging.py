"""`opsim-test merge`: the shards of a run as one run."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opsim.contracts.call import Call
from opsim_cases.errors import InputError
from opsim_cases.model import Case
from opsim_harness.backends.protocol import Backend, HostRunner, Target, Watch
from opsim_harness.runs.baseline import Snapshot
from opsim_harness.runs.loading import load_snapshot
from opsim_harness.runs.parts import Part, differences, load_part
from opsim_harness.runs.request import Request
from opsim_harness.runs.session import Session
from opsim_harness.runs.setup import RunSetup
from opsim_harness.runs.stored_runs import stored_sources
from opsim_harness.selection import relocate
from opsim_harness.storage import SHARD_BASELINE
from opsim_harness.workers.events import GcovCounters, NewArcs
from opsim_reports.model import Settings
from opsim_reports.terminal import Terminal


class _Finished(Target):
    """The back end as the shards recorded it. It need not exist on this machine."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.is_simulated = settings.backend == "sim"

    def skip_reason(self, case: Case, call: Call) -> tuple[str, str] | None:
        return "unsupported", "a merge runs nothing"

    def open(self, device: str, watch: Watch, run_host: HostRunner) -> Backend:
        raise InputError("a merge runs nothing")


def merge(folders: Sequence[Path], request: Request) -> int:
    if request.out.resolve() in map(Path.resolve, folders):
        raise InputError(f"--out {request.out} is one of the shards; choose another folder")
    parts = [load_part(folder) for folder in folders]
    _check_whole(parts)
    first = parts[0].summary
    request.measure_as(first, folders[0])
    baseline = None if request.baseline else _baseline_of(parts)
    request.gates = replace(
        request.gates,
        max_skips={**first.max_skips, **request.gates.max_skips},
        strict_baseline=request.gates.strict_baseline or first.strict_baseline,
    )
    setup = RunSetup(_Finished(relocate(first.settings, folders[0], Path())), request, baseline)
    setup.coverage.use_stored_files(
        [each for part in parts for each in stored_sources(part.folder, part.summary)]
    )
    summary = setup.new_summary(first.scope, first.asked_for)
    summary.versions, summary.providers = first.versions, first.providers
    summary.layers, summary.untested = first.layers, first.untested
    summary.selected = sum(part.summary.selected for part in parts)
    summary.warnings = list(dict.fromkeys(warning for part in parts for warning in part.summary.warnings))
    with Session(setup, summary) as session:
        for part in parts:
            session.consume(NewArcs(part.arcs))
            session.consume(GcovCounters(part.counters or {}))
            for result in part.results():
                session.consume(result)
        Terminal().summary(session.conclude(apis=()))
    return session.exit_status()


def _baseline_of(parts: Sequence[Part]) -> Snapshot | None:
    """Join the parts of the baseline that the shards were held against."""
    name = next((part.summary.comparison.name for part in parts if part.summary.comparison), None)
    if name is None:
        return None
    if not all((part.folder / SHARD_BASELINE).exists() for part in parts):
        if Path(name).exists():
            return load_snapshot(Path(name))
        raise InputError(f"a shard was held against {name}, which is not here; name it with --baseline")
    whole, *others = (load_snapshot(part.folder / SHARD_BASELINE) for part in parts)
    for other in others:
        if (other.header.versions, other.header.scope) != (whole.header.versions, whole.header.scope):
            raise InputError("the shards were held against different baselines; name one with --baseline")
        whole.rows |= other.rows
    whole.name = name
    return whole


def _check_whole(parts: Sequence[Part]) -> None:
    first = parts[0]
    for part in parts:
        if part.summary.shard is None:
            raise InputError(f"{part.folder} is not a shard; run it with --shard")
        if not part.summary.is_complete:
            raise InputError(f"the shard in {part.folder} did not finish; finish it with --resume")
        differing = differences(first.summary, part.summary)
        if (first.summary.shard or (0, 0))[1] != part.summary.shard[1]:
            differing.append("number of shards")
        if first.summary.selection != part.summary.selection:
            differing.append("set of cases")
        if differing:
            raise InputError(f"{part.folder} and {first.folder} differ in: {', '.join(differing)}")
    seen = Counter(part.summary.shard for part in parts)
    count = (first.summary.shard or (0, 0))[1]
    for number in range(1, count + 1):
        if seen[number, count] != 1:
            raise InputError(
                f"shard {number}/{count} is {'given more than once' if seen[number, count] else 'missing'}"
            )
