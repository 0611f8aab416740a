"""The small helpers for dtypes."""

import numpy as np

from opsim.dtypes import BY_CODE, FLOAT16, DType, number_array


def aclDataTypeSize(dataType: int) -> int:
    dtype = BY_CODE.get(dataType, DType.UNDEFINED) if isinstance(dataType, int) else DType.UNDEFINED
    return 0 if dtype in (DType.UNDEFINED, DType.STRING) else dtype.size


def aclFloat16ToFloat(value: int) -> float:
    return float(np.uint16(value & 0xFFFF).view(np.float16))


def aclFloatToFloat16(value: float) -> int:
    return int(number_array(value, FLOAT16).view(np.uint16))
