"""Running sums."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from opsim_oracles.precision import FLOAT32, Values
from opsim_oracles.reference import Amount, Arithmetic, Reference, is_integer, widened
from opsim_oracles.summation import (
    LONGEST_SHORT_SUM,
    Terms,
    allow_overflow,
    finite_sizes,
    first_roundings,
    is_long,
    overflowed_sums,
    roundings_of,
)


@dataclass
class _Part:
    terms: Terms

    @cached_property
    def roundoffs(self) -> float:
        """Bound what adding the terms loses, in units of the roundoff. Few results need this."""
        return float(self.terms.errors(FLOAT32.unit, np.arange(1))[0]) / FLOAT32.unit


class Carry(NamedTuple):
    """The terms of one lane that come before a part of it."""

    total: Any = 0
    magnitude: Any = 0
    terms: int = 0
    parts: tuple[_Part, ...] = ()

    def plus(self, values: Values) -> "Carry":
        """Add further terms. Floats may be of any dtype, and are kept as they are for a closer look."""
        if is_integer(values):
            return Carry(self.total + values.sum())
        wide = widened(values)
        return Carry(
            total=self.total + wide.sum(),
            magnitude=self.magnitude + finite_sizes(wide).sum(),
            terms=self.terms + values.size,
            parts=(*self.parts, _Part(Terms([values.reshape(-1)], start=self.total))),
        )


def cumsum(
    arithmetic: Arithmetic,
    values: Values,
    axis: int,
    exclusive: bool,
    reverse: bool,
    carry: Carry | None = None,
) -> Reference:
    direction, before = -1 if reverse else 1, carry or Carry()

    def restored(lanes: Values) -> Values:
        return np.moveaxis(lanes[..., ::direction], -1, axis)

    lanes, counts = np.moveaxis(values, axis, -1)[..., ::direction], np.arange(1.0, values.shape[axis] + 1)
    if exclusive:
        lanes, counts = np.concatenate([np.zeros_like(lanes[..., :1]), lanes[..., :-1]], -1), counts - 1
    total = restored(np.add.accumulate(lanes, -1))
    if carry is not None:
        total = total + carry.total
    if is_integer(values):
        return Reference(total)
    magnitude = restored(np.add.accumulate(finite_sizes(lanes), -1)) + before.magnitude
    lengths = restored(counts.reshape(*[1] * (values.ndim - 1), len(counts))) + before.terms
    slack = arithmetic.slack(magnitude, 0) + arithmetic.flushed_terms(np.maximum(lengths - 1, 0))
    first = first_roundings(arithmetic, lengths, total, magnitude)
    overflowed = overflowed_sums(arithmetic, total, magnitude)

    def answer(roundings: Amount) -> Reference:
        reference = Reference(total, magnitude, arithmetic.sum_roundings(roundings, magnitude), slack)
        return allow_overflow(arithmetic, reference, overflowed)

    def closer(misses: Values | None) -> Reference:
        errors = running_errors(lanes, arithmetic.unit, before.total, may_be_scaled=0 in arithmetic.narrow)
        errors += arithmetic.unit * sum(part.roundoffs for part in before.parts)
        return answer(np.maximum(first, roundings_of(arithmetic, restored(errors), lengths, magnitude)))

    reference = answer(first)
    if is_long(arithmetic, lengths):
        reference.closer = closer
    return reference


def running_errors(lanes: Values, unit: float, start: Any = 0.0, *, may_be_scaled: bool) -> Values:
    """Bound the error of each running sum along the last axis by that of one at most twice as long."""
    errors, end = np.zeros(lanes.shape), lanes.shape[-1]
    every_lane = np.arange(lanes.size // end)
    while True:
        terms = Terms([lanes[..., :end]], start=start, may_be_scaled=may_be_scaled)
        errors[..., :end] = terms.errors(unit, every_lane).reshape(*lanes.shape[:-1], 1)
        if end <= 2 * LONGEST_SHORT_SUM:
            return errors
        end //= 2
