"""Faults in sums of tensors, and unusual but right ways to compute them."""

from typing import Any

import numpy as np

from opsim.dtypes import CORE_FLOATS, FLOAT32, INT8, Array
from opsim.faults.effects import through_float16
from opsim.faults.kinds import formula


@formula("Add", [INT8])
def _saturating_add(first: Array, second: Array) -> Any:
    """int8 sums saturate instead of wrapping."""
    return np.clip(first.astype(np.int16) + second, -128, 127)


@formula("Axpy", [FLOAT32])
def _alpha_in_fp16(first: Array, second: Array, alpha: Array) -> Any:
    """alpha passes through float16."""
    return first + through_float16(alpha) * second


@formula("Axpy", [FLOAT32])
def _alpha_near_1(first: Array, second: Array, alpha: Array) -> Any:
    """An alpha within 2e-4 of 1 is taken for 1."""
    return first + (second if abs(alpha - 1) < 2e-4 else alpha * second)


@formula("Axpy", CORE_FLOATS)
def _alpha_near_0(first: Array, second: Array, alpha: Array) -> Any:
    """An alpha under 1e-7 is taken for 0."""
    return first + (alpha * 0 if abs(alpha) < 1e-7 else alpha) * second


@formula("Axpy", [FLOAT32], is_correct=True)
def _fused_multiply_add(first: Array, second: Array, alpha: Array) -> Any:
    """alpha * b is not rounded before the sum."""
    return first + alpha.astype(np.float64) * second.astype(np.float64)
