"""Races between cores: between two SyncAll calls, no core may touch bytes of GM that another writes."""

import itertools
from typing import Literal, NamedTuple

import numpy as np

from opsim.dtypes import Array
from opsim.native.kernel.checks.reporting import Check, Reporter, Rule, scalar_call, short
from opsim.native.kernel.checks.spans import Spans, contains, merge
from opsim.native.kernel.events import Access, Core, Instruction, Launch, Memory, Pipe

_CACHE_LINE = 64

# A scalar write goes through the core's own cache, which writes back whole lines.
Kind = Literal["read", "write", "scalar write", "atomic"]


class _Site(NamedTuple):
    """One line's way of touching a memory."""

    place: str
    name: str
    kind: Kind
    fill: bytes  # the one value that it writes everywhere, if it does


class _Clash(NamedTuple):
    position: int
    core: int
    other_core: int


_PlainSite = tuple[str, str, Kind, bytes]  # This is quicker to make than a _Site.
_ByCore = dict[int, Spans]
_Merged = dict[int, tuple[Array, Array]]


class CoreRaces(Check):
    """The order in which cores ran says nothing, so their accesses are gathered and then compared."""

    def __init__(self, reporter: Reporter) -> None:
        super().__init__(reporter)
        self._touched: dict[Memory, dict[_PlainSite, _ByCore]] = {}

    def launch_started(self, launch: Launch) -> None:
        if launch.block_count > 1:
            self._touched = {memory: {} for memory in launch.memories}

    def instruction(self, core: Core, instruction: Instruction) -> None:
        if instruction.pipe is Pipe.V or not self._touched:
            return
        name, place = instruction.operation.name, instruction.place
        for access in instruction.reads:
            if access.memory in self._touched and access.memory.kind != "input":
                self._record(core, access, (place, name, "read", b""))
        fill = instruction.arguments["fill"].tobytes() if "fill" in instruction.arguments else b""
        for access in instruction.writes:
            if access.memory in self._touched:
                self._record(core, access, (place, name, "atomic" if instruction.atomic else "write", fill))

    def scalar_accesses(self, core: Core, place: str, access: Access, is_write: bool) -> None:
        if access.memory in self._touched and (is_write or access.memory.kind != "input"):
            kind: Kind = "scalar write" if is_write else "read"
            self._record(core, access, (place, scalar_call(is_write), kind, b""))

    def sync_passed(self, launch: Launch) -> None:
        for memory, sites in self._touched.items():
            if sites and _cores_come_close(sites):
                self._compare(memory, {_Site(*site): by_core for site, by_core in sites.items()})
            sites.clear()

    def launch_ended(self, launch: Launch, was_stopped: bool) -> None:
        self.sync_passed(launch)

    def _record(self, core: Core, access: Access, site: _PlainSite) -> None:
        by_core = self._touched[access.memory].setdefault(site, {})
        if core.index not in by_core:
            by_core[core.index] = Spans()
        by_core[core.index].add(access)

    def _compare(self, memory: Memory, sites: dict[_Site, _ByCore]) -> None:
        merged = {
            site: {core: spans.merged() for core, spans in by_core.items()} for site, by_core in sites.items()
        }
        for earlier, later in itertools.combinations_with_replacement(sites, 2):
            kinds = {earlier.kind, later.kind}
            if kinds in ({"read"}, {"atomic"}) or (earlier.fill and earlier.fill == later.fill):
                continue
            # A read is the one to blame, whichever came first.
            site, other = (earlier, later) if earlier.kind == "read" else (later, earlier)
            if clash := _first_clash(merged[site], merged[other], memory.size):
                self._report_race(memory, site, other, clash)
            elif "scalar write" in kinds and "read" not in kinds:
                site, other = (site, other) if site.kind == "scalar write" else (other, site)
                if clash := _first_clash(_whole_lines(memory, merged[site]), merged[other], memory.size):
                    self._report_shared_line(memory, site, other, clash)

    def _report_race(self, memory: Memory, site: _Site, other: _Site, clash: _Clash) -> None:
        if site.kind == "read" or "atomic" in (site.kind, other.kind):
            remedy = "Call SyncAll between the two."
        else:
            remedy = "Give each core its own bytes, and copy its last tile with the exact length."
        action = {"read": "reads", "atomic": "accumulates into"}.get(site.kind, "writes")
        self.reporter.finding(
            Rule.CORE_RACE,
            site.place,
            f"{site.name} on core {clash.core} {action} {_position_name(memory, clash.position)} while the "
            f"{other.name} at {short(other.place)} writes it on core {clash.other_core}.",
            remedy,
            other.place,
        )

    def _report_shared_line(self, memory: Memory, site: _Site, other: _Site, clash: _Clash) -> None:
        self.reporter.finding(
            Rule.CACHE_LINE,
            site.place,
            f"SetValue on core {clash.core} writes back a whole 64-byte cache line, and so may undo what the "
            f"{other.name} at {short(other.place)} writes to {_position_name(memory, clash.position)} "
            f"on core {clash.other_core}.",
            "Give each core whole lines of 64 bytes, or put the values in UB and copy them with DataCopyPad.",
            other.place,
        )


def _cores_come_close(sites: dict[_PlainSite, _ByCore]) -> bool:
    """Tell whether the stretches in which the cores work overlap. Most kernels are cleared by this alone."""
    stretches: dict[int, tuple[int, int]] = {}
    for (_, _, kind, _), by_core in sites.items():
        if kind == "scalar write":
            return True
        for core, spans in by_core.items():
            low, high = stretches.get(core, (spans.low, spans.high))
            stretches[core] = min(low, spans.low), max(high, spans.high)
    return any(low < high for (_, high), (low, _) in itertools.pairwise(sorted(stretches.values())))


def _whole_lines(memory: Memory, by_core: _Merged) -> _Merged:
    lines = {}
    for core, (starts, ends) in by_core.items():
        before, after = (memory.address + starts) % _CACHE_LINE, -(memory.address + ends) % _CACHE_LINE
        lines[core] = merge(starts - before, ends + after)
    return lines


def _first_clash(ours: _Merged, theirs: _Merged, size: int) -> _Clash | None:
    """Find the first byte under `size` that is in the spans of one core here and of another there."""
    # Where two spans overlap, the overlap begins at the start of one of them.
    positions = np.unique(np.concatenate([starts for starts, _ in (*ours.values(), *theirs.values())]))
    positions = positions[positions < size]
    our_count, our_sum = _cores_at(positions, ours)
    their_count, their_sum = _cores_at(positions, theirs)
    is_one_core = (our_count == 1) & (their_count == 1) & (our_sum == their_sum)
    clashes = positions[(our_count > 0) & (their_count > 0) & ~is_one_core]
    if not len(clashes):
        return None
    our_cores = [core for core, spans in ours.items() if contains(spans, clashes[0])]
    their_cores = [core for core, spans in theirs.items() if contains(spans, clashes[0])]
    pairs = ((core, other) for core in our_cores for other in their_cores if core != other)
    return _Clash(int(clashes[0]), *next(pairs))


def _cores_at(positions: Array, by_core: _Merged) -> tuple[Array, Array]:
    """Count the cores that touch each position, and add up their numbers."""
    starts, ends = (np.concatenate(each) for each in zip(*by_core.values()))
    cores = np.repeat(list(by_core), [len(each) for each, _ in by_core.values()])
    counts, sums = np.zeros((2, len(positions)), np.int64)
    for edges, sign in ((starts, 1), (ends, -1)):
        order = edges.argsort()
        passed = np.searchsorted(edges[order], positions, "right")
        counts += sign * passed
        sums += sign * np.append(0, cores[order].cumsum())[passed]
    return counts, sums


def _position_name(memory: Memory, position: int) -> str:
    if memory.kind == "workspace":
        return f"byte {position:,} of the workspace"
    return f"element {position // memory.dtype.size:,} of {memory.name}"
