"""The rule by which one element is right: its bound, and the edge cases around it."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from opsim.dtypes import FLOAT64, Array
from opsim_cases.precisions import PRECISIONS
from opsim_harness.judging.tolerance import Limits
from opsim_oracles.reference import Arithmetic, Reference

NO_ERROR = 1e-300  # the bound of an exact result; not 0, so that ratios stay numbers


class Measured(msgspec.Struct, gc=False):
    value: Array
    size: Array
    error: Array
    bound: Array
    allowance: Any  # the oracle's part of the bound


class Acceptance:
    def __init__(self, limits: Limits, arithmetic: Arithmetic, signed_zero: bool) -> None:
        self.limits, self._arithmetic, self._signed_zero = limits, arithmetic, signed_zero

    def measure(self, got: Array, reference: Reference) -> Measured:
        """Measure each element against the answer and the bound that decide it."""
        measured = self.measure_plainly(got, reference)
        if (reference.closer is None and not reference.others) or (measured.error < measured.bound).all():
            return measured
        is_missed = ~self.accepts(got, measured)
        if reference.closer is not None and self.limits.oracle_terms:
            excess = (measured.error - measured.bound) / measured.allowance
            is_doubtful = is_missed & (measured.allowance > 0) & np.isfinite(measured.value)
            if is_doubtful.any():
                reference = reference.closer(np.where(is_doubtful & (excess > 0), 1 + excess, 0))
                measured = _chosen(is_doubtful, self._measure_further(got, reference), measured)
                is_missed = ~self.accepts(got, measured)
        for other in further_answers(reference) if is_missed.any() else ():
            candidate = self._measure_further(got, other)
            is_better = is_missed & self.accepts(got, candidate)
            measured, is_missed = _chosen(is_better, candidate, measured), is_missed & ~is_better
        return measured

    def _measure_further(self, got: Array, reference: Reference) -> Measured:
        """Measure against an answer that the caller never sees, so what it leaves unjudged has no bound."""
        measured = self.measure_plainly(got, reference)
        if reference.unjudged is None:
            return measured
        anything = Measured(got, np.abs(got), np.abs(got - got), np.array(np.inf), 0.0)
        return _chosen(like(reference.unjudged, got), anything, measured)

    def measure_plainly(self, got: Array, reference: Reference) -> Measured:
        """Measure against the reference's own value and bound, without its further answers."""
        limits, value = self.limits, like(reference.value, got)
        if value.dtype.kind in "biu":
            value = value.astype(np.float64)
        if limits.small:
            value = limits.small.answer_in_range(value, got)
        if reference.is_exact and limits.honours_exact:
            value = PRECISIONS[limits.dtype].round(value)
            floor = (
                limits.row.atol if limits.may_flush else math.ulp(0) if limits.dtype is FLOAT64 else NO_ERROR
            )
            return Measured(value, np.abs(value), np.abs(got - value), np.full(got.shape, floor), 0.0)
        if limits.rounds_reference:
            value = PRECISIONS[limits.dtype].round(value)
        size = np.abs(value)
        allowance: Any = 0.0
        bound = (np.maximum(size, _rms(size)) if limits.scales_with_rms else size) * limits.row.rtol
        if limits.oracle_terms:
            allowance = reference.slack
            if reference.slack_below is not None:
                allowance = np.where(got < value, reference.slack_below, allowance)
            if not isinstance(reference.magnitude, float) or reference.magnitude:
                growth = self._arithmetic.growth(reference.roundings) * reference.magnitude
                allowance = growth if type(allowance) is float and not allowance else growth + allowance
            if type(allowance) is not float or allowance:
                bound += allowance
        if limits.small and not limits.rounds_reference:
            # The steps are shorter below a power of two, and a result down there is held to them.
            bound += limits.small.spacing(np.fmin(size, np.abs(got))) / 2
        bound += limits.row.atol or NO_ERROR
        return Measured(value, size, np.abs(got - value), bound, allowance)

    def accepts(self, got: Array, measured: Measured) -> Array:
        value, size, error, bound, allowance = msgspec.structs.astuple(measured)
        is_finite = np.isfinite(value)
        accepted = (is_finite & np.isfinite(got) & (error <= bound)) | (got == value)
        # Infinity is right for a finite value that the allowed error could push past the largest number.
        reach = size * min(self.limits.row.rtol, 2e-6) + allowance
        if got.dtype.kind == "c":
            return np.asarray(
                accepted | (~np.isfinite(got) & (~is_finite | (size + reach >= self.limits.overflow_point)))
            )
        accepted |= np.isnan(got) & np.isnan(value)
        accepted |= np.isinf(got) & is_finite & (np.sign(got) * value + reach >= self.limits.overflow_point)
        if self.limits.small and self.limits.small.overflows_to == "nan":
            accepted |= np.isnan(got) & (size + reach >= self.limits.overflow_point)
        if self._signed_zero:
            accepted &= ~((value == 0) & (got == 0) & (np.signbit(value) != np.signbit(got)))
        return np.asarray(accepted)


def _rms(sizes: Array) -> float:
    finite = sizes[np.isfinite(sizes)]
    return math.sqrt(np.mean(np.square(finite))) if finite.size else 0.0


def further_answers(reference: Reference) -> Iterator[Reference]:
    """Yield every answer that a reference holds beside its own value."""
    if reference.alternative is not None:
        yield replace(reference, value=reference.alternative, alternative=None, others=(), closer=None)
    for other in reference.others:
        yield other
        yield from further_answers(other)


def _chosen(condition: Array, first: Measured, second: Measured) -> Measured:
    """Take the first measurement where the condition holds, and the second elsewhere."""
    pairs = zip(msgspec.structs.astuple(first), msgspec.structs.astuple(second))
    return Measured(*(np.where(condition, *pair) for pair in pairs))


def like(values: Array, got: Array) -> Array:
    """An oracle may drop or keep axes of length 1 as it likes."""
    if values.shape == got.shape:
        return values
    return values.reshape(got.shape) if values.size == got.size else np.broadcast_to(values, got.shape)


def unjudged_in(reference: Reference, measured: Measured, got: Array) -> Array:
    unbounded: Array = np.isinf(measured.bound) & np.isfinite(measured.value) & np.isfinite(got)
    return unbounded if reference.unjudged is None else unbounded | like(reference.unjudged, got)
