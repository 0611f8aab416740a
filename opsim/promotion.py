"""CANN's general rules for combining and casting dtypes. Operators add their own exceptions."""

from opsim.dtypes import (
    BOOL,
    COMPLEX32,
    COMPLEX64,
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    LOW_PRECISION,
    NUMERIC,
    STANDARD,
    UINT8,
    WIDE_UNSIGNED,
    DType,
)
from opsim.socs import Soc

_KIND_ORDER = {"bool": 0, "int": 1, "float": 2, "complex": 3}
# The other dtypes rank above all, so that no general rule turns them into one that an operator takes.
_RANK = {dtype: _KIND_ORDER[dtype.kind] if dtype in NUMERIC else len(_KIND_ORDER) for dtype in DType}


def promote(first: DType, second: DType) -> DType | None:
    """Find the dtype in which two tensors meet, or None if there is none."""
    return _PROMOTED.get((first, second))


def promote_with_scalar(tensor: DType, scalar: DType, soc: Soc) -> DType | None:
    """Find the dtype in which a tensor meets a scalar: the tensor's, unless the scalar's kind is higher."""
    if _RANK[scalar] > _RANK[COMPLEX128] and scalar is not tensor:
        return None
    if not soc.is_regbase and "complex" in (tensor.kind, scalar.kind):
        return promote(tensor, scalar)
    if _RANK[scalar] <= _RANK[tensor]:
        return tensor
    if soc.is_regbase:
        scalar = {"float": FLOAT32, "complex": COMPLEX64}.get(scalar.kind, scalar)
    return promote(tensor, scalar)


def can_cast(source: DType, target: DType) -> bool:
    """A result may move up the order bool, integer, float, complex, and to any width."""
    return _RANK[source] <= _RANK[target]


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


def _meet_complex32(other: DType) -> DType | None:
    return COMPLEX32 if _meet(FLOAT16, other) is FLOAT16 else _meet(COMPLEX64, other)


_PROMOTED = {(first, second): _meet(first, second) for first in NUMERIC for second in NUMERIC}
# A low-precision dtype meets only itself, but complex32 meets what its float16 parts do.
_PROMOTED |= {(dtype, dtype): dtype for dtype in LOW_PRECISION}
_PROMOTED |= {
    pair: _meet_complex32(other) for other in STANDARD for pair in ((COMPLEX32, other), (other, COMPLEX32))
}
