"""What each dtype can hold, and how its values are widened for an oracle."""

from functools import cache

import numpy as np

from opsim.dtypes import BFLOAT16, COMPLEX64, COMPLEX128, FLOAT16, FLOAT32, FLOAT64, Array, DType, quantize
from opsim_cases.model import Argument, ScalarSpec
from opsim_oracles import precision
from opsim_oracles.precision import Precision
from opsim_oracles.reference import Step

PRECISIONS = {
    FLOAT16: precision.FLOAT16,
    BFLOAT16: precision.BFLOAT16,
    FLOAT32: precision.FLOAT32,
    COMPLEX64: precision.FLOAT32,
    FLOAT64: precision.FLOAT64,
    COMPLEX128: precision.FLOAT64,
}
DOMAINS = {"bool": np.int64, "int": np.int64, "float": np.float64, "complex": np.complex128}


@cache
def holds(target: DType, source: DType) -> bool:
    """Whether every value of `source` is a value of `target`."""
    if source.is_integral:
        low, high = source.bounds
        if target.is_integral:
            return bool(target.bounds[0] <= low and high <= target.bounds[1])
        return bool(max(-low, high) <= 2 ** PRECISIONS[target].digits)
    return not target.is_integral and PRECISIONS[target].holds(PRECISIONS[source])


def casts_to(dtype: DType, *operands: Argument, first: int = 0) -> dict[Step, Precision | DType]:
    """The positions of those operands that a cast to `dtype` would change."""
    changed: dict[Step, Precision | DType] = {}
    for position, operand in enumerate(operands, first):
        if holds(dtype, operand.dtype):
            continue
        value = operand.value if type(operand) is ScalarSpec else None
        if value is None or (value not in (0, 1) and quantize(value, dtype) != value and value == value):
            changed[position] = dtype
    return changed


def working_unit(compute: DType) -> float:
    """Devices work in float32 at least. In float64 the oracle's own roundings count as well."""
    return 2 * precision.FLOAT64.unit if compute in (FLOAT64, COMPLEX128) else precision.FLOAT32.unit


def widen(values: Array, domain: type) -> Array:
    if values.size > 256 and values.dtype == np.float16:
        values = _float16_table().take(values.view(np.uint16))
    return values.astype(domain, copy=False)


@cache
def _float16_table() -> Array:
    # A look-up is several times as fast as numpy's own conversion.
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float64)
