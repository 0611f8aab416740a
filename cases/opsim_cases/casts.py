"""What CANN's Cast promises, alone or as the last step of another operator."""

import numpy as np

from opsim.dtypes import BOOL, FLOAT32, FLOAT64, INT8, INT32, INT64, UINT8, Array, DType
from opsim.socs import ASCEND310P, Soc
from opsim_oracles.reference import Reference

_INT32_TO_INT8 = (-2048, 1920)
_ONLY_32_BITS_ON_310P = ((INT64, FLOAT32), (FLOAT32, INT64), (FLOAT32, UINT8))


def unpromised(values: Array, source: DType, target: DType, soc: Soc) -> Array | None:
    """Return a mask of the values for which aclnnCast's page promises no accuracy, if it sets a limit."""
    if soc.is_regbase:
        return None
    if (source, target) == (INT32, INT8):
        return np.asarray((values <= _INT32_TO_INT8[0]) | (values >= _INT32_TO_INT8[1]))
    if target is UINT8 and (source is FLOAT64 or source.kind == "complex"):
        return np.asarray(values.real < 0)
    if soc is ASCEND310P and (source, target) in _ONLY_32_BITS_ON_310P:
        return np.asarray((values <= INT32.bounds[0]) | (values >= INT32.bounds[1]))
    return None


def cast_to_integers(values: Array, source: DType, target: DType, soc: Soc) -> Reference:
    """Integers wrap. Floats are truncated, with NaN as 0, and are unjudged if they do not fit."""
    if target is BOOL:
        return Reference(np.asarray(values != 0))
    unjudged = unpromised(values, source, target, soc)
    if source.is_integral:
        return Reference(values, unjudged=unjudged)
    whole = np.where(np.isnan(values.real), 0, np.trunc(values.real))
    fits = (whole >= target.bounds[0]) & (whole < float(target.bounds[1] + 1))
    return Reference(
        np.where(fits, whole, 0).astype(target.numpy),
        unjudged=~fits if unjudged is None else ~fits | unjudged,
    )
