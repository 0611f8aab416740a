"""Products and quotients."""

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference, is_integer


def multiply(arithmetic: Arithmetic, first: Values, second: Values) -> Reference:
    value = first * second
    if is_integer(value) or not arithmetic.narrow:
        return Reference(value)
    return Reference(value, slack=arithmetic.slack(np.abs(value), 0, 1))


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
