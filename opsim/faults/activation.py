"""Faults in activation functions, and unusual but right ways to compute them."""

import math
from typing import Any

import numpy as np

from opsim.dtypes import CORE_FLOATS, Array
from opsim.faults.kinds import formula


@formula("Gelu", CORE_FLOATS)
def _gelu_by_erf(x: Array) -> Any:
    """The error function stands in for the tanh form that aclnnGelu is."""
    return 0.5 * x * (1 + np.vectorize(math.erf, otypes=[x.dtype])(x * math.sqrt(0.5)))


@formula("Sigmoid", CORE_FLOATS)
def _sigmoid_overflows(x: Array) -> Any:
    """e^x / (1 + e^x) is NaN for large x."""
    return np.exp(x) / (1 + np.exp(x))


@formula("Relu", CORE_FLOATS)
def _relu_loses_nan(x: Array) -> Any:
    """NaN becomes 0."""
    return np.where(x > 0, x, 0)


@formula("Gelu", CORE_FLOATS, is_correct=True)
def _gelu_by_tanh(x: Array) -> Any:
    """The formula is computed as it is written, so its sum cancels for negative x."""
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))
