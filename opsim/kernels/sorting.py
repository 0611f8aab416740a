"""Operators that put the elements along an axis in order."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.untiled import array_kernel


@array_kernel("Topk")
def topk(source: Array, k: int, dim: int, largest: bool, is_sorted: bool) -> tuple[Array, Array]:
    """The result is always sorted. NaN is the largest value, and of equal ones the first wins."""
    rows = np.atleast_1d(source).swapaxes(dim, -1)
    if largest:
        order = rows.shape[-1] - 1 - rows[..., ::-1].argsort(kind="stable")[..., ::-1]
    else:
        order = rows.argsort(kind="stable")
    return np.take_along_axis(rows, order[..., :k], -1).swapaxes(dim, -1), order[..., :k].swapaxes(dim, -1)
