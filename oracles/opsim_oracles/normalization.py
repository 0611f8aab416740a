"""Softmax, and the formulas of the norms, whose bounds come from following their steps."""

from typing import Any

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference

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
