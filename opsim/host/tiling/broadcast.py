"""Tiling of elementwise kernels whose inputs are broadcast to the output, or are strided."""

import math
from dataclasses import dataclass

from opsim.host.tiling.split import VECTOR_BYTES, TilingContext, fit, share, working_width
from opsim.kernels.tiling import Boxes, Tiling
from opsim.nn.objects import Tensor
from opsim.shapes import Shape, pad_to_rank


@dataclass(frozen=True)
class BroadcastTiler:
    workspace: int = 0

    def __call__(self, context: TilingContext) -> Tiling:
        output = context.outputs[0]
        tensors = (output, *context.inputs)
        extent, *operand_extents = _iteration_space(tensors)
        narrowest = min([tensor.dtype.size for tensor in tensors])
        widest = max(map(working_width, tensors))
        buffers = 2 * len(tensors)
        cores = context.cores_for(output.size * narrowest)
        if cores == 1:
            block = extent
        else:
            block = share(extent, cores, pad_to_rank((VECTOR_BYTES // narrowest,), len(extent)))
        tile = fit(block, context.capacity(buffers, narrowest, widest))
        ub_bytes = math.prod(tile) * buffers * widest
        boxes = Boxes(extent, block, tile, ub_bytes, operand_extents=tuple(operand_extents))
        return boxes.tiling(key=len(extent), workspace=self.workspace)


def _iteration_space(tensors: tuple[Tensor, ...]) -> list[Shape]:
    """Return the output's shape and then each input's, in as few axes as they allow."""
    output = tensors[0]
    is_dense = all(tensor.is_contiguous for tensor in tensors)
    is_flat = all(tensor.size in (1, output.size) for tensor in tensors)
    if is_dense and is_flat:
        return [(tensor.size,) for tensor in tensors]
    shapes = [pad_to_rank(tensor.shape, len(output.shape)) for tensor in tensors]
    if not is_dense:
        return shapes
    return _merge_axes(shapes)


def _merge_axes(shapes: list[Shape]) -> list[Shape]:
    """Join neighbouring axes along which the same inputs are broadcast."""
    axes: list[tuple[int, ...]] = []
    for lengths in zip(*shapes):
        if lengths[0] == 1:
            continue
        if axes and [length == 1 for length in axes[-1]] == [length == 1 for length in lengths]:
            axes[-1] = tuple(outer * inner for outer, inner in zip(axes[-1], lengths))
        else:
            axes.append(lengths)
    return list(zip(*axes))
