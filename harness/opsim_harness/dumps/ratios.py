"""The vendor's ratio standard: a device's errors, as multiples of those of a trusted peer."""

import math
from dataclasses import dataclass

import numpy as np

from opsim.dtypes import BFLOAT16, FLOAT8_E4M3FN, FLOAT8_E5M2, FLOAT16, FLOAT32, FLOAT64, Array, DType
from opsim_cases.readers.tensor_files import Stored
from opsim_harness.dumps.differences import VENDOR_FLOOR, flat, in_parts, numbers

# Each level limits the ratios of the largest relative error, of the mean one, and of the RMSE.
LEVELS = {"L0": (10, 2, 2), "L1": (5, 1.5, 1.5), "L2": (2, 1.2, 1.2)}
# Below the first number a value is small, and then only an absolute error past the second counts.
SMALL_VALUES = {
    FLOAT16: (2.0**-11, 2.0**-16),
    BFLOAT16: (2.0**-8, 2.0**-16),
    FLOAT32: (2.0**-14, 2.0**-30),
    FLOAT64: (2.0**-14, 2.0**-30),
    FLOAT8_E4M3FN: (2.0**-4, 2.0**-6),
    FLOAT8_E5M2: (2.0**-3, 2.0**-5),
}
_MOST_SMALL_RATIO = 2
_PARTS_BETWEEN_RELEASES = 128


@dataclass
class _Errors:
    largest: float = 0.0
    total: float = 0.0
    squares: float = 0.0
    small_misses: int = 0

    def figures(self, count: int) -> tuple[float, float, float]:
        return self.largest, self.total / max(count, 1), math.sqrt(self.squares / max(count, 1))


def judge_ratios(got: Stored, expected: Stored, peer: Stored, dtype: DType, level: str) -> tuple[bool, str]:
    """Return whether the standard is met, and a sentence with its figures."""
    small, small_error = SMALL_VALUES[dtype]
    own, peers, large_count, special_misses = _Errors(), _Errors(), 0, 0
    for number, part in enumerate(in_parts(0, got.values.size), 1):
        actual, wanted, trusted = (numbers(flat(each, part)) for each in (got, expected, peer))
        are_numbers = np.isfinite(actual) & np.isfinite(wanted) & np.isfinite(trusted)
        agrees = _same(actual, trusted) | (_same(actual, wanted) & ~np.isfinite(wanted))
        special_misses += int(np.count_nonzero(~are_numbers & ~agrees))
        size = np.abs(wanted)
        is_large, is_small = are_numbers & (size >= small), are_numbers & (size < small)
        large_count += int(np.count_nonzero(is_large))
        for errors, values in ((own, actual), (peers, trusted)):
            with np.errstate(all="ignore"):
                error = np.abs(values - wanted)
                errors.small_misses += int(np.count_nonzero(error[is_small] > small_error))
                relative = error[is_large] / (size[is_large] + VENDOR_FLOOR)
                errors.largest = max(errors.largest, relative.max(initial=0))
                errors.total += relative.sum()
                errors.squares += np.square(error[is_large]).sum()
        if number % _PARTS_BETWEEN_RELEASES == 0:
            for tensor in (got, expected, peer):
                tensor.release()
    # As in the vendor's test kit, a peer's figure counts as no less than the limit of small values.
    ratios = [
        mine / max(theirs, small)
        for mine, theirs in zip(own.figures(large_count), peers.figures(large_count))
    ]
    ratios.append(own.small_misses / max(peers.small_misses, 1))
    limits = [*LEVELS[level], _MOST_SMALL_RATIO]
    titles = ("largest relative error", "mean relative error", "RMSE", "misses among small values")
    figures = [
        f"{title} {ratio:.3g} (at most {most:g})" for title, ratio, most in zip(titles, ratios, limits)
    ]
    if special_misses:
        figures.append(f"{special_misses:,} NaNs or infinities that differ")
    passes = not special_misses and all(ratio <= most for ratio, most in zip(ratios, limits))
    return passes, f"Ratios to the peer's errors: {', '.join(figures)}."


def _same(first: Array, second: Array) -> Array:
    return np.asarray((first == second) | (np.isnan(first) & np.isnan(second)))
