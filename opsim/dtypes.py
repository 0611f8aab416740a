"""aclDataType, conversion of values to it, and how they lie in device memory.

On the host a tensor is a numpy array with one element for each value. Numbers enter a dtype through `convert`
and leave it through `decode`, since numpy cannot compute with every dtype.
"""

import enum
import functools
from typing import Any, Literal, Self

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from opsim.small_floats import E1M2, E2M1, E4M3FN, E5M2, E8M0, HIF8

Array = NDArray[Any]
Number = bool | int | float | complex
Kind = Literal["bool", "int", "float", "complex", "opaque"]

# ml_dtypes lacks these two. The field's name tells them apart, and its type keeps numpy from reading a code
# as a number.
_HIFLOAT8_CODES = np.dtype([("hifloat8", "V1")])
_E1M2_CODES = np.dtype([("float4_e1m2", "V1")])


class DType(enum.Enum):
    """An element type. Opaque ones can be named in a call, but no operator computes with them."""

    short: str
    code: int
    c_name: str
    kind: Kind
    numpy: np.dtype[Any]
    size: int  # bytes of an element on the host
    bits: int  # of an element in device memory; an opaque one counts as a byte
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
    COMPLEX32 = "complex32", "c32", 33, "COMPLEX32", "complex", ml_dtypes.complex32
    STRING = "string", "string", 13, "STRING", "opaque", np.uint8
    INT4 = "int4", "int4", 29, "INT4", "int", ml_dtypes.int4, 4
    UINT1 = "uint1", "uint1", 30, "UINT1", "opaque", np.uint8
    HIFLOAT8 = "hifloat8", "hif8", 34, "HIFLOAT8", "float", _HIFLOAT8_CODES
    FLOAT8_E5M2 = "float8_e5m2", "e5m2", 35, "FLOAT8_E5M2", "float", ml_dtypes.float8_e5m2
    FLOAT8_E4M3FN = "float8_e4m3fn", "e4m3", 36, "FLOAT8_E4M3FN", "float", ml_dtypes.float8_e4m3fn
    FLOAT8_E8M0 = "float8_e8m0", "e8m0", 37, "FLOAT8_E8M0", "float", ml_dtypes.float8_e8m0fnu
    FLOAT6_E3M2 = "float6_e3m2", "e3m2", 38, "FLOAT6_E3M2", "opaque", np.uint8
    FLOAT6_E2M3 = "float6_e2m3", "e2m3", 39, "FLOAT6_E2M3", "opaque", np.uint8
    FLOAT4_E2M1 = "float4_e2m1", "e2m1", 40, "FLOAT4_E2M1", "float", ml_dtypes.float4_e2m1fn, 4
    FLOAT4_E1M2 = "float4_e1m2", "e1m2", 41, "FLOAT4_E1M2", "float", _E1M2_CODES, 4
    UNDEFINED = "undefined", "undefined", -1, "DT_UNDEFINED", "opaque", np.uint8

    def __new__(
        cls, name: str, short: str, code: int, c_name: str, kind: Kind, storage: Any, bits: int | None = None
    ) -> Self:
        member = object.__new__(cls)
        member._value_ = name
        member.short, member.code, member.c_name, member.kind = short, code, f"ACL_{c_name}", kind
        member.numpy = np.dtype(storage)
        member.size, member.is_integral = member.numpy.itemsize, kind in ("int", "bool")
        member.bits = bits or 8 * member.size
        return member

    # Enum's own hash is written in Python, and dtypes key most tables on the hot path.
    __hash__ = object.__hash__

    def __str__(self) -> str:
        return str(self._value_)

    @functools.cached_property
    def bounds(self) -> tuple[Any, Any]:
        """Give the lowest and highest finite value; for a complex type, those of each part."""
        if self.kind == "bool":
            return 0, 1
        if self.kind in ("int", "opaque"):
            limits = ml_dtypes.iinfo(self.numpy)  # type: ignore[no-untyped-call, unused-ignore]
            return int(limits.min), int(limits.max)
        if self in _TABLES:
            return _TABLES[self].bounds
        largest = float(ml_dtypes.finfo(self.numpy).max)  # type: ignore[no-untyped-call, unused-ignore]
        return -largest, largest


BOOL, UINT8, INT8, INT16 = DType.BOOL, DType.UINT8, DType.INT8, DType.INT16
INT32, INT64 = DType.INT32, DType.INT64
UINT16, UINT32, UINT64 = DType.UINT16, DType.UINT32, DType.UINT64
FLOAT16, BFLOAT16, FLOAT32, FLOAT64 = DType.FLOAT16, DType.BFLOAT16, DType.FLOAT32, DType.FLOAT64
COMPLEX64, COMPLEX128 = DType.COMPLEX64, DType.COMPLEX128
FLOAT8_E4M3FN, FLOAT8_E5M2, FLOAT8_E8M0 = DType.FLOAT8_E4M3FN, DType.FLOAT8_E5M2, DType.FLOAT8_E8M0
HIFLOAT8, FLOAT4_E2M1, FLOAT4_E1M2 = DType.HIFLOAT8, DType.FLOAT4_E2M1, DType.FLOAT4_E1M2
INT4, COMPLEX32 = DType.INT4, DType.COMPLEX32

HALVES = (FLOAT16, BFLOAT16)
CORE_FLOATS = (FLOAT32, *HALVES)
FLOATS = (*CORE_FLOATS, FLOAT64)
COMPLEXES = (COMPLEX64, COMPLEX128)
INTEGERS = (INT32, INT64, INT8, UINT8, INT16)
WIDE_UNSIGNED = (UINT16, UINT32, UINT64)
STANDARD = (*FLOATS, *INTEGERS, BOOL, *COMPLEXES)
NUMERIC = (*STANDARD, *WIDE_UNSIGNED)

FLOAT8S = (FLOAT8_E4M3FN, FLOAT8_E5M2, HIFLOAT8)  # those that hold data; float8_e8m0 holds scales
FLOAT4S = (FLOAT4_E2M1, FLOAT4_E1M2)
SMALL_FLOATS = (*FLOAT8S, FLOAT8_E8M0, *FLOAT4S)
PACKED = (INT4, *FLOAT4S)  # two to a byte in device memory
LOW_PRECISION = (*SMALL_FLOATS, INT4, COMPLEX32)  # taken only by an operator that lists them

BY_CODE = {dtype.code: dtype for dtype in DType}
BY_NUMPY = {dtype.numpy: dtype for dtype in (*NUMERIC, *LOW_PRECISION)}
_TABLES = {
    FLOAT8_E4M3FN: E4M3FN,
    FLOAT8_E5M2: E5M2,
    FLOAT8_E8M0: E8M0,
    HIFLOAT8: HIF8,
    FLOAT4_E2M1: E2M1,
    FLOAT4_E1M2: E1M2,
}
_LOW_PRECISION_BY_NUMPY = {dtype.numpy: dtype for dtype in LOW_PRECISION}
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
        raise ValueError(f"unknown dtype {name!r}; use one of {', '.join(map(str, BY_NUMPY.values()))}")
    return dtype


def convert(values: Array, dtype: DType) -> Array:
    """Cast with one rounding to nearest, ties to even. Integers wrap.

    In hifloat8 and float8_e8m0 a tie goes away from zero. Overflow gives infinity; in a format that has none,
    NaN; and in one that has neither, the largest number.
    """
    if dtype.numpy in _LOW_PRECISION_BY_NUMPY:
        return values if values.dtype == dtype.numpy else _to_low_precision(decode(values), dtype)
    if values.dtype in _LOW_PRECISION_BY_NUMPY:
        values = decode(values)
    if dtype is BFLOAT16 and values.dtype.itemsize > 2 and values.dtype != np.float32:
        values = _before_bfloat16(values.astype(np.float64, copy=False))
    return values.astype(dtype.numpy, copy=False)


def decode(values: Array) -> Array:
    """Turn a low-precision array into float32, complex64 or int8, exactly. Return any other as it is."""
    dtype = _LOW_PRECISION_BY_NUMPY.get(values.dtype)
    if dtype is None:
        return values
    if dtype in _TABLES:
        return _TABLES[dtype].decode(values.view(np.uint8))
    return values.astype(np.int8 if dtype is INT4 else np.complex64)


def storage_bytes(dtype: DType, count: int) -> int:
    """Count the bytes of device memory that so many elements take."""
    return -(-count * dtype.bits // 8)


def pack(values: Array) -> Array:
    """Lay the elements out as device memory holds them, in row-major order.

    Of two 4-bit values the first is the low half of the byte. After an odd count the last half is 0.
    """
    codes = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    if _LOW_PRECISION_BY_NUMPY.get(values.dtype) not in PACKED:
        return codes
    packed = codes[::2] & 0x0F
    packed[: codes.size // 2] |= codes[1::2] << 4
    return packed


def unpack(data: bytes | bytearray | memoryview | Array, dtype: DType, count: int) -> Array:
    """Read the first `count` elements of contiguous device bytes. Unless packed, they are not copied."""
    stored = np.frombuffer(data, np.uint8, storage_bytes(dtype, count))
    if dtype in PACKED:
        stored = np.stack([stored & 0x0F, stored >> 4], axis=-1).reshape(-1)[:count]
    return stored.view(dtype.numpy)


def number_array(value: Number, dtype: DType) -> Array:
    """Make a rank-0 array of `dtype` that holds `value`."""
    return _rounded(value, dtype).copy()


def quantize(value: Number, dtype: DType) -> Any:
    """Return the Python number that `dtype` holds for `value`."""
    return decode(_rounded(value, dtype)).item()


def _rounded(value: Number, dtype: DType) -> Array:
    # The two zeros are one key to a cache.
    is_key = type(value) is int or (type(value) is float and value != 0)
    return (_remember_rounding if is_key else _round)(value, dtype)


def _round(value: Number, dtype: DType) -> Array:
    with np.errstate(all="ignore"):
        return convert(np.array(value), dtype)


_remember_rounding = functools.lru_cache(1024, typed=True)(_round)


def _to_low_precision(values: Array, dtype: DType) -> Array:
    if dtype is COMPLEX32:
        parts = values.astype(np.complex128, order="C").reshape(-1).view(np.float64)
        return parts.astype(np.float16).view(dtype.numpy).reshape(values.shape)
    if dtype is INT4:
        return np.asarray(values.real.astype(np.int64) & 0x0F, np.uint8).view(dtype.numpy)
    return _TABLES[dtype].encode(values.real).view(dtype.numpy)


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
