"""The cube: products over an iteration space of (m, n, k), accumulated in float32."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.launch import Launch, kernel, widen


@kernel("MatMulV3")
def matmul(launch: Launch) -> None:
    left, right = map(widen, launch.inputs)
    if mantissa_bits := launch.attributes["hf32_bits"]:
        left, right = _to_hf32(left, mantissa_bits), _to_hf32(right, mantissa_bits)
    output = launch.outputs[0]
    accumulator = np.zeros((), np.float32)
    for rows, columns, depth in launch.tiling.tiles():
        product = left[rows, depth] @ right[depth, columns]
        accumulator = accumulator + product if depth.start else product
        if depth.stop == left.shape[1]:
            output[rows, columns] = accumulator


def _to_hf32(values: Array, mantissa_bits: int) -> Array:
    """Round half away from zero."""
    dropped = 23 - mantissa_bits
    bits = (values.view(np.uint32) + np.uint32(1 << (dropped - 1))) >> dropped << dropped
    return np.where(np.isnan(values), values, bits.view(np.float32))
