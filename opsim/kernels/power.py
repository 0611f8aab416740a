"""Powers."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.elementwise import elementwise


@elementwise("Pow")
def power(base: Array, exponent: Array) -> Array:
    if base.dtype.kind == "c":
        return np.asarray(np.power(base, exponent, dtype=np.complex128))
    if exponent.size == 1 and abs(exponent.item()) == 0.5:
        return simple_power(base, exponent.item())
    if base.dtype.kind != "i":
        return np.asarray(np.power(base, exponent))
    # A reciprocal truncates to 0, unless the base is 1 or -1.
    reciprocal = np.where(np.abs(base) == 1, np.where(exponent & 1, base, 1), 0)
    return np.where(exponent < 0, reciprocal, np.power(base, np.maximum(exponent, 0)))


@elementwise("Pows")
def simple_power(base: Array, exponent: float) -> Array:
    """Raise to the power 2, 3, 0.5, -0.5, -1 and -2, without a logarithm."""
    if exponent < 0:
        return np.asarray(np.sqrt(base) ** -1 if exponent == -0.5 else simple_power(1 / base, -exponent))
    if exponent == 0.5:
        return np.asarray(np.sqrt(base))
    return np.asarray(base if exponent == 1 else base * simple_power(base, exponent - 1))
