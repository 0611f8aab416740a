"""The floats of 8 and 4 bits, each as the table of the values that its codes stand for."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

_SIGN_OF_A_BYTE = 0x80


@dataclass(frozen=True, eq=False)
class SmallFloat:
    values: NDArray[np.float32]  # by code
    next_value: float  # what would follow the largest value, if the format went on
    overflow_code: int  # for a magnitude that rounds to `next_value` or more
    nan_code: int
    ties_away: bool = False  # from zero; otherwise a tie goes to the even code

    @cached_property
    def bounds(self) -> tuple[float, float]:
        finite = self.values[np.isfinite(self.values)]
        return float(finite.min()), float(finite.max())

    def decode(self, codes: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Look the codes up, ignoring any bits above the format's width."""
        return np.asarray(self.values.take(codes, mode="wrap"))

    def encode(self, numbers: NDArray[Any]) -> NDArray[np.uint8]:
        """Find the code nearest to each number. ml_dtypes would round a float64 twice."""
        flat = numbers.astype(np.float64).reshape(-1)
        codes, midpoints = self._ladder
        sizes = np.abs(flat)
        chosen = codes[np.searchsorted(midpoints, sizes, side="right")]
        if not self.ties_away:
            lower = codes[np.searchsorted(midpoints, sizes, side="left")]
            chosen = np.where(lower % 2 == 0, lower, chosen)
        if self.bounds[0] > 0:
            chosen[flat < 0] = self.nan_code
        else:
            sign, is_negative = len(self.values) // 2, np.signbit(flat)
            if self.nan_code == sign:
                # NaN has the code that would be minus zero.
                is_negative &= chosen != 0
            chosen[is_negative] |= sign
        chosen[np.isnan(flat)] = self.nan_code
        return chosen.reshape(numbers.shape)

    @cached_property
    def _ladder(self) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
        """List the codes of the magnitudes in rising order, and the midpoints between them."""
        codes = np.flatnonzero(np.isfinite(self.values) & ~np.signbit(self.values))
        codes = codes[np.argsort(self.values[codes])]
        sizes = np.append(self.values[codes].astype(np.float64), self.next_value)
        return np.append(codes, self.overflow_code).astype(np.uint8), (sizes[:-1] + sizes[1:]) / 2


def _values_of(storage: type, bits: int) -> NDArray[np.float32]:
    return np.arange(1 << bits, dtype=np.uint8).view(storage).astype(np.float32)


def _hifloat8_magnitude(code: int) -> float:
    """Read the 7 bits after the sign: a prefix that gives the exponent's width, the exponent, the fraction.

    The exponent is a sign and then a magnitude without its leading 1 (arXiv:2409.16626).
    """
    text = f"{code:07b}"
    for prefix, width in (("11", 4), ("10", 3), ("01", 2), ("001", 1), ("0001", 0)):
        if text.startswith(prefix):
            field, fraction = text[len(prefix) :][:width], text[len(prefix) + width :]
            exponent = int("1" + field[1:], 2) if field else 0
            if field.startswith("1"):
                exponent = -exponent
            return math.ldexp(int("1" + fraction, 2), exponent - len(fraction))
    return math.ldexp(1, code - 23) if code else 0.0


def _hifloat8() -> SmallFloat:
    sizes = np.array([_hifloat8_magnitude(code) for code in range(_SIGN_OF_A_BYTE)], np.float32)
    infinity_code, next_value = int(sizes.argmax()), float(sizes.max())
    sizes[infinity_code] = np.inf
    values = np.concatenate([sizes, -sizes])
    values[_SIGN_OF_A_BYTE] = np.nan
    return SmallFloat(
        values, next_value=next_value, overflow_code=infinity_code, nan_code=_SIGN_OF_A_BYTE, ties_away=True
    )


_QUARTERS = np.arange(8, dtype=np.float32) / 4

E4M3FN = SmallFloat(_values_of(ml_dtypes.float8_e4m3fn, 8), next_value=480, overflow_code=0x7F, nan_code=0x7F)
E5M2 = SmallFloat(_values_of(ml_dtypes.float8_e5m2, 8), next_value=2**16, overflow_code=0x7C, nan_code=0x7E)
E8M0 = SmallFloat(
    _values_of(ml_dtypes.float8_e8m0fnu, 8),
    next_value=2.0**128,
    overflow_code=0xFF,
    nan_code=0xFF,
    ties_away=True,
)
HIF8 = _hifloat8()
# The 4-bit formats have neither infinity nor NaN: they saturate, and NaN becomes 0.
E2M1 = SmallFloat(_values_of(ml_dtypes.float4_e2m1fn, 4), next_value=8, overflow_code=7, nan_code=0)
E1M2 = SmallFloat(np.concatenate([_QUARTERS, -_QUARTERS]), next_value=2, overflow_code=7, nan_code=0)
