"""Activation functions."""

import math

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.unary import finite

_GELU_CUBIC = 0.044715
_TANH_IS_FLAT = 20  # past this, tanh rounds to 1 in every precision
_LARGEST_COMPLEX_EXPONENT = 80  # a complex64 division by a larger power of e may overflow


def tanh(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(np.tanh(values))


def relu(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(np.maximum(values, 0), is_exact=True)


def sigmoid(arithmetic: Arithmetic, values: Values) -> Reference:
    if values.dtype.kind == "c":
        # Near a pole the sum cancels, which magnifies the error of the power.
        value = 1 / (1 + np.exp(-values))
        magnitude = finite((np.abs(values) + 2) * np.abs(value * (1 - value)))
        return Reference(value, magnitude, 2, unjudged=~(values.real > -_LARGEST_COMPLEX_EXPONENT))
    if arithmetic.saturates:
        value = 1 / (1 + arithmetic.intermediate(np.exp(-values)))
    else:
        value = np.exp(np.minimum(values, 0)) / (1 + np.exp(-np.abs(values)))
    return Reference(value, finite(np.abs(values) * value * (1 - value)), 2)


def silu(arithmetic: Arithmetic, values: Values) -> Reference:
    """The sigmoid may underflow first. At -inf the result is NaN, as in the vendor's kernel."""
    gate, size = sigmoid(arithmetic, values), finite(np.abs(values))
    flushed = arithmetic.flushed_terms(np.minimum(size, 128))
    return Reference(values * gate.value, size * gate.magnitude, 2, flushed)


def gelu(arithmetic: Arithmetic, values: Values) -> Reference:
    """x/2 * (1 + tanh(t)) with t = sqrt(2/pi) * (x + 0.044715 x^3), which is x * sigmoid(2t).

    Either form may be used. In both, up to 8 roundings go into t. In the first, the sum cancels for
    negative x, and gives exactly 0 once tanh is flat. At -inf both give NaN.
    """
    inner = math.sqrt(2 / math.pi) * values * (1 + _GELU_CUBIC * values * values)
    gate, size = sigmoid(arithmetic, 2 * inner), finite(np.abs(values))
    value, is_flat = values * gate.value, inner < -_TANH_IS_FLAT
    cancelled = np.where(is_flat, 0, finite(np.abs(gate.value - 0.5)))
    return Reference(value, size * (gate.magnitude + cancelled), 8, np.where(is_flat, finite(-value), 0))


def gelu_backward(arithmetic: Arithmetic, gradient: Values, values: Values, approximate: str) -> Reference:
    """Both 1 + erf and 1 - tanh^2 cancel, so the slope has an absolute error, which stops growing at 5."""
    if approximate == "tanh":
        inner = math.sqrt(2 / math.pi) * values * (1 + _GELU_CUBIC * values**2)
        gate = (1 + np.tanh(inner)) / 2
        rise = (1 + 3 * _GELU_CUBIC * values**2) / np.cosh(inner) ** 2 / math.sqrt(2 * math.pi)
    else:
        scaled = np.ravel(-values / math.sqrt(2)).tolist()
        gate = np.fromiter(map(math.erfc, scaled), float, len(scaled)).reshape(values.shape) / 2
        rise = np.exp(-(values**2) / 2) / math.sqrt(2 * math.pi)
    value, size = gradient * (gate + values * rise), np.abs(gradient) * (1 + np.minimum(np.abs(values), 5))
    # At infinity the formula gives NaN, and the vendor's tanh kernel the limit.
    return Reference(value, finite(size), 8, unjudged=np.broadcast_to(np.isinf(values), value.shape))
