"""Add, Sub, and the sums with a factor."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.elementwise import elementwise

elementwise("Add")(np.add)


@elementwise("Sub")
def subtract(first: Array, second: Array) -> Array:
    return np.asarray(first != second if first.dtype.kind == "b" else first - second)


@elementwise("Axpy", "AxpyV2")
def axpy(first: Array, second: Array, alpha: Array) -> Array:
    return np.asarray(first + alpha * second)
