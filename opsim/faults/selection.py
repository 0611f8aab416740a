"""Faults in kernels that choose between elements."""

from typing import Any

import numpy as np

from opsim.dtypes import CORE_FLOATS, Array
from opsim.faults.kinds import formula


@formula("Maximum", CORE_FLOATS)
def _maximum_loses_nan(first: Array, second: Array) -> Any:
    """NaN in one operand gives the other."""
    return np.fmax(first, second)


@formula("SelectV2", CORE_FLOATS)
def _select_by_product(chosen: Array, other: Array, condition: Array) -> Any:
    """A mask multiplies both sides, so an infinity on the side not chosen gives NaN."""
    return (condition != 0) * chosen + (condition == 0) * other
