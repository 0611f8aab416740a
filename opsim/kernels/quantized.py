"""Operators that make or take quantized values."""

import numpy as np

from opsim.dtypes import INT4, INT32, Array, DType, convert, pack
from opsim.kernels.untiled import array_kernel


@array_kernel("DynamicQuant")
def dynamic_quant(x: Array, smooth: Array | None, target: DType) -> tuple[Array, Array]:
    rows = x if smooth is None else x * smooth
    scales = np.abs(rows).max(-1, initial=0) / np.float32((INT4 if target is INT32 else target).bounds[1])
    scaled = rows / scales[..., None]
    whole = np.rint(np.nan_to_num(scaled)) if target.is_integral else scaled
    return pack(convert(whole, INT4)).view(np.int32) if target is INT32 else whole, scales
