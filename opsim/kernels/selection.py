"""Kernels that choose between two elements."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.elementwise import elementwise

elementwise("Maximum")(np.maximum)
elementwise("Minimum")(np.minimum)


@elementwise("SelectV2")
def select(chosen: Array, other: Array, condition: Array) -> Array:
    return np.where(condition, chosen, other)
