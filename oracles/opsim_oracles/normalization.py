"""Softmax, and the formulas of the norms, whose bounds come from following their steps."""

from typing import Any

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference, Step
from opsim_oracles.tracking import evaluate

_FUNCTION_ROUNDINGS = 64  # an exponential in the term and one in the sum, of 16 ULP each


def softmax(arithmetic: Arithmetic, values: Values, axis: int) -> Reference:
    """Rounding x - max moves the exponential by as much, relatively."""
    shifted = values - np.max(values, axis, keepdims=True)
    value = np.exp(shifted - np.log(np.exp(shifted).sum(axis, keepdims=True)))
    weight = values.shape[axis] + _FUNCTION_ROUNDINGS - 4 * shifted
    return Reference(value, np.where(value > 0, value * weight, 0), 1)


def layer_norm(
    values: Any, weight: Any, bias: Any, axes: tuple[int, ...], eps: float
) -> tuple[Any, Any, Any]:
    mean = values.mean(axes, keepdims=True)
    centred = values - mean
    rstd = (np.square(centred).sum(axes, keepdims=True) / (values.size // mean.size) + eps) ** -0.5
    return centred * rstd * (1 if weight is None else weight) + (0 if bias is None else bias), mean, rstd


def rms_norm(values: Any, gamma: Any, axes: tuple[int, ...], eps: float) -> tuple[Any, Any]:
    rstd = ((values * values).mean(axes, keepdims=True) + eps) ** -0.5
    return values * rstd * gamma, rstd


def rms_norm_rounded_early(
    arithmetic: Arithmetic, values: Values, gamma: Values, axes: tuple[int, ...], eps: float
) -> list[Reference]:
    """Answer as a kernel does that rounds x * rstd, the step "normalized", before gamma multiplies it."""
    normalized, rstd = evaluate(rms_norm, arithmetic, values, 1, axes, eps)
    stored = rounded(arithmetic, "normalized", normalized)
    slack = np.where(np.isfinite(gamma), stored.slack * np.abs(gamma), 0)
    return [Reference(stored.value * gamma, slack=slack, unjudged=stored.unjudged), rstd]


def rounded(arithmetic: Arithmetic, step: Step, reference: Reference) -> Reference:
    """Return the span of what the step may round a value to: one number, unless a tie is within reach."""
    low = arithmetic.step(step, reference.value - reference.slack)
    high = arithmetic.step(step, reference.value + reference.slack)
    slack = np.nan_to_num((high - low) / 2, nan=0, posinf=0)
    return Reference((low + high) / 2, slack=slack, unjudged=reference.unjudged)
