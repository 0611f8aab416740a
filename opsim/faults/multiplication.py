"""Faults in products and quotients."""

from typing import Any

import numpy as np

from opsim.dtypes import CORE_FLOATS, FLOAT16, Array
from opsim.faults.kinds import formula


@formula("Mul", CORE_FLOATS)
def _zero_times_anything(first: Array, second: Array) -> Any:
    """A zero factor gives 0, even against infinity or NaN."""
    return np.where((second == 0) & ~np.isfinite(first), 0, first * second)


@formula("RealDiv", [FLOAT16])
def _divide_by_narrow_reciprocal(first: Array, second: Array) -> Any:
    """The reciprocal is rounded to float16 before the product."""
    return first * (1 / second).astype(np.float16)
