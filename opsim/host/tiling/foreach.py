"""Tiling of tensor lists: the tensors are laid end to end, and shared out like one."""

from opsim.host.tiling.split import TilingContext, count_blocks, fit, share, working_width
from opsim.kernels.launch import Tiling

_BUFFERS = 4
_BLOCK_BYTES = 32


def tile_foreach(context: TilingContext) -> Tiling:
    first = context.outputs[0]
    total = sum(tensor.size for tensor in context.outputs)
    if total == 0:
        return Tiling((0,), (1,), (1,), block_count=0, ub_bytes=0)
    size, width = first.dtype.size, working_width(first)
    block = share((total,), context.cores_for(total * size), (_BLOCK_BYTES // size,))
    tile = fit(block, context.capacity(_BUFFERS, size, width))
    return Tiling((total,), block, tile, count_blocks((total,), block), tile[0] * _BUFFERS * width)
