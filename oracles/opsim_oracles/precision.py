"""Floating-point formats, and rounding to them without leaving float64."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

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
        """Give the unit roundoff: half the spacing of the numbers just above 1."""
        return math.ldexp(1, -self.digits)

    @cached_property
    def smallest_normal(self) -> float:
        return math.ldexp(1, self.min_exponent)

    @cached_property
    def underflow_error(self) -> float:
        return self.smallest_normal * self.unit

    @cached_property
    def overflow_point(self) -> float:
        """Give the least magnitude that rounds to infinity; for float64, its largest number."""
        return math.ldexp(2 - max(self.unit, 2.0**-52), self.max_exponent)

    @cached_property
    def largest(self) -> float:
        return math.ldexp(2 - 2 * self.unit, self.max_exponent)

    def holds(self, other: "Precision") -> bool:
        return self.digits >= other.digits and self.max_exponent >= other.max_exponent

    def spacing(self, sizes: Values) -> Values:
        """Give the distance between the two numbers that enclose each size; for a number, to the next."""
        exponents = _exponents(np.maximum(sizes, self.smallest_normal))
        return np.asarray(np.ldexp(1.0, exponents + 1 - self.digits))

    def round(self, values: Values) -> Values:
        """Round to nearest, with ties to even."""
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


@dataclass(frozen=True, eq=False, kw_only=True)
class SmallPrecision(Precision):
    """A format of 8 or 4 bits, which may lack infinity, NaN, zero or a sign."""

    top: float  # the largest number
    overflows_to: Literal["infinity", "nan", "largest"]
    ties_away: bool = False  # from zero
    is_scale: bool = False  # it has neither zero nor a sign
    has_minus_zero: bool = True

    @cached_property
    def largest(self) -> float:
        return self.top

    @cached_property
    def overflow_point(self) -> float:
        """Give the point halfway from the largest number to the one that would follow it."""
        return self.top + float(self.spacing(np.array(self.top))) / 2

    def round(self, values: Values) -> Values:
        """Round to nearest."""
        sizes = np.abs(values)
        spacing = self.spacing(sizes)
        steps = sizes / spacing
        whole = np.rint(steps)
        if self.ties_away:
            whole = np.where(np.modf(steps)[0] == 0.5, np.ceil(steps), whole)
        beyond = {"infinity": np.inf, "nan": np.nan, "largest": self.top}[self.overflows_to]
        rounded = np.where(whole * spacing > self.top, beyond, whole * spacing)
        return self._representable(np.copysign(rounded, values), unrounded=values)

    def answer_in_range(self, values: Values, got: Values) -> Values:
        """Replace what the format cannot express by what stands for it.

        CANN has two ways, and `got` chooses. Without infinity, an overflow is NaN or the largest number.
        Without NaN, a NaN is 0 or the largest number.
        """
        if self.overflows_to == "nan":
            overflowed = np.where(np.abs(values) >= self.overflow_point, np.nan, values)
            values = np.where(np.isnan(got), overflowed, np.clip(values, -self.top, self.top))
        elif self.overflows_to == "largest":
            for_nan = np.where(got == self.top, self.top, np.copysign(0.0, got))
            values = np.where(np.isnan(values), for_nan, np.clip(values, -self.top, self.top))
        return self._representable(values, values)

    def _representable(self, values: Values, unrounded: Values) -> Values:
        if self.is_scale:
            return np.where(unrounded < 0, np.nan, np.maximum(values, self.smallest_normal))
        if self.overflows_to == "largest":
            return np.where(np.isnan(values), 0.0, values)
        return values if self.has_minus_zero else np.where(values == 0, 0.0, values)


class _Tapered(SmallPrecision):
    """hifloat8 has 3 bits of fraction around 1, and fewer further out. `digits` counts the fewest."""

    def spacing(self, sizes: Values) -> Values:
        exponents = _exponents(np.maximum(sizes, 2.0**-22))
        fraction_bits = 3 - np.digitize(np.abs(exponents), (4, 8, 16))
        return np.asarray(np.ldexp(1.0, exponents - fraction_bits))


def _exponents(sizes: Values) -> Values:
    return np.asarray(np.frexp(sizes)[1] - 1)


FLOAT16 = Precision("float16", 11, -14, 15)
BFLOAT16 = Precision("bfloat16", 8, -126, 127)
FLOAT32 = Precision("float32", 24, -126, 127)
FLOAT64 = Precision("float64", 53, -1022, 1023)
HF32_10_BITS = Precision("hf32", 11, -126, 127)
HF32_11_BITS = Precision("hf32", 12, -126, 127)
FLOAT8_E4M3FN = SmallPrecision("float8_e4m3fn", 4, -6, 8, top=448.0, overflows_to="nan")
FLOAT8_E5M2 = SmallPrecision("float8_e5m2", 3, -14, 15, top=57344.0, overflows_to="infinity")
FLOAT8_E8M0 = SmallPrecision(
    "float8_e8m0", 1, -127, 127, top=2.0**127, overflows_to="nan", ties_away=True, is_scale=True
)
HIFLOAT8 = _Tapered(
    "hifloat8", 2, -15, 15, top=32768.0, overflows_to="infinity", ties_away=True, has_minus_zero=False
)
FLOAT4_E2M1 = SmallPrecision("float4_e2m1", 2, 0, 2, top=6.0, overflows_to="largest")
FLOAT4_E1M2 = SmallPrecision("float4_e1m2", 3, 0, 0, top=1.75, overflows_to="largest")
