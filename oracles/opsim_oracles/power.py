"""Powers."""

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference, is_integer

_LARGEST_LOG = 700  # exp of more than this nears the end of float64


def power(arithmetic: Arithmetic, base: Values, exponent: Values) -> Reference:
    if is_integer(base):
        return _integer_power(base, exponent)
    if base.dtype.kind == "c":
        logarithm = exponent * np.log(base)
        value = np.where(exponent == 0, 1, np.where(base == 0, 0, np.exp(logarithm)))
        is_plain_zero = (base == 0) & (exponent.imag == 0) & (exponent.real >= 0)
        unjudged = ~(np.abs(logarithm.real) < _LARGEST_LOG) & ~is_plain_zero
    else:
        logarithm = exponent * np.log(np.abs(base))
        # numpy takes a square root for an exponent of 0.5, which differs from pow at -0 and -inf.
        is_root_of_edge = (np.abs(exponent) == 0.5) & ((base == 0) | np.isinf(base))
        value = np.power(np.where(is_root_of_edge, np.abs(base), base), exponent)
        unjudged = None
    size = np.abs(value)
    magnitude = np.nan_to_num(np.abs(logarithm) * size, nan=0, posinf=0)
    reference = Reference(value, magnitude, 8, unjudged=unjudged)
    if arithmetic.narrow:
        reference.slack = arithmetic.slack(np.abs(exponent) * size, 0) + arithmetic.slack(magnitude, 1)
    if base.dtype.kind == "c":
        # ISO C leaves a complex 0 to the power 0 open: numpy gives 1, while glibc gives NaN.
        reference.alternative = np.where((base == 0) & (exponent == 0), np.nan, value)
    return reference


def power_by_root(arithmetic: Arithmetic, base: Values, exponent: float) -> Values:
    """Return a power of 0.5 or -0.5 as a square root gives it, which differs from pow at -0 and -inf."""
    root = arithmetic.intermediate(np.sqrt(base))
    return root if exponent > 0 else 1 / root


def _integer_power(base: Values, exponent: Values) -> Reference:
    """A negative exponent truncates toward zero, and has no meaning for a base of 0."""
    shape = np.broadcast_shapes(np.shape(base), np.shape(exponent))
    value, square = np.ones(shape, np.int64), base
    remaining = np.where(exponent < 0, exponent & 1, exponent)
    while remaining.any():
        value = np.where(remaining & 1, value * square, value)
        square, remaining = square * square, remaining >> 1
    vanishes = (exponent < 0) & (base != 1) & (base != -1)
    return Reference(np.where(vanishes, 0, value), unjudged=vanishes & (base == 0))


def exp2(arithmetic: Arithmetic, exponent: Values) -> Reference:
    return power(arithmetic, np.asarray(2.0), exponent)
