"""Running sums over an iteration space of (outer, scanned, inner)."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.launch import Launch, kernel, widen, working_dtype
from opsim.shapes import ceil_div

_BLOCK = 32


@kernel("Cumsum", "CumsumCube")
def cumsum(launch: Launch) -> None:
    extent = launch.boxes.extent
    direction = np.s_[:, ::-1] if launch.attributes["reverse"] else np.s_[:, :]
    source, output = (array.reshape(extent)[direction] for array in (launch.inputs[0], launch.outputs[0]))
    carries = launch.scratch((extent[0], 1, extent[2]), working_dtype(source))
    carries[...] = 0
    for tile in launch.tiles():
        carry = carries[tile[0], :, tile[2]]
        sums = _scan_in_blocks(widen(source[tile]).astype(carry.dtype, copy=False))
        sums += carry
        output[tile] = (
            np.concatenate([carry, sums[:, :-1]], axis=1) if launch.attributes["exclusive"] else sums
        )
        carry[...] = sums[:, -1:]


def _scan_in_blocks(terms: Array) -> Array:
    """Scan short blocks along axis 1, then their totals, so that errors grow as in a tiled kernel."""
    outer, length, inner = terms.shape
    if length <= _BLOCK:
        return np.cumsum(terms, axis=1, dtype=terms.dtype)
    padded = np.zeros((outer, ceil_div(length, _BLOCK) * _BLOCK, inner), terms.dtype)
    padded[:, :length] = terms
    blocks = np.cumsum(padded.reshape(outer, -1, _BLOCK, inner), axis=2, dtype=terms.dtype)
    blocks[:, 1:] += _scan_in_blocks(blocks[:, :-1, -1])[:, :, None]
    return blocks.reshape(outer, -1, inner)[:, :length]
