"""The bound that all sums share, as a count of roundings of the sum of their terms' sizes.

A short sum gets the worst case of any order. A long one first gets a tight estimate that costs nothing.
Only a result that misses it gets a closer look at its terms, which never allows more than the worst case.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsim_oracles.partial_sums import rounding_error, truncation_error
from opsim_oracles.precision import FLOAT32, Values
from opsim_oracles.reference import Amount, Arithmetic, Reference, widened

LONGEST_SHORT_SUM = 64
# One float32 accumulator may be 6% off after so many terms. A longer sum must be split to be right.
LONGEST_CHAIN = 1 << 20
_TREE_ROUNDINGS = 8
_TERM_ROUNDINGS = 2  # A term may be a rounded product, and be scaled.
_TERMS_AT_ONCE = 1 << 18
_TERMS_EXAMINED = 1 << 20
_FEWEST_SUMS_EXAMINED = 16


@dataclass(slots=True)
class Terms:
    """The terms of many sums: products of factors that broadcast to the sums' shape and the summed axes."""

    factors: Sequence[Values]
    summed_axes: int = 1  # They are the last ones.
    start: Any = 0.0  # Each accumulator may hold this at first.
    may_be_scaled: bool = False  # The device may multiply the terms by a common factor before it adds them.

    @classmethod
    def along(cls, values: Values, axes: Sequence[int], *, may_be_scaled: bool = False) -> "Terms":
        """Describe the sums of an array over some of its axes."""
        summed = sorted(axis % values.ndim for axis in axes)
        moved = np.moveaxis(values, summed, range(-len(summed), 0))
        return cls([moved], len(summed), may_be_scaled=may_be_scaled)

    @classmethod
    def of_product(cls, left: Values, right: Values) -> "Terms":
        """Describe the sums of `left @ right`."""
        columns = right[None] if right.ndim == 1 else right.swapaxes(-1, -2)[..., None, :, :]
        return cls([left[..., None, :], columns])

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*(each.shape for each in self.factors))

    @property
    def length(self) -> int:
        return math.prod(self.shape[-self.summed_axes :])

    def errors(self, unit: float, chosen: Values) -> Values:
        """Bound the errors of the sums at these flat positions."""
        shape, is_product = self.shape, len(self.factors) > 1
        kept, summed = shape[: -self.summed_axes] or (1,), shape[-self.summed_axes :]
        # Summing one axis after another makes lanes as far apart as that axis's elements.
        strides = [math.prod(summed[axis:]) for axis in range(1, len(summed))]
        errors, batch = np.zeros(len(chosen)), max(_TERMS_AT_ONCE // self.length, 1)
        for first in range(0, len(chosen), batch):
            part = slice(first, first + batch)
            index = np.unravel_index(chosen[part], kept)
            start = finite_sizes(np.broadcast_to(self.start, kept)[index])
            for terms in self._chains(kept + summed, index):
                error = rounding_error(
                    terms, unit, start=start, strides=strides, may_be_scaled=self.may_be_scaled
                )
                if is_product:
                    # A sum that is exact to nearest is exact when truncated too.
                    error = np.maximum(error, np.where(error > 0, truncation_error(terms, unit, start), 0))
                errors[part] += error
        return errors

    def _chains(self, shape: tuple[int, ...], index: tuple[Values, ...]) -> Iterator[Values]:
        """Yield real, finite terms with a row for each indexed sum, at most LONGEST_CHAIN at a time."""
        views = [np.broadcast_to(each, shape) for each in self.factors]
        for first in range(0, self.length, LONGEST_CHAIN):
            if self.length <= LONGEST_CHAIN:
                parts = [view[index].reshape(-1, self.length) for view in views]
            else:
                only = tuple(at.item() for at in index)
                parts = [view[only].flat[first : first + LONGEST_CHAIN][None] for view in views]
            terms = functools.reduce(np.multiply, map(widened, parts))
            for real in (terms.real, terms.imag) if terms.dtype.kind == "c" else (terms,):
                yield np.where(np.isfinite(real), real, 0)


def finite_sizes(values: Values) -> Values:
    """Return the sizes of the finite terms only, since the others decide a sum by themselves."""
    sizes = np.asarray(np.abs(values))
    if not sizes.max(initial=0) < np.inf:
        sizes[~np.isfinite(sizes)] = 0
    return sizes


def is_long(arithmetic: Arithmetic, length: Amount) -> bool:
    """Say whether the bound follows the data. In float64 the worst case is sharp enough at any length."""
    longest = length.max(initial=0) if isinstance(length, np.ndarray) else length
    return bool(longest > LONGEST_SHORT_SUM) and not arithmetic.is_float64


def first_roundings(arithmetic: Arithmetic, length: Amount, total: Values, magnitude: Values) -> Amount:
    """Estimate the error from the totals alone: a shallow tree's, and a random walk's beside the total."""
    if not is_long(arithmetic, length):
        return length
    share = np.fmin(np.abs(total) / np.maximum(magnitude, FLOAT32.underflow_error), 1)
    return np.where(length > LONGEST_SHORT_SUM, _TREE_ROUNDINGS + np.sqrt(length) * share, length)


def roundings_of(arithmetic: Arithmetic, error: Values, length: Amount, magnitude: Values) -> Values:
    """Express the error that a closer look has found as roundings, up to the worst case."""
    roundings = error / np.maximum(magnitude, FLOAT32.underflow_error) / arithmetic.unit + _TERM_ROUNDINGS
    return np.asarray(np.fmin(roundings, np.minimum(length, LONGEST_CHAIN)))


def closer_roundings(
    arithmetic: Arithmetic, terms: Terms, first: Amount, magnitude: Values, misses: Values | None = None
) -> Values:
    """Count roundings from the terms themselves, for the sums that miss their first estimate, or for all.

    Where that would take too long, the worst misses are examined, or else a sample. The other sums get the
    largest multiple of the first estimate that any of those has earned.
    """
    shape, length = np.shape(magnitude), terms.length
    estimates, sizes = np.broadcast_to(first, shape).reshape(-1), np.reshape(magnitude, -1)
    most = max(_TERMS_EXAMINED // length, _FEWEST_SUMS_EXAMINED)
    roundings = estimates.astype(np.float64)
    if misses is not None:
        needs = misses.reshape(-1)
        is_hopeless = needs * estimates > 2 * min(length, LONGEST_CHAIN)
        if length > LONGEST_CHAIN:
            # It would take seconds to examine a result that is far past even the worst case.
            roundings[is_hopeless], needs = LONGEST_CHAIN, np.where(is_hopeless, 0, needs)
        wanted = np.flatnonzero(needs)
        worst_first = wanted[np.argsort(-needs[wanted])]
        # A hopeless sum fails whatever is found, so a few are enough to report a true bound.
        hopeless = worst_first[is_hopeless[worst_first]][:_FEWEST_SUMS_EXAMINED]
        chosen = np.concatenate([hopeless, worst_first[~is_hopeless[worst_first]][:most]])
    else:
        chosen = wanted = np.arange(sizes.size)
        if len(terms.factors) > 1 and sizes.size > most:
            chosen = np.random.default_rng(0).choice(sizes.size, most, replace=False)
    found = roundings_of(arithmetic, terms.errors(arithmetic.unit, chosen), length, sizes[chosen])
    roundings[wanted] *= (found / estimates[chosen]).max(initial=1)
    roundings[chosen] = np.maximum(found, estimates[chosen])
    return np.asarray(np.minimum(roundings, min(length, LONGEST_CHAIN))).reshape(shape)


def bounded_sums(
    arithmetic: Arithmetic,
    length: int,
    terms: Callable[[], Terms],
    total: Values,
    magnitude: Values,
    answer: Callable[[Amount], Reference],
) -> Reference:
    """Return `answer` for the first estimate of the roundings, with a closer look if the sums are long."""
    first = first_roundings(arithmetic, length, total, magnitude)
    reference = answer(arithmetic.sum_roundings(first, magnitude))
    if is_long(arithmetic, length):
        reference.closer = lambda misses: answer(
            arithmetic.sum_roundings(
                closer_roundings(arithmetic, terms(), first, magnitude, misses), magnitude
            )
        )
    return reference


def overflowed_sums(arithmetic: Arithmetic, total: Values, magnitude: Values) -> list[Values]:
    """List the totals with +inf, with -inf and with NaN wherever some order of adding ends in that.

    The list is empty if no order overflows.
    """
    # The margin is for rounding: the device's on its way up, and ours in the difference below.
    reach = magnitude * (1 + 2.0**-10)
    may_overflow = arithmetic.may_overflow(reach)
    if not may_overflow.any():
        return []
    if total.dtype.kind == "c":
        return [np.where(may_overflow, np.nan, total)]
    is_finite = np.isfinite(total)
    rises, falls = (
        is_finite & arithmetic.may_overflow((magnitude + sign * total) * (0.5 + 2.0**-11) + reach * 2.0**-50)
        for sign in (1, -1)
    )
    return [
        np.where(rises, np.inf, total),
        np.where(falls, -np.inf, total),
        np.where((rises & falls) | (may_overflow & ~is_finite), np.nan, total),
    ]


def allow_overflow(arithmetic: Arithmetic, reference: Reference, overflowed: Sequence[Values]) -> Reference:
    """Let these answers pass beside the true one."""
    if overflowed and (arithmetic.saturates or arithmetic.is_float64):
        # A partial sum that stops at the largest number goes on from there, so the order decides the rest.
        # In float64 the oracle's own sum overflows, so the true answer is not known.
        reference.unjudged = np.any([each != reference.value for each in overflowed], axis=0)
    reference.others = (*reference.others, *map(Reference, overflowed))
    return reference
