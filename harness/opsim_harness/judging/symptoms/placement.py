"""The marks of elements that were left out, or put in the wrong place."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from opsim.dtypes import BY_NUMPY, Array, convert
from opsim_cases.precisions import PRECISIONS
from opsim_harness.judging.evidence import Evidence

_SHORTEST_HEAD = 8  # right elements before a tail; a block holds at least so many float32
_BLOCKS = (8, 16, 32, 64, 128, 256, 512, 1024)  # lengths to which a loop may round its count down
_SAMPLES = 16


def unwritten_tail(evidence: Evidence) -> str | None:
    """Look whether the unwritten elements are all at the end."""
    for _, place in _failing_tails(evidence.failing, shortest_head=1):
        return f"Only {place} not written."
    return None


def lost_tail(evidence: Evidence) -> str | None:
    """Look for a run of zeros at the end of an output that is otherwise right."""
    for tail, place in _failing_tails(evidence.failing, _SHORTEST_HEAD):
        if evidence.got[tail].any():
            continue
        # A zero for an extreme value is a mistake of arithmetic, wherever that value lies.
        lost = np.median(np.abs(evidence.expected[evidence.failing]))
        kept = np.abs(evidence.expected[~tail])
        kept = kept[np.isfinite(kept) & (kept > 0)]
        if kept.size >= _SHORTEST_HEAD and kept.min() <= lost <= kept.max():
            return f"Only {place} wrong, and left as 0."
    return None


def _failing_tails(failing: Array, shortest_head: int) -> Iterator[tuple[Array, str]]:
    """Yield a mask and words for the end of the output, or of each row, if that alone fails."""
    for length, whose in {failing.shape[-1]: "each row", failing.size: "the output"}.items():
        rows = failing.reshape(-1, length)
        start = int(rows.any(axis=0).argmax())
        if start >= shortest_head and rows[:, start:].mean() > 0.75:
            tail = np.broadcast_to(np.arange(length) >= start, rows.shape).reshape(failing.shape)
            count = length - start
            yield (
                tail,
                (
                    f"the last element of {whose} is"
                    if count == 1
                    else f"the last {count:,} elements of {whose} are"
                ),
            )


def lost_terms(evidence: Evidence) -> str | None:
    """Ask the oracle again, with zeros at the end of one axis of an input."""
    # A few misses of a few ULP could match one of the tries by chance.
    is_gross = evidence.comparison.worst[0].ratio > 100
    if evidence.is_elementwise or evidence.dtype.is_integral:
        return None
    if not is_gross and evidence.distinct_misses < 4:
        return None
    if not np.isfinite(evidence.expected[evidence.failing]).all():
        return None
    for position, values in list(evidence.real_tensors.items())[:2]:
        zero = convert(np.zeros(()), BY_NUMPY[values.dtype])
        for axis, length in enumerate(values.shape):
            for kept in {length - 1, *(length // block * block for block in _BLOCKS)}:
                if not _SHORTEST_HEAD <= kept < length:
                    continue
                cut = values.copy()
                np.moveaxis(cut, axis, 0)[kept:] = zero
                operands = evidence.with_operand(position, cut)
                if evidence.brings_worst_closer(operands) and evidence.passes(operands=operands):
                    return f"The output is right for only the first {kept:,} of {length:,} terms."
    return None


def shifted_index(evidence: Evidence) -> str | None:
    """Find where some wrong values belong, and try the commonest distance on all of them."""
    if evidence.distinct_misses < 8:
        return None
    got, expected = evidence.got.reshape(-1), evidence.expected.reshape(-1)
    failing = np.flatnonzero(evidence.failing)
    # In values that only rise or fall, any steady error looks like a shift.
    if not 0.2 < np.mean(np.diff(np.abs(expected[failing])) > 0) < 0.8:
        return None
    rtol = 0.0 if evidence.dtype.is_integral else max(2 * PRECISIONS[evidence.dtype].unit, 1e-4)
    votes: Counter[int] = Counter()
    for index in failing[:: max(len(failing) // _SAMPLES, 1)]:
        offsets = np.flatnonzero(np.abs(expected - got[index]) <= rtol * np.abs(got[index])) - index
        votes.update(offsets[np.argsort(np.abs(offsets))[:64]].tolist())
    for offset, _ in votes.most_common(1):
        moved = expected[(failing + offset) % expected.size]
        matches = (np.abs(got[failing] - moved) <= rtol * np.abs(moved)) & np.isfinite(moved)
        if offset and matches.mean() > 0.75 and len(np.unique(moved[matches])) >= 8:
            places = "1 place" if abs(offset) == 1 else f"{abs(offset):,} places"
            way = "later" if offset > 0 else "earlier"
            return f"The failing elements hold the answers of those {places} {way}, in row-major order."
    return None
