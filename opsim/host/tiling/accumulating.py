"""Tiling of reductions, scans and matrix products, whose tiles add to one another."""

import math

from opsim.host.tiling.split import TilingContext, fit, share, working_width
from opsim.kernels.tiling import Boxes, Tiling
from opsim.shapes import Shape, broadcast, ceil_div

_BUFFERS = 4  # a double-buffered input and output
_INNER_GRAIN = 64
_ROW_GRAIN = 512
_CUBE_GRAIN = 16
_CUBE_TILE = (128, 256, 512)


def tile_reduction(context: TilingContext) -> Tiling:
    """Rows go to different cores. Only when cores are left over is a row split too."""
    rows = context.outputs[0].size
    extent = (rows, context.inputs[0].size // rows)
    boxes = _cut(context, extent, grains=(1, _ROW_GRAIN))
    parts = ceil_div(extent[1], boxes.block[1])
    workspace = parts * rows * working_width(context.inputs[0])
    if parts > 1:
        return boxes.tiling(key=1, workspace=workspace)
    return boxes.tiling(workspace=workspace)


def tile_scan(context: TilingContext) -> Tiling:
    """The scanned axis stays on one core, which carries its sum from tile to tile."""
    source, axis = context.inputs[0], context.attributes["axis"]
    shape = source.shape or (1,)
    extent = (math.prod(shape[:axis]), shape[axis], math.prod(shape[axis + 1 :]))
    boxes = _cut(context, extent, grains=(1, extent[1], _INNER_GRAIN))
    workspace = extent[0] * extent[2] * working_width(source)
    if boxes.tile[1] < extent[1]:
        return boxes.tiling(key=1, workspace=workspace)
    return boxes.tiling(workspace=workspace)


def tile_matmul(context: TilingContext) -> Tiling:
    """The output is shared among the cube cores; each walks the whole depth."""
    extent = (*context.outputs[0].shape, context.inputs[0].shape[1])
    grains = (_CUBE_TILE[0], _CUBE_GRAIN * 4, extent[2])
    block = share(extent, context.cores, grains)
    tile = tuple(map(min, block, _CUBE_TILE))
    return Boxes(extent, block, tile, ub_bytes=tile[0] * tile[1] * 4).tiling()


def tile_batches(context: TilingContext) -> Tiling:
    """Each matrix of a batch stays on one cube core."""
    left, right = (tensor.shape[:-2] for tensor in context.inputs)
    extent = (math.prod(broadcast(left, right) or ()),)
    block = share(extent, context.cores, (1,))
    return Boxes(extent, block, block, ub_bytes=_CUBE_TILE[0] * _CUBE_TILE[1] * 4).tiling()


def tile_along_axis(context: TilingContext) -> Tiling:
    """Cut a space of (outer, axis_length, inner), so that a tile holds the neighbouring `axes` whole."""
    shape, axes = context.inputs[0].shape, context.attributes["axes"] or [0]
    outer, axis_length, inner = (
        math.prod(part) for part in (shape[: axes[0]], shape[axes[0] : axes[-1] + 1], shape[axes[-1] + 1 :])
    )
    boxes = _cut(context, (outer, axis_length, inner), grains=(1, axis_length, _INNER_GRAIN))
    outer_tile, inner_tile = fit(boxes.block[::2], ceil_div(math.prod(boxes.tile), axis_length))
    boxes.tile = (outer_tile, axis_length, inner_tile)
    return boxes.tiling()


def tile_slices(context: TilingContext) -> Tiling:
    """Share out a copy's `leading` axes, and keep whole what lies under them."""
    output = context.outputs[0]
    extent = (math.prod(output.shape[: context.attributes["leading"]]),)
    block = share(extent, context.cores_for(output.size * output.dtype.size), (1,))
    return Boxes(extent, block, block, context.ub_bytes).tiling()


def _cut(context: TilingContext, extent: Shape, grains: Shape) -> Boxes:
    source = context.inputs[0]
    width = working_width(source)
    block = share(extent, context.cores_for(source.size * source.dtype.size), grains)
    tile = fit(block, context.capacity(_BUFFERS, source.dtype.size, width))
    return Boxes(extent, block, tile, ub_bytes=math.prod(tile) * _BUFFERS * width)
