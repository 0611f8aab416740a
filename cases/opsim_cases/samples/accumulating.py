"""What operators that add many terms share: exact probes, and data that shows a narrow accumulator."""

import math
from typing import Any

from opsim.dtypes import DType
from opsim_cases.model import TensorSpec
from opsim_cases.precisions import PRECISIONS

_EXACT_SUM = 2**24
_STEP = 2.0**-8


def granularity(*factors: TensorSpec) -> float:
    """Return a power of two that divides every product of the tensors' elements, or 0 if none is known."""
    steps = [1.0 if tensor.dtype.is_integral else tensor.step or 0.0 for tensor in factors]
    if any(tensor.placed and not tensor.dtype.is_integral for tensor in factors):
        return 0.0
    return math.prod(steps) if all(math.frexp(step)[0] == 0.5 for step in steps) else 0.0


def exact_terms(dtype: DType, count: int, signed: bool = True) -> dict[str, Any]:
    """Describe data whose sum is exact in float32 in any order, so that no rounding error need be allowed."""
    largest = min(2 ** PRECISIONS[dtype].digits - 1, _EXACT_SUM // count) * _STEP
    return {"range": (-largest if signed else _STEP, largest), "step": _STEP}
