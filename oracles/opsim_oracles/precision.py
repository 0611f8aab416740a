"""Floating-point formats, and rounding to them without leaving float64."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[Any]


@dataclass(frozen=True, eq=False)
class Precision:
    name: str
    digits: int  # significant bits, the hidden one included
    min_exponent: int
    max_exponent: int

    @cached_property
    def unit(self) -> float:
        """The unit roundoff: half the spacing of the numbers just above 1."""
        return math.ldexp(1, -self.digits)

    @cached_property
    def smallest_normal(self) -> float:
        return math.ldexp(1, self.min_exponent)

    @cached_property
    def underflow_error(self) -> float:
        return self.smallest_normal * self.unit

    @cached_property
    def overflow_point(self) -> float:
        """The least magnitude that rounds to infinity; for float64, its largest number."""
        return math.ldexp(2 - max(self.unit, 2.0**-52), self.max_exponent)

    @cached_property
    def largest(self) -> float:
        return math.ldexp(2 - 2 * self.unit, self.max_exponent)

    def holds(self, other: "Precision") -> bool:
        return self.digits >= other.digits and self.max_exponent >= other.max_exponent

    def round(self, values: Values) -> Values:
        """To nearest, ties to even."""
        if self is FLOAT64:
            return values
        if np.iscomplexobj(values):
            parts = np.stack([self.round(values.real), self.round(values.imag)], axis=-1)
            return parts.view(np.complex128)[..., 0]
        step = np.maximum(np.frexp(values)[1], self.min_exponent + 1) - self.digits
        rounded = np.ldexp(np.rint(np.ldexp(values, -step)), step)
        return np.where(np.abs(values) >= self.overflow_point, np.copysign(np.inf, values), rounded)

    def flush(self, values: Values) -> Values:
        return np.where(np.abs(values) < self.smallest_normal, values * 0, values)

    def saturate(self, values: Values) -> Values:
        """Put the largest number in place of anything larger, and 0 in place of NaN."""
        if np.iscomplexobj(values):
            return np.asarray(self.saturate(values.real) + 1j * self.saturate(values.imag))
        return np.where(np.isnan(values), 0.0, np.clip(values, -self.largest, self.largest))


FLOAT16 = Precision("float16", 11, -14, 15)
BFLOAT16 = Precision("bfloat16", 8, -126, 127)
FLOAT32 = Precision("float32", 24, -126, 127)
FLOAT64 = Precision("float64", 53, -1022, 1023)
HF32_10_BITS = Precision("hf32", 11, -126, 127)
HF32_11_BITS = Precision("hf32", 12, -126, 127)
