"""Functions of one element."""

import math

import numpy as np

from opsim_oracles.error_function import erfc
from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference, is_integer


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
    # The documents are silent on NaN: numpy keeps it, while PyTorch and the vendor's kernel give 0.
    return Reference(np.nan_to_num(value), alternative=value, is_exact=True)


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


def sqrt_grad(arithmetic: Arithmetic, root: Values, gradient: Values) -> Reference:
    """A zero gradient gives 0 even over a root of 0; the plain quotient is right too."""
    half = arithmetic.step("half", gradient / 2)
    quotient = half / root
    return Reference(np.where(half == 0, 0.0, quotient), alternative=quotient)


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
    return Reference(np.sqrt(values) ** -1.0)


def exp(arithmetic: Arithmetic, values: Values) -> Reference:
    """x * log2(e) may be rounded on the way, as it may in the next two."""
    value = np.exp(values)
    return Reference(value, _finite(np.abs(values * value)), 2)


def sigmoid(arithmetic: Arithmetic, values: Values) -> Reference:
    value = np.exp(np.minimum(values, 0)) / (1 + np.exp(-np.abs(values)))
    return Reference(value, _finite(np.abs(values) * value * (1 - value)), 2)


def silu(arithmetic: Arithmetic, values: Values) -> Reference:
    """The sigmoid may underflow first. At -inf both the limit, 0, and the product, NaN, are right."""
    gate, size = sigmoid(arithmetic, values), _finite(np.abs(values))
    product, flushed = values * gate.value, arithmetic.flushed_terms(np.minimum(size, 128))
    return Reference(
        np.where(gate.value == 0, 0, product), size * gate.magnitude, 2, flushed, alternative=product
    )


def gelu(arithmetic: Arithmetic, values: Values) -> Reference:
    """x/2 * (1 + erf(x / sqrt 2)), whose sum cancels for negative x. At -inf, as for silu."""
    share = erfc(values * -math.sqrt(0.5)) / 2
    magnitude, product = _finite(np.abs(values) * (0.5 + np.abs(share - 0.5))), values * share
    return Reference(np.where(share == 0, 0, product), magnitude, 32, alternative=product)


def _finite(magnitude: Values) -> Values:
    is_finite = np.isfinite(magnitude)
    return magnitude if is_finite.all() else np.where(is_finite, magnitude, 0)
