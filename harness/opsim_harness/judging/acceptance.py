"""The rule by which one element is right: its bound, and the edge cases around it."""

import math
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


def like(values: Array, got: Array) -> Array:
    """An oracle may drop or keep axes of length 1 as it likes."""
    if values.shape == got.shape:
        return values
    return values.reshape(got.shape) if values.size == got.size else np.broadcast_to(values, got.shape)


def unjudged_in(reference: Reference, measured: Measured, got: Array) -> Array:
    unbounded: Array = np.isinf(measured.bound) & np.isfinite(measured.value) & np.isfinite(got)
    return unbounded if reference.unjudged is None else unbounded | like(reference.unjudged, got)
