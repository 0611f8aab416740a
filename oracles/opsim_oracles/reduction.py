"""Sums and means over axes. Floats may arrive in any dtype, and are widened a part at a time."""

import itertools
import math
from collections.abc import Iterator, Sequence

import numpy as np

from opsim_oracles.precision import FLOAT32, FLOAT64, Values
from opsim_oracles.reference import Amount, Arithmetic, Reference, is_integer, widened
from opsim_oracles.summation import Terms, allow_overflow, bounded_sums, finite_sizes, overflowed_sums

_PART_ELEMENTS = 1 << 18


def reduce_sum(arithmetic: Arithmetic, values: Values, axes: Sequence[int]) -> Reference:
    if is_integer(values):
        return Reference(np.asarray(values.sum(axis=tuple(axes))))
    return _sum(arithmetic, values, axes, is_mean=False)


def mean(arithmetic: Arithmetic, values: Values, axes: Sequence[int], largest_sum: float) -> Reference:
    """A mean of integers truncates. Their sum may wrap past `largest_sum`, as in CANN's AI CPU kernel."""
    if not is_integer(values):
        return _sum(arithmetic, values, axes, is_mean=True)
    axes, length = tuple(axes), _length(values, axes)
    count, largest = max(length, 1), int(largest_sum)
    # Dividing each term first keeps even int64 from wrapping.
    wholes, parts = (each.sum(axes) for each in np.divmod(values, count))
    true = _truncated_quotient(wholes, parts, count)
    is_signed = largest.bit_length() % 8 != 0
    total = np.asarray(values.sum(axes)).astype(
        f"{'i' if is_signed else 'u'}{(largest.bit_length() + 1) // 8}"
    )
    wrapped = _truncated_quotient(0, total.astype(values.dtype), count)
    # That kernel leaves to a library what becomes of a count that the dtype cannot hold.
    is_open = (length == 0) | ((wrapped != true) & (length > largest))
    return Reference(true, alternative=wrapped, unjudged=np.asarray(is_open))


def _truncated_quotient(wholes: Values | int, parts: Values, count: int) -> Values:
    """Return `wholes + parts / count`, rounded towards zero."""
    floor = wholes + parts // count
    return np.asarray(np.where((floor < 0) & (parts % count != 0), floor + 1, floor))


def reduce_log_sum(
    arithmetic: Arithmetic, values: Values, axes: Sequence[int], shape: Sequence[int]
) -> Reference:
    """Accept the logarithm of any sum that is within its bound."""
    total, magnitude = (each.reshape(shape) for each in _totals(values, axes))
    if values.size == 0:
        # CANN fills in the empty sum, 0, and takes no logarithm of it.
        return Reference(total, is_exact=True)
    overflowed = [np.log(each) for each in overflowed_sums(arithmetic, total, magnitude)]

    def answer(roundings: Amount) -> Reference:
        reference = _logarithm(arithmetic, total, arithmetic.growth(roundings) * magnitude)
        return allow_overflow(arithmetic, reference, overflowed)

    length = _length(values, axes)
    return bounded_sums(arithmetic, length, lambda: Terms.along(values, axes), total, magnitude, answer)


def _logarithm(arithmetic: Arithmetic, total: Values, error: Values) -> Reference:
    share = np.nan_to_num(error / np.abs(total))
    value, may_vanish = np.log(total), share >= 1
    below = -np.log1p(-np.where(may_vanish, 0, share))
    reference = Reference(value, slack=np.log1p(share), slack_below=below)
    if may_vanish.any():
        # A sum that could be zero could also be negative, or as small as a positive number gets.
        working = FLOAT64 if arithmetic.is_float64 else FLOAT32
        low, high = math.log(working.smallest_normal) + math.log(working.unit), np.log(total + error)
        between = Reference(
            np.where(may_vanish, (low + high) / 2, value), slack=np.where(may_vanish, (high - low) / 2, 0)
        )
        reference.others = (
            between,
            *(Reference(np.where(may_vanish, special, value)) for special in (-np.inf, np.nan)),
        )
    return reference


def _sum(arithmetic: Arithmetic, values: Values, axes: Sequence[int], is_mean: bool) -> Reference:
    (total, magnitude), length = _totals(values, axes), _length(values, axes)
    slack = arithmetic.slack(magnitude, 0) + arithmetic.flushed_terms(max(length - 1, 0))
    divisor = np.float64(length if is_mean else 1)
    value, share = np.asarray(total / divisor) if is_mean else total, 1 / max(divisor, 1)
    overflowed = [np.asarray(each / divisor) for each in overflowed_sums(arithmetic, total, magnitude)]

    def terms() -> Terms:
        return Terms.along(values, axes, may_be_scaled=is_mean or 0 in arithmetic.narrow)

    def answer(roundings: Amount) -> Reference:
        # Each term of a mean may be scaled before the sum, which is then not exact.
        reference = Reference(
            value, magnitude * share, roundings + 1 if is_mean else roundings, slack * share
        )
        return allow_overflow(arithmetic, reference, overflowed)

    return bounded_sums(arithmetic, length, terms, total, magnitude, answer)


def _length(values: Values, axes: Sequence[int]) -> int:
    return math.prod(values.shape[axis] for axis in axes)


def _totals(values: Values, axes: Sequence[int]) -> tuple[Values, Values]:
    """Return the sums of the terms and of their sizes."""
    axes = tuple(axis % values.ndim for axis in axes)
    if values.size <= _PART_ELEMENTS:
        terms = widened(values)
        return np.asarray(terms.sum(axes)), np.asarray(finite_sizes(terms).sum(axes))
    shape = [1 if axis in axes else length for axis, length in enumerate(values.shape)]
    total, magnitude = np.zeros(shape, np.complex128 if values.dtype.kind == "c" else None), np.zeros(shape)
    for part in _parts(values.shape):
        terms = widened(values[part])
        place = tuple(slice(None) if axis in axes else cut for axis, cut in enumerate(part))
        total[place] += terms.sum(axes, keepdims=True)
        magnitude[place] += finite_sizes(terms).sum(axes, keepdims=True)
    return total.squeeze(axes), magnitude.squeeze(axes)


def _parts(shape: Sequence[int]) -> Iterator[tuple[slice, ...]]:
    """Cover an array with boxes of at most _PART_ELEMENTS."""
    cuts = []
    for axis, length in enumerate(shape):
        step = max(_PART_ELEMENTS // math.prod(shape[axis + 1 :]), 1)
        cuts.append([slice(start, start + step) for start in range(0, length, step)])
    return itertools.product(*cuts)
