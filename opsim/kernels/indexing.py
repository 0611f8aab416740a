"""Kernels that move whole slices, or find where elements are."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.launch import KernelException, Launch, kernel
from opsim.kernels.untiled import array_kernel


@kernel("ConcatD")
def concat(launch: Launch) -> None:
    output, *sources = (
        array.reshape(*launch.boxes.extent, -1) for array in (*launch.outputs, *launch.inputs)
    )
    for (rows,) in launch.tiles():
        output[rows] = np.concatenate([source[rows] for source in sources], axis=1)


@kernel("GatherV2")
def gather(launch: Launch) -> None:
    """An index past the end gives some row, since the documents promise nothing for it."""
    weight, indices = launch.inputs[0], launch.inputs[1].reshape(-1)
    if indices.min() < 0:
        raise KernelException(f"The index {indices.min()} is negative.")
    output = launch.outputs[0].reshape(len(indices), -1)
    for (rows,) in launch.tiles():
        output[rows] = weight.take(indices[rows], axis=0, mode="clip")


@array_kernel("Nonzero")
def nonzero(source: Array) -> Array:
    return np.stack(np.unravel_index(np.flatnonzero(source), source.shape), axis=-1)
