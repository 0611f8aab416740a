"""Functions of one element."""

import math

import numpy as np

from opsim_oracles.precision import FLOAT32, Values
from opsim_oracles.reference import Arithmetic, Reference, is_integer

_GELU_CUBIC = 0.044715
_TANH_IS_FLAT = 20  # past this, tanh rounds to 1 in every precision
_LARGEST_COMPLEX_EXPONENT = 80  # a complex64 division by a larger power of e may overflow


def copy(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(values, is_exact=True)


def sign(arithmetic: Arithmetic, values: Values) -> Reference:
    if values.dtype.kind == "c":
        scaled = values / np.maximum(np.abs(values.real), np.abs(values.imag))
        value = np.where(values == 0, 0, scaled / np.abs(scaled))
        return Reference(value, unjudged=~np.isfinite(values) | ~np.isfinite(value))
    value = np.sign(values)
    if is_integer(values):
        return Reference(value)
    # The vendor's kernel and golden script give 0 for NaN. Its float64 kernel is closed, and may keep NaN.
    return Reference(
        np.nan_to_num(value), alternative=value if arithmetic.is_float64 else None, is_exact=True
    )


def sin(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(np.sin(values))


def sqrt(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(np.sqrt(values))


def square(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(values * values)


def tanh(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(np.tanh(values))


def trunc(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(values if is_integer(values) else np.modf(values)[1], is_exact=True)


def sqrt_grad(arithmetic: Arithmetic, root: Values, gradient: Values, may_flush: bool = False) -> Reference:
    """A zero gradient gives 0 even over a root of 0. Only the division may flush, not that test."""
    half = arithmetic.step("half", gradient / 2)
    reference = Reference(np.where(half == 0, 0.0, half / root))
    if may_flush:
        reference.alternative = np.where(half == 0, 0.0, FLOAT32.flush(half) / FLOAT32.flush(root))
    return reference


def absolute(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(np.abs(values), is_exact=values.dtype.kind != "c")


def negative(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(-values, is_exact=values.dtype.kind != "c")


def relu(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(np.maximum(values, 0), is_exact=True)


def cos(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(np.cos(values))


def log(arithmetic: Arithmetic, values: Values) -> Reference:
    """A complex logarithm takes that of a rounded modulus."""
    return Reference(np.log(values), float(values.dtype.kind == "c"), 2)


def rsqrt(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(arithmetic.intermediate(np.sqrt(values)) ** -1.0)


def exp(arithmetic: Arithmetic, values: Values) -> Reference:
    """x * log2(e) may be rounded on the way, as it may in the next two."""
    value = np.exp(values)
    return Reference(value, _finite(np.abs(values * value)), 2)


def sigmoid(arithmetic: Arithmetic, values: Values) -> Reference:
    if values.dtype.kind == "c":
        # Near a pole the sum cancels, which magnifies the error of the power.
        value = 1 / (1 + np.exp(-values))
        magnitude = _finite((np.abs(values) + 2) * np.abs(value * (1 - value)))
        return Reference(value, magnitude, 2, unjudged=~(values.real > -_LARGEST_COMPLEX_EXPONENT))
    if arithmetic.saturates:
        value = 1 / (1 + arithmetic.intermediate(np.exp(-values)))
    else:
        value = np.exp(np.minimum(values, 0)) / (1 + np.exp(-np.abs(values)))
    return Reference(value, _finite(np.abs(values) * value * (1 - value)), 2)


def silu(arithmetic: Arithmetic, values: Values) -> Reference:
    """The sigmoid may underflow first. At -inf the result is NaN, as in the vendor's kernel."""
    gate, size = sigmoid(arithmetic, values), _finite(np.abs(values))
    flushed = arithmetic.flushed_terms(np.minimum(size, 128))
    return Reference(values * gate.value, size * gate.magnitude, 2, flushed)


def gelu(arithmetic: Arithmetic, values: Values) -> Reference:
    """x/2 * (1 + tanh(t)) with t = sqrt(2/pi) * (x + 0.044715 x^3), which is x * sigmoid(2t).

    Either form may be used. In both, up to 8 roundings go into t. In the first, the sum cancels for
    negative x, and gives exactly 0 once tanh is flat. At -inf both give NaN.
    """
    inner = math.sqrt(2 / math.pi) * values * (1 + _GELU_CUBIC * values * values)
    gate, size = sigmoid(arithmetic, 2 * inner), _finite(np.abs(values))
    value, is_flat = values * gate.value, inner < -_TANH_IS_FLAT
    cancelled = np.where(is_flat, 0, _finite(np.abs(gate.value - 0.5)))
    return Reference(value, size * (gate.magnitude + cancelled), 8, np.where(is_flat, _finite(-value), 0))


def _finite(magnitude: Values) -> Values:
    is_finite = np.isfinite(magnitude)
    return magnitude if is_finite.all() else np.where(is_finite, magnitude, 0)
