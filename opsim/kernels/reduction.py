"""Reductions over an iteration space of (kept, reduced)."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.launch import Launch, kernel, widen, working_dtype
from opsim.shapes import ceil_div


def reduced_rows(launch: Launch) -> Array:
    """The input, with a row for each element of the output."""
    source, axes = launch.inputs[0], launch.attributes["axes"]
    kept = [axis for axis in range(source.ndim) if axis not in axes]
    return source.transpose([*kept, *axes]).reshape(launch.tiling.extent)


@kernel("ReduceLogSum")
def reduce_log_sum(launch: Launch) -> None:
    source, tiling, rows = launch.inputs[0], launch.tiling, reduced_rows(launch)
    # Cores that share a row each keep a partial sum; adding those in a fixed order is deterministic.
    row_count, length = tiling.extent
    partial_sums = launch.scratch((ceil_div(length, tiling.block[1]), row_count), working_dtype(source))
    partial_sums[...] = 0
    for some_rows, columns in tiling.tiles():
        partial_sums[columns.start // tiling.block[1], some_rows] += widen(rows[some_rows, columns]).sum(
            axis=1
        )
    launch.outputs[0].reshape(row_count)[...] = np.log(partial_sums.sum(axis=0))
