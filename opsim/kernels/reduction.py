"""Reductions over an iteration space of (kept, reduced)."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.along_axis import axis_kernel
from opsim.kernels.launch import Launch, kernel, widen, working_dtype
from opsim.shapes import ceil_div


def reduced_rows(launch: Launch) -> Array:
    """Return the input, with a row for each element of the output."""
    source, axes = launch.inputs[0], launch.attributes["axes"]
    kept = [axis for axis in range(source.ndim) if axis not in axes]
    return source.transpose([*kept, *axes]).reshape(launch.boxes.extent)


def _reduce(launch: Launch, combine: np.ufunc) -> Array:
    boxes, rows, dtype = launch.boxes, reduced_rows(launch), working_dtype(launch.inputs[0])
    # Cores that share a row each keep a partial result; combining those in a fixed order is deterministic.
    row_count, length = boxes.extent
    partials = launch.scratch((ceil_div(length, boxes.block[1]), row_count), dtype)
    for some_rows, columns in launch.tiles():
        core, offset = divmod(columns.start, boxes.block[1])
        part = combine.reduce(widen(rows[some_rows, columns]), axis=1, dtype=dtype)
        partials[core, some_rows] = combine(partials[core, some_rows], part) if offset else part
    return np.asarray(combine.reduce(partials, axis=0, dtype=dtype)).reshape(launch.outputs[0].shape)


@kernel("ReduceLogSum")
def reduce_log_sum(launch: Launch) -> None:
    launch.outputs[0][...] = np.log(_reduce(launch, np.add))


@kernel("ReduceSum")
def reduce_sum(launch: Launch) -> None:
    launch.outputs[0][...] = _reduce(launch, np.add)


@kernel("ReduceMean")
def reduce_mean(launch: Launch) -> None:
    sums, count = _reduce(launch, np.add), launch.boxes.extent[1]
    if sums.dtype.kind in "iu":
        wide = sums.astype(np.int64)
        launch.outputs[0][...] = (wide - np.fmod(wide, count)) // count
    else:
        launch.outputs[0][...] = sums / count


@kernel("ReduceMax")
def reduce_max(launch: Launch) -> None:
    launch.outputs[0][...] = _reduce(launch, np.maximum)


@axis_kernel("ArgMaxV2")
def arg_max(rows: Array) -> list[Array]:
    return [rows.argmax(axis=1, keepdims=True)]
