"""Mul and RealDiv."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.elementwise import elementwise

elementwise("Mul")(np.multiply)
elementwise("RealDiv")(np.divide)


@elementwise("Muls")
def scale(values: Array, factor: Array) -> Array:
    return np.asarray(values * factor)
