"""Operators that find where elements are."""

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference


def nonzero(arithmetic: Arithmetic, source: Values) -> Reference:
    """Give a row for each position, in row-major order. NaN is not zero, and -0 is."""
    return Reference(np.argwhere(source != 0))
