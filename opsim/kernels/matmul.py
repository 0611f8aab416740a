"""The cube: products over an iteration space of (m, n, k), accumulated in float32."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.launch import Launch, kernel, widen


@kernel("MatMulV3")
def matmul(launch: Launch) -> None:
    (left, right), output = _factors(launch), launch.outputs[0]
    accumulator = np.zeros((), np.float32)
    for rows, columns, depth in launch.tiles():
        product = left[rows, depth] @ right[depth, columns]
        accumulator = accumulator + product if depth.start else product
        if depth.stop == left.shape[1]:
            output[rows, columns] = accumulator


@kernel("BatchMatMulV3")
def batch_matmul(launch: Launch) -> None:
    left, right = _factors(launch)
    left, right = np.atleast_2d(left), right if right.ndim > 1 else right[:, None]
    batch = np.broadcast_shapes(left.shape[:-2], right.shape[:-2]) or (1,)
    left, right = (np.broadcast_to(factor, (*batch, *factor.shape[-2:])) for factor in (left, right))
    output = launch.outputs[0].reshape(-1, left.shape[-2], right.shape[-1])
    for (some,) in launch.tiles():
        index = np.unravel_index(np.arange(some.start, some.stop), batch)
        output[some] = left[index] @ right[index]


def _factors(launch: Launch) -> list[Array]:
    bits = launch.attributes["hf32_bits"]
    return [to_hf32(widen(factor), bits) if bits else widen(factor) for factor in launch.inputs]


def to_hf32(values: Array, mantissa_bits: int) -> Array:
    """Round half away from zero."""
    dropped = 23 - mantissa_bits
    bits = (values.view(np.uint32) + np.uint32(1 << (dropped - 1))) >> dropped << dropped
    return np.where(np.isnan(values), values, bits.view(np.float32))
