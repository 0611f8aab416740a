"""What an oracle is told about a call's arithmetic, and what it answers.

Operands arrive widened: float64, complex128, or int64 or uint64, whose arithmetic wraps.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from opsim_oracles.precision import FLOAT32, Precision, Values

Step = int | str  # the cast of the operand at that position, or a named intermediate
Amount = Values | float
_MARGIN = 1.01  # covers the final cast of the accumulated error


@dataclass(slots=True)
class Reference:
    """An element is right within `atol + rtol*|value| + growth(roundings)*magnitude + slack`.

    An integer output is right within `slack` alone, which is 1 beside a rounding tie.
    """

    value: Values
    magnitude: Amount = 0.0
    roundings: Amount = 0
    slack: Amount = 0.0
    slack_below: Amount | None = None  # replaces `slack` for results under the value
    unjudged: Values | None = None  # elements about which the contract promises nothing
    alternative: Values | None = None  # a second right answer, where the contract leaves a choice
    is_exact: bool = False  # the value is only moved or chosen, so no error is allowed
    # Where many answers are right, as for ties: this gets the device's outputs, and marks the right elements.
    accepts: Callable[..., Any] | None = None
    method: str = ""  # how the bound was estimated; empty for one that was derived
    others: tuple["Reference", ...] = ()  # right answers with bounds of their own, as after an overflow
    # This gives the costly, final bound of a long sum, for the elements that miss the first estimate above.
    # It takes the multiple of its allowance that each one needs (0 if it passes), or None to bound them all.
    closer: Callable[[Values | None], "Reference"] | None = None

    def changed(self, change: Callable[["Reference"], "Reference"]) -> "Reference":
        """Apply a further step to this answer, to the others, and to what a closer look gives."""
        result, closer = change(self), self.closer
        result.others = tuple(each.changed(change) for each in self.others)
        result.closer = None if closer is None else lambda misses: closer(misses).changed(change)
        return result

    def reshaped(self, shape: tuple[int, ...]) -> "Reference":
        def reshape(reference: Reference) -> Reference:
            parts = {each.name: getattr(reference, each.name) for each in fields(reference)}
            arrays = {name: part for name, part in parts.items() if getattr(part, "ndim", 0)}
            return replace(reference, **{name: part.reshape(shape) for name, part in arrays.items()})

        return self.changed(reshape)


@dataclass(slots=True)
class Arithmetic:
    unit: float  # of the precision in which the device works between loading and storing
    narrow: Mapping[Step, Precision]  # the steps that may round to another precision
    rounded: Collection[Step] = ()  # those that do round in this evaluation
    quantum: float = 0.0  # a power of two that divides every term of a sum, if one is known
    saturates: bool = False  # in this evaluation no step gives infinity or NaN

    @property
    def is_float64(self) -> bool:
        return self.unit < 2**-50

    def step(self, name: Step, values: Values) -> Values:
        if name not in self.rounded:
            return values
        precision = self.narrow[name]
        return precision.round(precision.saturate(values) if self.saturates else values)

    def intermediate(self, values: Values) -> Values:
        """Return what one instruction hands to the next, which differs only on a chip that saturates."""
        return FLOAT32.saturate(values) if self.saturates and not self.is_float64 else values

    def slack(self, magnitude: Amount, *steps: Step) -> Amount:
        """The most that those of `steps` that may round can change a value of this magnitude."""
        unit = underflow = 0.0
        for step in steps:
            precision = self.narrow.get(step)
            # An intermediate in the working precision is already among the counted roundings.
            if precision is not None and (isinstance(step, int) or precision.unit > self.unit):
                unit += precision.unit
                underflow += precision.underflow_error
        return _MARGIN * (unit * magnitude + underflow) if unit else 0.0

    def growth(self, roundings: Any) -> Any:
        """The relative error that so many roundings can build up, in any order."""
        total = roundings * self.unit
        if isinstance(total, float):
            return _MARGIN * total / (1 - total) if total < 1 else np.inf
        return np.where(total < 1, _MARGIN * total / (1 - total), np.inf)

    def sum_roundings(self, terms: Amount, magnitude: Values) -> Amount:
        """Count the roundings in a sum of `terms`, which are 0 where every partial sum is exact."""
        if not self.quantum:
            return terms
        return np.where(magnitude <= self.quantum / self.unit, 0, terms)

    def flushed_terms(self, terms: Amount) -> Amount:
        return terms * FLOAT32.smallest_normal if self.unit >= FLOAT32.unit else 0.0

    def may_overflow(self, magnitude: Values) -> Values:
        """Mark where finite terms are so large that some order of adding them overflows."""
        return np.asarray(magnitude >= (FLOAT32.overflow_point if self.unit >= FLOAT32.unit else np.inf))


def widened(values: Values) -> Values:
    """Return the values in float64, or in complex128 if they are complex."""
    return values.astype(np.complex128 if values.dtype.kind == "c" else np.float64, copy=False)


def is_integer(values: Values) -> bool:
    return values.dtype.kind in "iu"
