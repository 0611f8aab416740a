"""Tiling of reductions, scans and matrix products, whose tiles add to one another."""

import math

from opsim.host.tiling.split import TilingContext, count_blocks, fit, share, working_width
from opsim.kernels.launch import Tiling
from opsim.shapes import Shape, broadcast, ceil_div

_BUFFERS = 4  # a double-buffered input and output
_LANE_GRAIN = 64
_ROW_GRAIN = 512
_CUBE_GRAIN = 16
_CUBE_TILE = (128, 256, 512)


def tile_reduction(context: TilingContext) -> Tiling:
    """Rows go to different cores. Only when cores are left over is a row split too."""
    rows = context.outputs[0].size
    extent = (rows, context.inputs[0].size // rows)
    tiling = _tile(context, extent, grains=(1, _ROW_GRAIN))
    parts = ceil_div(extent[1], tiling.block[1])
    tiling.workspace = parts * rows * working_width(context.inputs[0])
    if parts > 1:
        tiling.key = 1
    return tiling


def tile_scan(context: TilingContext) -> Tiling:
    """The scanned axis stays on one core, which carries its sum from tile to tile."""
    source, axis = context.inputs[0], context.attributes["axis"]
    shape = source.shape or (1,)
    extent = (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
    tiling = _tile(context, extent, grains=(1, extent[1], _LANE_GRAIN))
    tiling.workspace = extent[0] * extent[2] * working_width(source)
    if tiling.tile[1] < extent[1]:
        tiling.key = 1
    return tiling


def tile_matmul(context: TilingContext) -> Tiling:
    """The output is shared among the cube cores; each walks the whole depth."""
    extent = (*context.outputs[0].shape, context.inputs[0].shape[1])
    grains = (_CUBE_TILE[0], _CUBE_GRAIN * 4, extent[2])
    block = share(extent, context.cores, grains)
    tile = tuple(map(min, block, _CUBE_TILE))
    return Tiling(extent, block, tile, count_blocks(extent, block), ub_bytes=tile[0] * tile[1] * 4)


def tile_batches(context: TilingContext) -> Tiling:
    """Each matrix of a batch stays on one cube core."""
    left, right = (tensor.shape[:-2] for tensor in context.inputs)
    extent = (math.prod(broadcast(left, right) or ()),)
    block = share(extent, context.cores, (1,))
    return Tiling(
        extent, block, block, count_blocks(extent, block), ub_bytes=_CUBE_TILE[0] * _CUBE_TILE[1] * 4
    )


def tile_lanes(context: TilingContext) -> Tiling:
    """An iteration space of (outer, along, inner), where a tile holds the neighbouring `axes` whole."""
    shape, axes = context.inputs[0].shape, context.attributes["axes"] or [0]
    outer, along, inner = (
        math.prod(part) for part in (shape[: axes[0]], shape[axes[0] : axes[-1] + 1], shape[axes[-1] + 1 :])
    )
    tiling = _tile(context, (outer, along, inner), grains=(1, along, _LANE_GRAIN))
    rows, lanes = fit(tiling.block[::2], ceil_div(math.prod(tiling.tile), along))
    tiling.tile = (rows, along, lanes)
    return tiling


def tile_slices(context: TilingContext) -> Tiling:
    """For copies: the output's `leading` axes are shared out, and what lies under them stays whole."""
    output = context.outputs[0]
    extent = (math.prod(output.shape[: context.attributes["leading"]]),)
    block = share(extent, context.cores_for(output.size * output.dtype.size), (1,))
    return Tiling(extent, block, block, count_blocks(extent, block), context.ub_bytes)


def _tile(context: TilingContext, extent: Shape, grains: Shape) -> Tiling:
    source = context.inputs[0]
    width = working_width(source)
    block = share(extent, context.cores_for(source.size * source.dtype.size), grains)
    tile = fit(block, context.capacity(_BUFFERS, source.dtype.size, width))
    return Tiling(extent, block, tile, count_blocks(extent, block), math.prod(tile) * _BUFFERS * width)
