"""Tiling of tensor lists: the tensors are laid end to end, and shared out like one."""

from opsim.host.tiling.split import TilingContext, fit, share, working_width
from opsim.kernels.tiling import Boxes, Tiling

_BUFFERS = 4
_BLOCK_BYTES = 32


def tile_foreach(context: TilingContext) -> Tiling:
    first = context.outputs[0]
    total = sum(tensor.size for tensor in context.outputs)
    if total == 0:
        return Boxes(extent=(0,), block=(1,), tile=(1,), ub_bytes=0).tiling()
    size, width = first.dtype.size, working_width(first)
    block = share((total,), context.cores_for(total * size), (_BLOCK_BYTES // size,))
    tile = fit(block, context.capacity(_BUFFERS, size, width))
    return Boxes((total,), block, tile, ub_bytes=tile[0] * _BUFFERS * width).tiling()
