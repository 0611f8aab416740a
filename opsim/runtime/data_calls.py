"""The small helpers for dtypes, and aclDataBuffer."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsim.dtypes import BY_CODE, FLOAT16, DType, number_array
from opsim.runtime.calls import acl_call, integer, live
from opsim.runtime.machine import Machine
from opsim.runtime.streams import Handle

_LARGEST_HALF = 65504.0
_HALF_EXPONENT, _HALF_EXPONENT_STEP = 0x7C00, 0x0400


def aclDataTypeSize(dataType: int) -> int:
    dtype = BY_CODE.get(dataType, DType.UNDEFINED) if isinstance(dataType, int) else DType.UNDEFINED
    return 0 if dtype in (DType.UNDEFINED, DType.STRING) else dtype.size


def aclFloat16ToFloat(value: int) -> float:
    """Like CANN, this takes the highest exponent for an ordinary one, so infinity gives 65,536."""
    if value & _HALF_EXPONENT == _HALF_EXPONENT:
        return 2 * aclFloat16ToFloat(value - _HALF_EXPONENT_STEP)
    return float(np.uint16(value & 0xFFFF).view(np.float16))


def aclFloatToFloat16(value: float) -> int:
    """Like CANN, this saturates: NaN, infinity and overflow give 65,504 with their sign."""
    if math.isnan(value) or abs(value) > _LARGEST_HALF:
        value = math.copysign(_LARGEST_HALF, value)
    return int(number_array(value, FLOAT16).view(np.uint16))


@dataclass(eq=False)
class DataBuffer(Handle):
    """A pointer and a size. It neither owns the memory nor looks at it."""

    data: Any
    size: int


def aclCreateDataBuffer(data: Any, size: int) -> DataBuffer:
    return DataBuffer(data, size)


@acl_call()
def aclDestroyDataBuffer(state: Machine, dataBuffer: DataBuffer) -> None:
    live("dataBuffer", dataBuffer, DataBuffer).is_destroyed = True


@acl_call()
def aclUpdateDataBuffer(state: Machine, dataBuffer: DataBuffer, data: Any, size: int) -> None:
    buffer = live("dataBuffer", dataBuffer, DataBuffer)
    buffer.data, buffer.size = data, integer("size", size, minimum=0)


def aclGetDataBufferAddr(dataBuffer: DataBuffer | None) -> Any:
    return dataBuffer.data if isinstance(dataBuffer, DataBuffer) else None


def aclGetDataBufferSizeV2(dataBuffer: DataBuffer | None) -> int:
    return dataBuffer.size if isinstance(dataBuffer, DataBuffer) else 0


def aclGetDataBufferSize(dataBuffer: DataBuffer | None) -> int:
    """The older form keeps only 32 bits."""
    return aclGetDataBufferSizeV2(dataBuffer) % 2**32
