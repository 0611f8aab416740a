"""What the matrix products' Ops share: how factors may be rounded, exact data, and cutting into slabs."""

import functools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from opsim.contracts.call import Call
from opsim.cube_math import CubeMath
from opsim.dtypes import BFLOAT16, FLOAT16, FLOAT32, DType
from opsim.operators.matmul import are_one_16_bit_dtype, has_float32_cube
from opsim.socs import Arch, Soc
from opsim_cases.model import TensorSpec
from opsim_cases.precisions import casts_to
from opsim_cases.splits import Piece
from opsim_cases.values import Fills, moderate_fills, placed_fills
from opsim_oracles.precision import HF32_10_BITS, HF32_11_BITS, Precision
from opsim_oracles.reference import Step

_SLAB_ELEMENTS = 1 << 20
SIGNS: dict[str, Any] = {"range": (-1, 1), "step": 1}
# Too many bits for float16 or HF32, few enough for 4,096 terms to add up exactly in float32.
EXACT_FACTORS: dict[DType, dict[str, Any]] = {
    FLOAT32: {"range": (-4095 / 2048, 4095 / 2048), "step": 2.0**-11},
    FLOAT16: {"range": (-2047 / 256, 2047 / 256), "step": 2.0**-8},
    BFLOAT16: {"range": (-255 / 256, 255 / 256), "step": 2.0**-8},
}


@functools.cache
def factor_fills(dtype: DType) -> Fills:
    return moderate_fills(dtype) | {"infinite": {"extras": (math.inf,)}} | placed_fills(dtype, "inf")


def stores_float16(soc: Soc, left: TensorSpec, right: TensorSpec, math_type: int) -> bool:
    """Say whether the product is stored in float16, like its lowered factors, even for a float32 output."""
    return (
        math_type == CubeMath.USE_FP16
        and has_float32_cube(soc)
        and not are_one_16_bit_dtype(left.dtype, right.dtype)
    )


def factor_roundings(call: Call, dtype: DType, math_type: int, first: int) -> dict[Step, Precision | DType]:
    """Say how the two factors, at positions `first` and the next, may be rounded on entering the cube."""
    factors = call.inputs[first : first + 2]
    if dtype is not FLOAT32 or math_type not in (CubeMath.ALLOW_FP32_DOWN_PRECISION, CubeMath.USE_HF32):
        return casts_to(dtype, *factors, first=first)
    # The vendor gives 11 stored bits for DAV_2201; for the others, the fewest that it states anywhere.
    hf32 = HF32_11_BITS if call.soc.arch is Arch.DAV_2201 else HF32_10_BITS
    return {position: hf32 for position, factor in enumerate(factors, first) if factor.dtype is FLOAT32}


def product_pieces(call: Call, operands: Sequence[Any], right: int) -> Iterator[Piece]:
    """Cut the product into slabs along its longest axis. Operands up to `right` are tensors."""
    shape = call.out.shape
    if call.out.size <= _SLAB_ELEMENTS or min(operands[right - 1].ndim, operands[right].ndim) < 2:
        yield Piece(0, (), operands)
        return
    axis = max(range(-len(shape), 0), key=shape.__getitem__)
    step, has_depth_there = (
        max(shape[axis] * _SLAB_ELEMENTS // call.out.size, 1),
        {-1: right - 1, -2: right}.get(axis),
    )
    for start in range(0, shape[axis], step):
        cut = (slice(start, start + step), *[slice(0, None)] * (-axis - 1))
        slabs = [
            each if at == has_depth_there or each.ndim < -axis or each.shape[axis] == 1 else each[(..., *cut)]
            for at, each in enumerate(operands[: right + 1])
        ]
        yield Piece(0, (*[slice(0, None)] * (len(shape) + axis), *cut), [*slabs, *operands[right + 1 :]])
