"""Functions of one element."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.elementwise import elementwise

elementwise("Sin")(np.sin)
elementwise("Sqrt")(np.sqrt)
elementwise("Square")(np.square)
elementwise("Tanh")(np.tanh)


@elementwise("Sign")
def sign(values: Array) -> Array:
    if values.dtype.kind == "c":
        return np.asarray(np.sign(values))
    return np.asarray((values > 0).astype(values.dtype) - (values < 0))


@elementwise("Trunc")
def trunc(values: Array) -> Array:
    return np.trunc(values) if values.dtype.kind == "f" else values


@elementwise("SqrtGrad")
def sqrt_grad(root: Array, gradient: Array) -> Array:
    half = gradient * 0.5
    return np.where(half != 0, half / root, 0)
