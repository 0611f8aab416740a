"""Running sums over an iteration space of (outer, scanned, inner)."""

import numpy as np

from opsim.kernels.launch import Launch, kernel, widen, working_dtype


@kernel("Cumsum", "CumsumCube")
def cumsum(launch: Launch) -> None:
    extent = launch.tiling.extent
    direction = np.s_[:, ::-1] if launch.attributes["reverse"] else np.s_[:, :]
    source, output = (array.reshape(extent)[direction] for array in (launch.inputs[0], launch.outputs[0]))
    carries = launch.scratch((extent[0], 1, extent[2]), working_dtype(source))
    carries[...] = 0
    for tile in launch.tiling.tiles():
        carry = carries[tile[0], :, tile[2]]
        sums = np.cumsum(widen(source[tile]), axis=1, dtype=carry.dtype)
        sums += carry
        output[tile] = (
            np.concatenate([carry, sums[:, :-1]], axis=1) if launch.attributes["exclusive"] else sums
        )
        carry[...] = sums[:, -1:]
