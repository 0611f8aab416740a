"""Functions of one element."""

import numpy as np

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
