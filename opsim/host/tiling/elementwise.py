"""Tiling of kernels whose tensors all have one shape and dtype."""

from dataclasses import dataclass

from opsim.dtypes import CORE_FLOATS, DType
from opsim.host.tiling.split import SYSTEM_WORKSPACE, TilingContext, working_width
from opsim.kernels.tiling import Boxes, Tiling
from opsim.shapes import ceil_div, round_up

_BLOCK_GRAIN = 512


@dataclass(frozen=True)
class ElementwiseTiler:
    dtypes: tuple[DType, ...]  # a dtype's place here is its part of the tiling key
    temporaries: int = 0
    reserved_ub: int = 0

    def __call__(self, context: TilingContext) -> Tiling:
        self._check(context)
        output = context.outputs[0]
        size, narrowest, widest = output.size, output.dtype.size, working_width(output)
        block = round_up(ceil_div(size, context.cores_for(size * narrowest)), _BLOCK_GRAIN)
        # Inputs and the output are double-buffered.
        buffers = 2 * (len(context.inputs) + 1) + self.temporaries
        tile = min(context.capacity(buffers, narrowest, widest, self.reserved_ub), block, size)
        boxes = Boxes(
            extent=(size,),
            block=(block,),
            tile=(tile,),
            ub_bytes=tile * buffers * widest + self.reserved_ub,
            operand_extents=((size,),) * len(context.inputs),
        )
        return boxes.tiling(key=101 + self.dtypes.index(output.dtype), workspace=SYSTEM_WORKSPACE)

    def _check(self, context: TilingContext) -> None:
        output = context.outputs[0]
        for tensor in context.inputs:
            if tensor.dtype not in self.dtypes:
                raise context.failure(f"{tensor.dtype} is not one of {', '.join(map(str, self.dtypes))}")
            if tensor.dtype is not output.dtype:
                raise context.failure(f"input dtype {tensor.dtype} differs from it")
            if (tensor.shape or (1,)) != (output.shape or (1,)):
                raise context.failure(
                    f"input shape {list(tensor.shape)} is not the output's {list(output.shape)}"
                )
        if output.size == 0:
            raise context.failure("an empty tensor cannot be tiled")


FLOAT_FUNCTION_TILER = ElementwiseTiler(CORE_FLOATS, temporaries=2)
