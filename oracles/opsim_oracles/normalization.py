"""Softmax, and the formulas of the norms, whose bounds come from following their steps."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Amount, Arithmetic, Reference, Step
from opsim_oracles.summation import LONGEST_CHAIN, Terms, closer_roundings, first_roundings, is_long
from opsim_oracles.tracking import evaluate

_FUNCTION_ROUNDINGS = 64  # an exponential in the term and one in the sum, of 16 ULP each
_RESCALING_ROUNDINGS = 2


def softmax(arithmetic: Arithmetic, values: Values, axis: int) -> Reference:
    """Rounding x - max moves the exponential by as much, relatively."""
    shifted = values - np.max(values, axis, keepdims=True)
    value = np.exp(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))
    length = values.shape[axis]

    def answer(sum_roundings: Amount) -> Reference:
        weight = sum_roundings + _FUNCTION_ROUNDINGS - 4 * shifted
        return Reference(value, np.where(value > 0, value * weight, 0), 1)

    def closer(misses: Values | None) -> Reference:
        terms = np.exp(shifted)
        total = terms.sum(axis, keepdims=True)
        adding = closer_roundings(arithmetic, Terms.along(terms, [axis], may_be_scaled=True), first, total)
        in_terms = np.where(value > 0, -4 * shifted * value, 0).sum(axis, keepdims=True)
        # A kernel may subtract max + log(sum) in one step, and an online one rescales at each new maximum.
        in_shift = np.abs(np.max(values, axis, keepdims=True)) + np.log(total)
        rescalings = np.maximum(_new_maxima(values, axis), _new_maxima(np.flip(values, axis), axis))
        roundings = adding + in_terms + in_shift + _RESCALING_ROUNDINGS * rescalings
        return answer(np.fmin(roundings, min(length, LONGEST_CHAIN)))

    first = first_roundings(arithmetic, length, np.ones(()), np.ones(()))
    reference = answer(first)
    if is_long(arithmetic, length):
        reference.closer = closer
    return reference


def _new_maxima(values: Values, axis: int) -> Values:
    """Count the elements of each row that are greater than all before them."""
    rises = np.diff(np.maximum.accumulate(values, axis), axis=axis) > 0
    return np.asarray(rises.sum(axis, keepdims=True))


def layer_norm(
    values: Any, weight: Any, bias: Any, axes: tuple[int, ...], eps: float
) -> tuple[Any, Any, Any]:
    mean = values.mean(axes, keepdims=True)
    centred = values - mean
    rstd = (np.square(centred).sum(axes, keepdims=True) / (values.size // mean.size) + eps) ** -0.5
    return centred * rstd * (1 if weight is None else weight) + (0 if bias is None else bias), mean, rstd


def allow_merged_means(
    arithmetic: Arithmetic,
    answers: list[Reference],
    values: Values,
    weight: Values | None,
    axes: tuple[int, ...],
) -> list[Reference]:
    """Allow for Welford's method in LayerNorm, which may round a partial mean as large as any element."""
    out, mean, rstd = answers
    shift = np.nan_to_num(arithmetic.unit * np.abs(values).max(axes, keepdims=True), nan=0, posinf=0)
    scaled = np.nan_to_num(shift * rstd.value * (1 if weight is None else np.abs(weight)), nan=0, posinf=0)

    def with_more(slack: Values) -> Callable[[Reference], Reference]:
        return lambda answer: replace(answer, slack=np.broadcast_to(answer.slack + slack, answer.value.shape))

    return [out.changed(with_more(scaled)), mean.changed(with_more(shift)), rstd]


def rms_norm(values: Any, gamma: Any, axes: tuple[int, ...], eps: float) -> tuple[Any, Any]:
    rstd = ((values * values).mean(axes, keepdims=True) + eps) ** -0.5
    return values * rstd * gamma, rstd


def rms_norm_rounded_early(
    arithmetic: Arithmetic, values: Values, gamma: Values, axes: tuple[int, ...], eps: float
) -> list[Reference]:
    """Answer as a kernel does that rounds x * rstd, the step "normalized", before gamma multiplies it."""
    normalized, rstd = evaluate(rms_norm, arithmetic, values, 1, axes, eps)

    def scale(stored: Reference) -> Reference:
        slack = np.where(np.isfinite(gamma), stored.slack * np.abs(gamma), 0)
        return Reference(stored.value * gamma, slack=slack, unjudged=stored.unjudged)

    return [rounded(arithmetic, "normalized", normalized).changed(scale), rstd]


def rounded(arithmetic: Arithmetic, step: Step, reference: Reference) -> Reference:
    """Return the span of what the step may round a value to: one number, unless a tie is within reach."""

    def span(wide: Reference) -> Reference:
        low = arithmetic.step(step, wide.value - wide.slack)
        high = arithmetic.step(step, wide.value + wide.slack)
        slack = np.nan_to_num((high - low) / 2, nan=0, posinf=0)
        return Reference((low + high) / 2, slack=slack, unjudged=wide.unjudged)

    return reference.changed(span)
