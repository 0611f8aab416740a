"""Operators that make or take quantized values."""

from typing import Any

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference

_SMALLEST_PEAK = 1e-32  # Below this, a scale may be subnormal and its inverse infinite.
_NIBBLE_SHIFTS = np.arange(0, 32, 4)


def dynamic_quant(
    arithmetic: Arithmetic, x: Values, smooth: Values | None, largest: float, is_whole: bool
) -> list[Reference]:
    """Scale each row to reach `largest`. That fails for zeros, and near the ends of float32."""
    rows = x if smooth is None else x * smooth
    peaks = np.abs(rows).max(-1, keepdims=True)
    factors, scales = arithmetic.step("factor", largest / peaks), peaks[..., 0] / largest
    scaled, overflows = arithmetic.step("product", rows * factors), arithmetic.may_overflow(peaks)
    error = arithmetic.growth(5) * np.abs(scaled) + arithmetic.flushed_terms(factors)
    unjudged = ~np.isfinite(scaled) | overflows | (peaks < _SMALLEST_PEAK)
    values = (
        _rounded(scaled, error, unjudged) if is_whole else Reference(scaled, slack=error, unjudged=unjudged)
    )
    return [values, Reference(scales, scales, 4, unjudged=overflows[..., 0])]


def in_words(reference: Reference) -> Reference:
    """Pack an answer of int4 values eight to an int32. Each of them keeps its own choice beside a tie."""
    low, high, unjudged = (
        np.asarray(each).reshape(*reference.value.shape[:-1], -1, 8)
        for each in (reference.value, reference.alternative, reference.unjudged)
    )

    def accepts(words: Values, *other_outputs: Values) -> Any:
        nibbles = ((words[..., None] >> _NIBBLE_SHIFTS) + 8) % 16 - 8
        return ((nibbles == low) | (nibbles == high) | unjudged).all(-1)

    return Reference((low % 16 << _NIBBLE_SHIFTS).sum(-1).astype(np.int32), accepts=accepts)


def _rounded(values: Values, error: Values, unjudged: Values) -> Reference:
    """Round to whole numbers. Within `error` of a tie, both neighbours are right."""
    low, high = (np.where(unjudged, 0, np.rint(values + each)).astype(np.int64) for each in (-error, error))
    return Reference(low, alternative=high, unjudged=unjudged)
