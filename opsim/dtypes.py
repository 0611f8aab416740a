"""aclDataType, and conversion of values to it."""

import enum
import functools
from typing import Any, Literal, Self

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Number = bool | int | float | complex
Kind = Literal["bool", "int", "float", "complex", "opaque"]


class DType(enum.Enum):
    """An element type. Opaque ones can be named in a call, but no operator computes with them."""

    short: str
    code: int
    c_name: str
    kind: Kind
    numpy: np.dtype[Any]
    size: int
    is_integral: bool

    BOOL = "bool", "bool", 12, "BOOL", "bool", np.bool_
    UINT8 = "uint8", "uint8", 4, "UINT8", "int", np.uint8
    INT8 = "int8", "int8", 2, "INT8", "int", np.int8
    INT16 = "int16", "int16", 6, "INT16", "int", np.int16
    INT32 = "int32", "int32", 3, "INT32", "int", np.int32
    INT64 = "int64", "int64", 9, "INT64", "int", np.int64
    UINT16 = "uint16", "uint16", 7, "UINT16", "int", np.uint16
    UINT32 = "uint32", "uint32", 8, "UINT32", "int", np.uint32
    UINT64 = "uint64", "uint64", 10, "UINT64", "int", np.uint64
    FLOAT16 = "float16", "fp16", 1, "FLOAT16", "float", np.float16
    BFLOAT16 = "bfloat16", "bf16", 27, "BF16", "float", ml_dtypes.bfloat16
    FLOAT32 = "float32", "fp32", 0, "FLOAT", "float", np.float32
    FLOAT64 = "float64", "fp64", 11, "DOUBLE", "float", np.float64
    COMPLEX64 = "complex64", "c64", 16, "COMPLEX64", "complex", np.complex64
    COMPLEX128 = "complex128", "c128", 17, "COMPLEX128", "complex", np.complex128
    COMPLEX32 = "complex32", "c32", 33, "COMPLEX32", "opaque", np.uint32
    STRING = "string", "string", 13, "STRING", "opaque", np.uint8
    INT4 = "int4", "int4", 29, "INT4", "opaque", np.uint8
    UINT1 = "uint1", "uint1", 30, "UINT1", "opaque", np.uint8
    HIFLOAT8 = "hifloat8", "hif8", 34, "HIFLOAT8", "opaque", np.uint8
    FLOAT8_E5M2 = "float8_e5m2", "e5m2", 35, "FLOAT8_E5M2", "opaque", np.uint8
    FLOAT8_E4M3FN = "float8_e4m3fn", "e4m3", 36, "FLOAT8_E4M3FN", "opaque", np.uint8
    FLOAT8_E8M0 = "float8_e8m0", "e8m0", 37, "FLOAT8_E8M0", "opaque", np.uint8
    FLOAT6_E3M2 = "float6_e3m2", "e3m2", 38, "FLOAT6_E3M2", "opaque", np.uint8
    FLOAT6_E2M3 = "float6_e2m3", "e2m3", 39, "FLOAT6_E2M3", "opaque", np.uint8
    FLOAT4_E2M1 = "float4_e2m1", "e2m1", 40, "FLOAT4_E2M1", "opaque", np.uint8
    FLOAT4_E1M2 = "float4_e1m2", "e1m2", 41, "FLOAT4_E1M2", "opaque", np.uint8
    UNDEFINED = "undefined", "undefined", -1, "DT_UNDEFINED", "opaque", np.uint8

    def __new__(cls, name: str, short: str, code: int, c_name: str, kind: Kind, storage: type) -> Self:
        member = object.__new__(cls)
        member._value_ = name
        member.short, member.code, member.c_name, member.kind = short, code, f"ACL_{c_name}", kind
        member.numpy = np.dtype(storage)
        member.size, member.is_integral = member.numpy.itemsize, kind in ("int", "bool")
        return member

    # Enum's own hash is written in Python, and dtypes key most tables on the hot path.
    __hash__ = object.__hash__

    def __str__(self) -> str:
        return str(self._value_)

    @functools.cached_property
    def bounds(self) -> tuple[Any, Any]:
        """The lowest and highest finite value; for a complex type, those of each part."""
        if self.kind == "bool":
            return 0, 1
        if self.kind in ("int", "opaque"):
            return int(np.iinfo(self.numpy).min), int(np.iinfo(self.numpy).max)
        largest = float(ml_dtypes.finfo(self.numpy).max)  # type: ignore[no-untyped-call, unused-ignore]
        return -largest, largest


BOOL, UINT8, INT8, INT16 = DType.BOOL, DType.UINT8, DType.INT8, DType.INT16
INT32, INT64 = DType.INT32, DType.INT64
UINT16, UINT32, UINT64 = DType.UINT16, DType.UINT32, DType.UINT64
FLOAT16, BFLOAT16, FLOAT32, FLOAT64 = DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64
COMPLEX64, COMPLEX128 = DType.COMPLEX64, DType.COMPLEX128

HALVES = (FLOAT16, BFLOAT16)
CORE_FLOATS = (FLOAT32, *HALVES)
FLOATS = (*CORE_FLOATS, FLOAT64)
COMPLEXES = (COMPLEX64, COMPLEX128)
INTEGERS = (INT32, INT64, INT8, UINT8, INT16)
WIDE_UNSIGNED = (UINT16, UINT32, UINT64)
STANDARD = (*FLOATS, *INTEGERS, BOOL, *COMPLEXES)
NUMERIC = (*STANDARD, *WIDE_UNSIGNED)

BY_CODE = {dtype.code: dtype for dtype in DType}
BY_NUMPY = {dtype.numpy: dtype for dtype in NUMERIC}
_BY_SPELLING = {
    **{name.lower(): dtype for dtype in DType for name in (str(dtype), dtype.short, dtype.c_name)},
    "half": FLOAT16,
    "float": FLOAT32,
    "double": FLOAT64,
}


def dtype_named(name: str) -> DType:
    """Look up `float16`, `fp16`, `half` or `ACL_FLOAT16`, in any letter case."""
    dtype = _BY_SPELLING.get(name) or _BY_SPELLING.get(name.strip().lower())
    if dtype is None:
        raise ValueError(f"unknown dtype {name!r}; use one of {', '.join(map(str, NUMERIC))}")
    return dtype


def convert(values: Array, dtype: DType) -> Array:
    """Cast with one rounding to nearest even. Integers wrap."""
    if dtype is BFLOAT16 and values.dtype.itemsize > 2 and values.dtype != np.float32:
        values = _before_bfloat16(values.astype(np.float64, copy=False))
    return values.astype(dtype.numpy, copy=False)


def number_array(value: Number, dtype: DType) -> Array:
    """`value` as a rank-0 array of `dtype`."""
    return _rounded(value, dtype).copy()


def quantize(value: Number, dtype: DType) -> Any:
    """The Python number that `dtype` holds for `value`."""
    return _rounded(value, dtype).item()


def _rounded(value: Number, dtype: DType) -> Array:
    # The two zeros are one key to a cache.
    is_key = type(value) is int or (type(value) is float and value != 0)
    return (_remember_rounding if is_key else _round)(value, dtype)


def _round(value: Number, dtype: DType) -> Array:
    with np.errstate(all="ignore"):
        return convert(np.array(value), dtype)


_remember_rounding = functools.lru_cache(1024, typed=True)(_round)


def _before_bfloat16(values: Array) -> Array:
    """ml_dtypes reaches bfloat16 through float32. Rounding that first step to odd makes the second exact."""
    nearest = np.array(values, np.float32)
    # Only a float32 that lies halfway between two bfloat16 can be rounded the wrong way.
    is_halfway = nearest.view(np.uint32).astype(np.uint16) == 0x8000
    if not np.count_nonzero(is_halfway):
        return nearest
    exact, rounded = values[is_halfway], nearest[is_halfway]
    bits = rounded.view(np.uint32) - (np.abs(rounded) > np.abs(exact))
    nearest[is_halfway] = (bits | (rounded != exact)).view(np.float32)
    return nearest
