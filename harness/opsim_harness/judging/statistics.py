"""Error statistics of one case, gathered piece by piece."""

import functools
import math

import numpy as np

from opsim.dtypes import Array, DType
from opsim_harness.judging.tolerance import Limits, Row, load_table
from opsim_oracles.precision import SmallPrecision
from opsim_reports.model import ULP_EDGES, UNBOUNDED, Accuracy

_RELATIVE_FLOOR = 1e-30
_VENDOR_FLOOR = 1e-7
_EXPONENT_BITS = np.int64(0x7FF0_0000_0000_0000)


def largest(values: Array) -> float:
    """Find the maximum, or NaN if there is one. On small arrays argmax is three times as fast as max."""
    return float(values.item(values.argmax()))


@functools.cache
def _vendor_rows(dtype: DType) -> tuple[Row, Row]:
    return load_table("mere-mare").entries["", dtype].row, load_table("mixed").entries["", dtype].row


class Statistics:
    def __init__(self, limits: Limits, has_figures: bool = True) -> None:
        """Without `has_figures`, only what decides the verdict is gathered, and `accuracy` is of no use."""
        self._has_figures = has_figures
        self._limits = self.piece_limits = limits
        self.checked = self.failed = self.unjudged = 0
        self._mismatched = 0  # NaN or infinity on one side only, or integers that differ
        self._abs = self._rel = self._ulp = self._bound = self._excess = self._mare = self._vendor_sum = 0.0
        self._against_cap = 0.0  # the largest absolute error that counts against a row's cap
        self._past_edges = [0] * len(ULP_EDGES)
        self._past_mixed = 0
        self._has_non_zero = self._rules_out_zeros = False

    @property
    def is_weak(self) -> bool:
        """Tell whether an output of zeros would pass, though the right one is not all zero."""
        return self._has_non_zero and not self._rules_out_zeros

    @property
    def is_inconclusive(self) -> bool:
        """Tell whether a plainly wrong answer would pass too, under a wide bound or under none."""
        return self.is_weak or (self.unjudged > 0 and not self.checked)

    def add(self, size: Array, error: Array, bound: Array, worst_ratio: float) -> None:
        """Count finite elements, given the size of each one's reference, its error and its bound."""
        precision = self.piece_limits.precision
        assert precision is not None
        self.checked += error.size
        if not self._rules_out_zeros:
            self._rules_out_zeros = largest(size - bound) > 0
            self._has_non_zero = self._has_non_zero or largest(size) > precision.underflow_error
        worst = largest(error)
        if worst == 0:
            return
        if not (self._has_figures or isinstance(precision, SmallPrecision)):
            self._against_cap = max(self._against_cap, worst)
            if self._limits.row.mean < math.inf:
                self._vendor_sum += float(np.add.reduce(error / (size + _VENDOR_FLOOR), None))
            return
        relative = largest(error / np.maximum(size, _RELATIVE_FLOOR))
        self._abs, self._rel = max(self._abs, worst), max(self._rel, relative)
        self._bound = max(self._bound, worst_ratio)
        if isinstance(precision, SmallPrecision):
            half_ulp = precision.spacing(size) / 2
            # The vendor compares with an answer in the same dtype, so a correct rounding is no error there.
            counted = np.where(error > half_ulp, error, 0.0)
            worst = largest(counted)
        else:
            # Clearing the mantissa leaves the power of two below, of which half an ULP is a fixed share.
            half_ulp, counted = np.maximum(size, precision.smallest_normal), error
            half_ulp.view(np.int64)[...] &= _EXPONENT_BITS
            half_ulp *= precision.unit
        self._against_cap = max(self._against_cap, worst)
        vendor = counted / (size + _VENDOR_FLOOR)
        self._vendor_sum += float(np.add.reduce(vendor, None))
        self._mare = max(self._mare, largest(vendor))
        mixed = _vendor_rows(self._limits.dtype)[1]
        if worst > mixed.atol and relative > mixed.rtol:
            self._past_mixed += int(np.count_nonzero(counted > mixed.atol + mixed.rtol * size))
        halves = error / np.maximum(half_ulp, 5e-324) if precision.digits > 50 else error / half_ulp
        most = largest(halves) / 2
        self._ulp = max(self._ulp, most)
        for position, edge in enumerate(ULP_EDGES):
            if most <= edge:
                break
            self._past_edges[position] += int(np.count_nonzero(halves > 2 * edge))
        if most > 0.5:
            self._excess = max(self._excess, largest((error - half_ulp) / bound))

    def add_special(
        self, matched: int, mismatched: int, failed: int, unjudged: int, has_non_zero: bool
    ) -> None:
        self.checked += matched + mismatched
        self.failed += failed
        self.unjudged += unjudged
        self._mismatched += mismatched
        self._rules_out_zeros |= has_non_zero

    def add_integers(self, got: Array, expected: Array, wrong: Array, unjudged: int) -> None:
        failed = int(np.count_nonzero(wrong))
        self.add_special(got.size - unjudged - failed, failed, failed, unjudged, has_non_zero=True)
        if failed:
            right = expected[wrong].astype(np.float64)
            error = np.maximum(np.abs(got[wrong].astype(np.float64) - right), 1)
            self._abs = self._ulp = self._against_cap = max(self._abs, largest(error))
            self._rel = max(self._rel, largest(error / np.maximum(np.abs(right), _RELATIVE_FLOOR)))

    def meets(self, row: Row) -> bool:
        return not self.is_past(row, self.checked) and self.mere < row.mean

    def is_past(self, row: Row, elements: int) -> bool:
        """Tell whether a tensor of so many elements has failed, however good the rest of them are."""
        return bool(self._mismatched or self.failed > row.share * elements or self._against_cap > row.cap)

    @property
    def mere(self) -> float:
        return min(self._vendor_sum / (self.checked or 1), UNBOUNDED)

    @property
    def largest_error(self) -> float:
        return self._against_cap

    def accuracy(self) -> Accuracy:
        histogram, rest = [], self.checked
        for past_edge in self._past_edges:
            if rest:
                histogram.append(rest - past_edge - self._mismatched)
                rest -= histogram[-1]
        histogram += [rest] if rest else []
        if not (self._abs or self._mismatched or self.failed):
            return Accuracy(unjudged=self.unjudged, histogram=tuple(histogram))
        fails_mere_mare = fails_mixed = self._mismatched > 0
        if self._abs and not self._mismatched:
            strict, mixed = _vendor_rows(self._limits.dtype)
            fails_mere_mare = not (self.mere < strict.mean and self._mare < strict.rtol)
            fails_mixed = self._past_mixed > mixed.share * self.checked or self._against_cap > mixed.cap
        return Accuracy(
            abs=min(self._abs, UNBOUNDED),
            rel=min(self._rel, UNBOUNDED),
            ulp=min(self._ulp, UNBOUNDED),
            bound=UNBOUNDED if self._mismatched else min(self._bound, UNBOUNDED),
            excess=UNBOUNDED if self._mismatched else min(self._excess, UNBOUNDED),
            failed=self.failed,
            unjudged=self.unjudged,
            histogram=tuple(histogram),
            mere=self.mere,
            mare=min(self._mare, UNBOUNDED),
            fails_mere_mare=fails_mere_mare,
            fails_mixed=fails_mixed,
        )
