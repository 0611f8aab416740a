"""The rounding error that a long sum can have, found from its terms.

An addition errs by at most u times its result, so the first question is how far a partial sum can reach.
The second is whether the errors cancel, as those of unrelated terms do, or add up, as those of like terms do.
Every function here takes a matrix with the terms of one sum in each row.
"""

from collections.abc import Collection
from typing import Any

import numpy as np

from opsim_oracles.precision import Values

_STRIDES = (1, 2, 3, 4, 5, 7, 8, 32, 128)  # A stride also shows half of what half that stride reaches.
_SHUFFLED_REACH = 1.3  # This is in units of the terms' Euclidean norm.
_DEVIATIONS = 4  # An error that is at most u*s has a standard deviation of 0.58 u*s, so this is seven.
_BINADES = 3  # A growing sum spends most of its additions in the last few.
_TERMS_PER_TRUNCATION = 16


def rounding_error(
    terms: Values, unit: float, *, start: Any = 0.0, strides: Collection[int] = (), may_be_scaled: bool
) -> Values:
    """Bound the error of adding each row to `start`, to nearest, in lanes, blocks or a tree.

    If the device may scale the terms first, nothing is concluded from their being round numbers.
    """
    most = unit * (_reach(terms, strides) + np.abs(start))[:, None]
    most = np.maximum(most, np.finfo(np.float64).smallest_normal)
    spacing = np.ldexp(1.0, np.frexp(most)[1])

    def limits_of(values: Values) -> Values:
        # An addition cannot lose more than its term, and loses nothing of a multiple of the spacing.
        limits: Values = np.minimum(np.abs(values), most)
        if not may_be_scaled:
            limits[np.rint(values / spacing) * spacing == values] = 0
        return limits

    limits, ordered = limits_of(terms), np.sort(terms)
    drift = np.max([_drift(terms, spacing / 2**binade) for binade in range(_BINADES)], axis=0)
    scatter = _scatter(ordered / (2 * most), limits_of(ordered) / most) * most[:, 0]
    worst = limits.sum(1)
    # The terms of a smooth curve can keep step with the spacing, so their errors need not cancel.
    is_smooth = 2 * (limits[:, 1:-1] * (np.abs(np.diff(terms, 2)) <= most)).sum(1) > worst
    return np.asarray(np.minimum(np.where(is_smooth, np.inf, np.hypot(_DEVIATIONS * scatter, drift)), worst))


def truncation_error(terms: Values, unit: float, start: Any = 0.0) -> Values:
    """Bound the error of a matrix unit that truncates its accumulator after each block of terms."""
    forwards = np.cumsum(terms, 1)
    backwards = forwards[:, -1:] - forwards
    sizes = np.maximum(np.abs(forwards).sum(1), np.abs(backwards).sum(1)) + terms.shape[1] * np.abs(start)
    return np.asarray(2 * unit * sizes / _TERMS_PER_TRUNCATION)


def _reach(terms: Values, strides: Collection[int]) -> Values:
    """Return the largest sum of any run of terms, whether neighbours or a stride apart."""
    rows, length = terms.shape
    largest = np.maximum(np.abs(terms).max(1, keepdims=True), np.finfo(np.float64).smallest_normal)
    reach = _SHUFFLED_REACH * largest[:, 0] * np.linalg.norm(terms / largest, axis=1)
    for stride in {*_STRIDES, *strides}:
        if 2 * stride <= length:
            lanes = terms[:, : length // stride * stride].reshape(rows, -1, stride)
            reach = np.maximum(reach, _span(lanes.swapaxes(1, 2)).max(1))
    return np.asarray(reach)


def _span(terms: Values) -> Values:
    """Return the size of the largest sum of neighbouring terms along the last axis."""
    sums = np.cumsum(np.ascontiguousarray(terms), -1)
    return np.asarray(sums.max(-1, initial=0) - sums.min(-1, initial=0))


def _drift(terms: Values, spacing: Values) -> Values:
    """Bound what an accumulator with this spacing loses over any run of the terms.

    It rounds each term to a multiple of the spacing, whatever it holds; only a tie depends on that.
    The run counts twice, since a real accumulator changes its spacing on the way.
    """
    errors = terms / spacing
    errors -= np.rint(errors)
    is_tie = np.abs(errors) == 0.5
    errors[is_tie] = 0
    return np.asarray((2 * _span(errors) + np.count_nonzero(is_tie, axis=1) / 2) * spacing[:, 0])


def _scatter(positions: Values, limits: Values) -> Values:
    """Return the root of the summed squares of the limits, after adding up those of terms that round alike.

    `positions` are the sorted terms, in units of the accumulator's spacing. Equal terms round alike. So do
    those that crowd into one part of a spacing, which shows when each is turned by its place in it.
    """
    cells = np.floor(positions)
    angles = (2 * np.pi * (positions - cells)).astype(np.float32)
    crowded = sum(_squared_group_sums(cells, limits * turn(angles)) for turn in (np.cos, np.sin))
    return np.asarray(np.sqrt(np.maximum(crowded, _squared_group_sums(positions, limits))))


def _squared_group_sums(keys: Values, weights: Values) -> Values:
    """Add up the weights of each run of equal keys, and then the squares of those sums in each row."""
    is_first = np.ones(keys.shape, bool)
    is_first[:, 1:] = keys[:, 1:] != keys[:, :-1]
    firsts = np.flatnonzero(is_first)
    return np.bincount(firsts // keys.shape[1], np.add.reduceat(weights.reshape(-1), firsts) ** 2)
