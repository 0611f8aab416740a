"""Cast, and the copies around other kernels."""

import numpy as np

from opsim.dtypes import BY_NUMPY, HALVES, convert
from opsim.kernels.elementwise import operand_tiles
from opsim.kernels.launch import Launch, kernel, widen


@kernel("Cast", is_helper=True, is_elementwise=True)
def cast(launch: Launch) -> None:
    dtype = BY_NUMPY[launch.outputs[0].dtype]
    for output, (source,) in operand_tiles(launch):
        values = widen(source)
        if values.dtype.kind == "c" and dtype.kind in ("int", "float"):
            values = values.real
        if values.dtype.kind == "f" and dtype.kind == "int":
            values = np.where(values == values, values, 0)
        if dtype in HALVES:
            values = values.astype(np.float32, copy=False)  # CANN rounds a wider source twice
        output[...] = convert(values, dtype)


@kernel("Contiguous", "ViewCopy", "BroadcastTo", is_helper=True, is_elementwise=True)
@kernel("Fill", is_elementwise=True)
def copy(launch: Launch) -> None:
    for output, (source,) in operand_tiles(launch):
        output[...] = source
