"""Functions of one element."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.elementwise import elementwise

elementwise("Abs")(np.abs)
elementwise("Cos")(np.cos)
elementwise("Exp")(np.exp)
elementwise("Log")(np.log)
elementwise("Neg")(np.negative)
elementwise("Sin")(np.sin)
elementwise("Sqrt")(np.sqrt)
elementwise("Square")(np.square)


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


@elementwise("Rsqrt")
def reciprocal_root(values: Array) -> Array:
    return np.asarray(1 / np.sqrt(values))
