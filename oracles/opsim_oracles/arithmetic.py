"""Functions of two elements."""

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference, is_integer

_LARGEST_LOG = 700  # exp of more than this nears the end of float64


def add(arithmetic: Arithmetic, first: Values, second: Values, alpha: Values | None = None) -> Reference:
    product = second if alpha is None or alpha.item() == 1 else arithmetic.step("product", alpha * second)
    value = first + product
    if is_integer(value):
        return Reference(value)
    left, right = np.abs(first), np.abs(product)
    slack = arithmetic.slack(left, 0) + arithmetic.slack(right, 1, 2, "product") if arithmetic.narrow else 0.0
    # A complex product rounds in its own sum too.
    reference = Reference(value, left + right, 3 if value.dtype.kind == "c" else 2, slack)
    if arithmetic.is_float64 and product is not second:
        # Past the end of float64 a fused multiply-add knows more than this oracle does.
        reference.unjudged = np.isinf(product) & np.isfinite(second) & np.isfinite(alpha or 0)
    return reference


def multiply(arithmetic: Arithmetic, first: Values, second: Values) -> Reference:
    value = first * second
    if is_integer(value) or not arithmetic.narrow:
        return Reference(value)
    return Reference(value, slack=arithmetic.slack(np.abs(value), 0, 1))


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


def minimum(arithmetic: Arithmetic, first: Values, second: Values) -> Reference:
    """NaN in either operand gives NaN."""
    return Reference(np.where((first < second) | (first != first), first, second), is_exact=True)


def maximum(arithmetic: Arithmetic, first: Values, second: Values) -> Reference:
    return Reference(np.where((first > second) | (first != first), first, second), is_exact=True)


def divide(arithmetic: Arithmetic, first: Values, second: Values) -> Reference:
    """A complex quotient is judged only where the products of its operands' parts stay in range."""
    value = first / second
    reference = Reference(value, slack=arithmetic.slack(np.nan_to_num(np.abs(value), posinf=0), 0, 1))
    if value.dtype.kind == "c":
        reach = 511 if arithmetic.is_float64 else 63
        reference.unjudged = (
            np.maximum(*(np.abs(np.frexp(np.abs(each))[1]) for each in (first, second))) > reach
        )
    return reference
