"""CANN's general rules for combining and casting dtypes. Operators add their own exceptions."""

from opsim.dtypes import (
    BOOL,
    COMPLEX64,
    COMPLEX128,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    NUMERIC,
    UINT8,
    WIDE_UNSIGNED,
    DType,
)
from opsim.socs import Soc

_KIND_ORDER = {"bool": 0, "int": 1, "float": 2, "complex": 3, "opaque": 4}


def promote(first: DType, second: DType) -> DType | None:
    """The dtype in which two tensors meet, or None if there is none."""
    return _PROMOTED.get((first, second))


def promote_with_scalar(tensor: DType, scalar: DType, soc: Soc) -> DType | None:
    """The dtype in which a tensor meets a scalar: the tensor's, unless the scalar is of a higher kind."""
    if not soc.is_regbase and "complex" in (tensor.kind, scalar.kind):
        return promote(tensor, scalar)
    if _KIND_ORDER[scalar.kind] <= _KIND_ORDER[tensor.kind]:
        return tensor
    if soc.is_regbase:
        scalar = {"float": FLOAT32, "complex": COMPLEX64}.get(scalar.kind, scalar)
    return promote(tensor, scalar)


def can_cast(source: DType, target: DType) -> bool:
    """A result may move up the order bool, integer, float, complex, and to any width."""
    return _KIND_ORDER[source.kind] <= _KIND_ORDER[target.kind]


def _meet(first: DType, second: DType) -> DType | None:
    pair = {first, second}
    if first is second:
        return first
    if not pair.isdisjoint(WIDE_UNSIGNED):
        return None
    if pair == {FLOAT64, COMPLEX64}:
        return COMPLEX128
    if first.kind == second.kind and first.size == second.size:
        return INT16 if pair == {INT8, UINT8} else FLOAT32
    return max(pair - {BOOL}, key=lambda dtype: (_KIND_ORDER[dtype.kind], dtype.size))


_PROMOTED = {(first, second): _meet(first, second) for first in NUMERIC for second in NUMERIC}
