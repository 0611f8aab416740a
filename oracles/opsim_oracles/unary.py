"""Functions of one element."""

import numpy as np

from opsim_oracles.precision import FLOAT32, Values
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


def cos(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(np.cos(values))


def log(arithmetic: Arithmetic, values: Values) -> Reference:
    """A complex logarithm takes that of a rounded modulus."""
    return Reference(np.log(values), float(values.dtype.kind == "c"), 2)


def rsqrt(arithmetic: Arithmetic, values: Values) -> Reference:
    return Reference(arithmetic.intermediate(np.sqrt(values)) ** -1.0)


def exp(arithmetic: Arithmetic, values: Values) -> Reference:
    """x * log2(e) may be rounded on the way, as it may in a sigmoid."""
    value = np.exp(values)
    return Reference(value, finite(np.abs(values * value)), 2)


def finite(magnitude: Values) -> Values:
    """Count a magnitude that is not finite as 0, since the value there is not finite either."""
    is_finite = np.isfinite(magnitude)
    return magnitude if is_finite.all() else np.where(is_finite, magnitude, 0)
