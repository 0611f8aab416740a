"""Faults in powers, and unusual but right ways to compute them."""

from typing import Any

import numpy as np

from opsim.dtypes import CORE_FLOATS, INT32, Array
from opsim.faults.kinds import formula
from opsim.kernels.power import power


@formula("Pow", CORE_FLOATS)
def _pow_negative_base(base: Array, exponent: Array) -> Any:
    """A negative base gives NaN even for a whole exponent."""
    return np.where(base < 0, np.nan, np.power(base, exponent))


@formula("Pow", CORE_FLOATS)
def _pow_zero_to_zero(base: Array, exponent: Array) -> Any:
    """0 to the power 0 is NaN."""
    return np.where((base == 0) & (exponent == 0), np.nan, np.power(base, exponent))


@formula("Pow", [INT32])
def _pow_integers_in_fp32(base: Array, exponent: Array) -> Any:
    """Powers of int32 that fit are rounded to float32."""
    exact = np.where(
        exponent < 0, (np.abs(base) == 1) * base ** (exponent & 1), base ** np.abs(exponent & 0x7FFFFFFF)
    )
    return np.where(np.abs(exact) < 2**30, exact.astype(np.float32).astype(np.int32), exact)


@formula("Pow", CORE_FLOATS, is_correct=True)
def _pow_by_exp_and_log(base: Array, exponent: Array) -> Any:
    """The power is exp(y * log x) in float32, wherever the result is an ordinary number."""
    usual = power(base, exponent)
    is_ordinary = (base > 0) & (base < np.inf) & np.isfinite(exponent) & (usual > 1e-30) & (usual < 1e30)
    return np.where(is_ordinary, np.exp(exponent * np.log(base)), usual)
