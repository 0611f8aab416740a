"""Choices between two elements."""

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference


def minimum(arithmetic: Arithmetic, first: Values, second: Values) -> Reference:
    """NaN in either operand gives NaN."""
    return Reference(np.where((first < second) | (first != first), first, second), is_exact=True)


def maximum(arithmetic: Arithmetic, first: Values, second: Values) -> Reference:
    return Reference(np.where((first > second) | (first != first), first, second), is_exact=True)
