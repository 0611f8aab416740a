"""Kernels over tensor lists, whose iteration space is all the tensors laid end to end."""

import bisect
import itertools

import numpy as np

from opsim.dtypes import Array, Number
from opsim.kernels.launch import Launch, kernel, widen
from opsim.kernels.untiled import array_kernel


@kernel("ForeachMinimumScalar")
def foreach_minimum_scalar(launch: Launch) -> None:
    *sources, scalar = (array.reshape(-1) for array in launch.inputs)
    outputs = [array.reshape(-1) for array in launch.outputs]
    limit = widen(scalar)
    starts = [0, *itertools.accumulate(source.size for source in sources)]
    for (tile,) in launch.tiles():
        for index in range(
            bisect.bisect_right(starts, tile.start) - 1, bisect.bisect_left(starts, tile.stop)
        ):
            part = slice(
                max(tile.start - starts[index], 0), min(tile.stop - starts[index], sources[index].size)
            )
            outputs[index][part] = np.minimum(widen(sources[index][part]), limit)


@array_kernel("ForeachAddListV2")
def foreach_add_list(firsts: list[Array], seconds: list[Array], alpha: Number) -> list[Array]:
    return [first + second * np.array(alpha).astype(second.dtype) for first, second in zip(firsts, seconds)]
