"""What each dtype can hold, and how its values are widened for an oracle."""

from functools import cache
from typing import Any

import numpy as np

from opsim.dtypes import (
    BFLOAT16,
    BY_NUMPY,
    COMPLEX32,
    COMPLEX64,
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    SMALL_FLOATS,
    Array,
    DType,
    convert,
    decode,
    quantize,
)
from opsim_cases.model import Argument, ScalarSpec
from opsim_oracles import precision
from opsim_oracles.precision import Precision
from opsim_oracles.reference import Step

PRECISIONS = {
    FLOAT16: precision.FLOAT16,
    COMPLEX32: precision.FLOAT16,
    BFLOAT16: precision.BFLOAT16,
    FLOAT32: precision.FLOAT32,
    COMPLEX64: precision.FLOAT32,
    FLOAT64: precision.FLOAT64,
    COMPLEX128: precision.FLOAT64,
    DType.FLOAT8_E4M3FN: precision.FLOAT8_E4M3FN,
    DType.FLOAT8_E5M2: precision.FLOAT8_E5M2,
    DType.FLOAT8_E8M0: precision.FLOAT8_E8M0,
    DType.HIFLOAT8: precision.HIFLOAT8,
    DType.FLOAT4_E2M1: precision.FLOAT4_E2M1,
    DType.FLOAT4_E1M2: precision.FLOAT4_E1M2,
}
DOMAINS = {"bool": np.int64, "int": np.int64, "float": np.float64, "complex": np.complex128}


@cache
def holds(target: DType, source: DType) -> bool:
    """Tell whether every value of `source` is a value of `target`; of complex dtypes, every part."""
    if source in SMALL_FLOATS or target in SMALL_FLOATS:
        if source.size > 1 or (target.is_integral and not source.is_integral):
            return False
        values = every_value(source)
        with np.errstate(all="ignore"):
            return np.array_equal(widen(convert(values, target), np.complex128), values, equal_nan=True)
    if source.is_integral:
        low, high = source.bounds
        if target.is_integral:
            return bool(target.bounds[0] <= low and high <= target.bounds[1])
        return bool(max(-low, high) <= 2 ** PRECISIONS[target].digits)
    return not target.is_integral and PRECISIONS[target].holds(PRECISIONS[source])


def every_value(dtype: DType) -> Array:
    """List the values of a dtype of 8 bits or fewer as float64, in rising order and with any NaN last."""
    if dtype.is_integral:
        return np.arange(dtype.bounds[0], dtype.bounds[1] + 1, dtype=np.float64)
    return np.unique(widen(np.arange(1 << dtype.bits, dtype=np.uint8).view(dtype.numpy), np.float64))


def casts_to(dtype: DType, *operands: Argument, first: int = 0) -> dict[Step, Precision | DType]:
    """Find the positions of those operands that a cast to `dtype` would change."""
    changed: dict[Step, Precision | DType] = {}
    for position, operand in enumerate(operands, first):
        if holds(dtype, operand.dtype):
            continue
        value = operand.value if type(operand) is ScalarSpec else None
        if value is None or (value not in (0, 1) and quantize(value, dtype) != value and value == value):
            changed[position] = dtype
    return changed


def working_unit(compute: DType) -> float:
    """Give the unit roundoff of a device's steps: float32's, or in float64 twice its own, for the oracle."""
    return 2 * precision.FLOAT64.unit if compute in (FLOAT64, COMPLEX128) else precision.FLOAT32.unit


def widen(values: Array, domain: type) -> Array:
    """Put the values of any dtype into `domain`, one of the wide types in which oracles compute."""
    if values.size > 256 and values.dtype == np.float16:
        values = _float16_table().take(values.view(np.uint16))
    return decode(values).astype(domain, copy=False)


def widen_alone(operand: Any) -> Any:
    """Widen an array, or each of a list, within its own kind: a mask stays bool, and an index an integer."""
    if type(operand) is list:
        return [widen_alone(entry) for entry in operand]
    if not isinstance(operand, np.ndarray) or operand.dtype in (np.bool_, np.uint64):
        return operand
    return widen(operand, DOMAINS[BY_NUMPY[operand.dtype].kind])


@cache
def _float16_table() -> Array:
    # A look-up is several times as fast as numpy's own conversion.
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float64)
