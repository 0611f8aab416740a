"""Values on both sides of each point at which rounding, overflow or underflow sets in, and NaN payloads."""

import functools
import math
from collections.abc import Iterable

import numpy as np

from opsim.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, DType, Number, convert
from opsim_cases.precisions import PRECISIONS
from opsim_cases.values import Fills

IEEE_FLOATS = (FLOAT32, FLOAT16, BFLOAT16, FLOAT64)
_WIDTHS = (7, 8, 10, 11, 15, 16, 22, 23, 24, 31, 32, 52, 53, 62, 63, 64)  # of mantissas and integers
_NEIGHBOURS = (-2, -1, 0, 1, 2)


def nan_payloads(dtype: DType) -> Fills:
    """Name runs of bit patterns, of alternate signs, from infinity into the NaNs and out of them again."""
    sign = 1 << (dtype.bits - 1)
    infinity = sign - (1 << (PRECISIONS[dtype].digits - 1))
    return {
        "signalling-nans": {"bits": "all", "pattern": (infinity - 4, sign + 1)},
        "full-nans": {"bits": "all", "pattern": (sign - 16, sign + 1)},
    }


@functools.cache
def function_boundaries(dtype: DType) -> tuple[Number, ...]:
    """List the numbers around which sums, squares and exponentials leave the range, or fractions end."""
    sizes = [*(half / 2 for half in range(1, 41)), *(2.0**width for width in _WIDTHS)]
    for precision in {PRECISIONS[dtype], PRECISIONS[FLOAT32]}:
        smallest = precision.smallest_normal * 2 * precision.unit
        for limit in (precision.largest, precision.smallest_normal, smallest):
            logarithm = abs(math.log(limit))
            sizes += [limit, limit / 2, 1 / limit, math.sqrt(limit), limit ** (1 / 3)]
            sizes += [logarithm, logarithm / 2, abs(math.log2(limit))]
    return _with_neighbours(sizes, dtype)


@functools.cache
def cast_boundaries(source: DType, target: DType) -> tuple[Number, ...]:
    """List the numbers around the target's ties and limits."""
    sizes: list[float] = [2**width for width in _WIDTHS]
    if target not in IEEE_FLOATS:
        return _with_neighbours([*sizes, 0.5, 1, 1.5, 2, 2.5, 3, 100], source)
    precision = PRECISIONS[target]
    steps = 1 << precision.digits
    # One tie rounds down to even, the next rounds up, and the last carries into the exponent.
    ties = (steps + 1, steps + 3, 2 * steps - 1)
    sizes += [tie << shift for tie in ties for shift in (0, 5, 30, 62 - precision.digits) if shift >= 0]
    if not source.is_integral:
        smallest = precision.smallest_normal * 2 * precision.unit
        sizes += [tie / steps for tie in ties] + [smallest * half / 2 for half in (1, 2, 3, 5, steps - 1)]
        sizes += [precision.smallest_normal, precision.largest, precision.overflow_point]
    return _with_neighbours(sizes, source)


def _with_neighbours(sizes: Iterable[float], dtype: DType) -> tuple[Number, ...]:
    """List the numbers of a dtype that are nearest to each size, of either sign."""
    low, high = dtype.bounds
    held = [size for size in sizes if size <= high + 1]
    if dtype.is_integral:
        near = {sign * (int(size) + step) for size in held for step in _NEIGHBOURS for sign in (1, -1)}
        return tuple(sorted(each for each in near if low <= each <= high))
    patterns = convert(np.array(held, np.float64), dtype).view(f"i{dtype.size}")
    around = np.maximum(patterns[:, None] + np.array(_NEIGHBOURS, patterns.dtype), 0)
    with np.errstate(invalid="ignore"):
        numbers = np.unique(around).view(dtype.numpy).astype(np.float64)
    return tuple(each for size in numbers[np.isfinite(numbers)].tolist() for each in (size, -size))
