"""Cases on both sides of each size at which a real tiling changes, on each of the SoC's core counts."""

import functools
import operator
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

from opsim.contracts.call import Call
from opsim.registry import SIGNATURES
from opsim.signatures import Signature
from opsim.socs import SOCS, Soc
from opsim_cases.errors import InputError
from opsim_cases.model import Case, tensors_in
from opsim_cases.naming import describe_arguments
from opsim_cases.op import OPS
from opsim_cases.samples.pick import Choices, Exactly, Kind, Pick
from opsim_cases.samples.sampling import choices_of, each_option, sample
from opsim_harness.backends.isolation import CONTEXT, isolated
from opsim_harness.backends.protocol import Target
from opsim_harness.sources.tiling_changes import Change, Tiled, find_changes

_MOST_ELEMENTS = 1 << 22
_LARGE = 1 << 16  # Past this many elements a case is costly, and a line gets few.
_MOST_LARGE_CHANGES = 2
_CLOSE = 1.05  # Two large changes within this ratio are one step, as taken by longer and by shorter cores.
_USUAL_TILE = 4096  # for a kernel that keeps its tile's length to itself
_RAGGED = 1.13
_PROBE_LENGTHS = (7, 1000, 4096)
_SECONDS_OF_A_HANG = 20


@dataclass(frozen=True)
class _Line:
    """Calls that differ only in one of their lengths."""

    signature: Signature
    soc: Soc
    choices: Choices
    stretched: str
    is_main: bool  # It has the usual dtypes, and so gets the large sizes on every core count.
    flat: "_Line | None" = None  # This line adds nothing to that one if only the number of elements matters.

    def pick(self, length: int) -> Pick:
        choices = {**self.choices, self.stretched: Exactly(length)}
        return Pick(OPS[self.signature.name], self.signature, self.soc, choices)

    def call(self, length: int) -> Call | None:
        return sample(self.pick(length), _MOST_ELEMENTS)

    def case(self, length: int, cores: int) -> Case | None:
        pick, api = self.pick(length), self.signature.name
        call = sample(pick, _MOST_ELEMENTS)
        if call is None:
            return None
        name = f"{api}/tiling/{describe_arguments(api, call.args)}"
        case = Case(name, api, call.args, choices=choices_of(pick))
        return case if cores == self.soc.vector_cores else case.on_cores(cores)


class _Point(NamedTuple):
    length: int
    cores: int


def tiling_cases(cases: Sequence[Case], target: Target) -> list[Case]:
    """Return more cases for the entry points of a suite's cases."""
    soc = SOCS[target.settings.soc]
    known = {case.fingerprint() for case in cases}
    followed: set[object] = set()
    found: dict[str, Case] = {}
    for api in dict.fromkeys(case.api for case in cases):
        for line in _lines(SIGNATURES[api], soc):
            started = time.monotonic()
            for point in _follow(line, target, followed):
                case = line.case(*point)
                if case is not None and case.fingerprint() not in known:
                    found.setdefault(case.id, case)
            if time.monotonic() - started > _SECONDS_OF_A_HANG:
                return list(found.values())
    return list(found.values())


def _lines(signature: Signature, soc: Soc) -> Iterator[_Line]:
    """Yield a line for each dtype. With the usual one, an operator that is not elementwise has more."""
    if soc not in signature.contract.socs or signature.contract.unsupported:
        return
    op, is_main = OPS[signature.name], True
    for pick, _ in each_option(op, signature, soc):
        if not pick.lengths or not (is_main or _differs_only_in_dtype(pick)):
            continue
        usual = choices_of(pick)
        *leading, last = pick.lengths
        # With the other lengths at 1, every number of elements can be reached.
        flat = _Line(signature, soc, usual | dict.fromkeys(leading, Exactly(1)), last, is_main)
        first = flat if flat.call(pick.lengths[last]) else _Line(signature, soc, usual, last, is_main)
        yield first
        if is_main and not op.split.is_elementwise:
            yield from (_Line(signature, soc, usual, name, False, first) for name in leading)
        is_main = False


def _differs_only_in_dtype(pick: Pick) -> bool:
    return all(pick.kinds[name] is Kind.DTYPE for name in pick.unusual)


def _follow(line: _Line, target: Target, followed: set[object]) -> list[_Point]:
    """Choose the points of a line, unless one that leads to the same launches has been followed."""
    in_progress = CONTEXT.RawArray("q", 2)

    def follow_in_child() -> tuple[object, list[_Point]]:
        backend = target.open("", lambda call: None, operator.call)

        def tile(along: _Line, cores: int, length: int) -> Tiled | None:
            call = along.call(length)
            if call is None:
                return None
            in_progress[:] = length if along is line else 0, cores
            outcome = backend.execute(msgspec.structs.replace(call, vector_cores=cores), None, 0, None)
            records = outcome.observations.tilings if outcome.observations else []
            return Tiled.of(records) if records and not outcome.status else None

        cores = line.soc.vector_cores
        calls = {length: call for length in _PROBE_LENGTHS if (call := line.call(length))}
        tilings = [tile(line, cores, length) for length in calls]
        dtypes = [tensor.dtype for call in calls.values() for tensor in tensors_in(*call.args.values())]
        identity = line.stretched, frozenset(dtypes), *tilings
        if identity in followed or not any(tilings):
            return identity, []
        if line.flat and tilings == [tile(line.flat, cores, call.size) for call in calls.values()]:
            return identity, []
        return identity, _points(line, functools.partial(tile, line))

    try:
        identity, points = isolated(follow_in_child, target.settings.timeout, "following the tiling")
    except InputError:
        # The call in which the user's code died becomes a case, whose verdict will explain it.
        return [_Point(*in_progress)] if in_progress[0] else []
    followed.add(identity)
    return points


def _points(line: _Line, tile: Callable[[int, int], Tiled | None]) -> list[_Point]:
    """Take both sides of each change. The far side runs on the other core counts too."""
    call = line.call(_PROBE_LENGTHS[0])
    # A length may stand for many elements.
    scale = max(call.size // _PROBE_LENGTHS[0], 1) if call else 1
    core_counts = (line.soc.vector_cores, *line.soc.other_vector_cores)
    points = []
    for cores in core_counts:
        wants_large = line.is_main or cores == line.soc.vector_cores
        longest = (_MOST_ELEMENTS if wants_large else _LARGE) // scale
        changes = find_changes(functools.partial(tile, cores), longest)
        small = [change.length for change in changes if change.length * scale < _LARGE]
        large = _thinned([change for change in changes if change.length * scale >= _LARGE])
        for length in small + large:
            points += [_Point(length, cores), _Point(length + 1, cores)]
        points += [_Point(length + 1, other) for length in small for other in core_counts]
        if wants_large:
            # Every core has several tiles here, and the cores' shares and their last tiles are uneven.
            last = max([cores * _USUAL_TILE * 2 // scale, *large])
            ragged = min(int(last * _RAGGED) | 1, longest)
            points += [_Point(ragged, each) for each in (core_counts if line.is_main else (cores,))]
    return sorted(set(points))


def _thinned(changes: list[Change]) -> list[int]:
    """Keep each change of the key, and the first few others that are not close together."""
    kept: list[int] = []
    for change in changes:
        if len(kept) < _MOST_LARGE_CHANGES and not (kept and change.length < kept[-1] * _CLOSE):
            kept.append(change.length)
    return sorted({*kept, *(change.length for change in changes if change.is_of_key)})
