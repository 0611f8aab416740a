"""The family of matrix products: what cubeMathType means on each SoC."""

from opsim.cube_math import CubeMath
from opsim.dtypes import BFLOAT16, CORE_FLOATS, FLOAT16, FLOAT32, DType
from opsim.host.api.checks import check_dtype
from opsim.host.routing.movement import load
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_batches, tile_matmul
from opsim.kernels.launch import Engine
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.runtime.errors import InvalidParam
from opsim.shapes import Shape
from opsim.socs import NEWER_ARCHS, Arch

MATMUL = Route("MatMulV3", tiler=tile_matmul, core=Engine.CUBE)
BATCH_MATMUL = Route("BatchMatMulV3", tiler=tile_batches, core=Engine.CUBE)
_HALF_ONLY_CUBES = (Arch.DAV_1001, Arch.DAV_2002, Arch.DAV_3002)


def check_cube_math(plan: Plan, left: Tensor, right: Tensor, math_type: int) -> DType:
    """Check cubeMathType, and return the dtype in which the factors enter the cube."""
    check_dtype(left, CORE_FLOATS)
    check_dtype(right, CORE_FLOATS)
    if math_type not in tuple(CubeMath):
        raise InvalidParam(f"cubeMathType must be in [0, {max(CubeMath)}], not {math_type}.")
    if math_type == CubeMath.USE_FP32_ADD and plan.soc.arch not in NEWER_ARCHS:
        raise InvalidParam(f"{plan.soc} does not have cubeMathType {math_type} (USE_FP32_ADD).")
    dtype = left.dtype if left.dtype is right.dtype else FLOAT32
    if math_type == CubeMath.USE_HF32 and dtype is not FLOAT32:
        raise InvalidParam(f"cubeMathType {math_type} (USE_HF32) is for float32, not {dtype}.")
    if math_type == CubeMath.USE_FP16:
        if dtype is BFLOAT16:
            raise InvalidParam(f"cubeMathType {math_type} (USE_FP16) is not for bfloat16.")
        return FLOAT16
    if dtype is FLOAT32 and plan.soc.arch in _HALF_ONLY_CUBES:
        if math_type != CubeMath.ALLOW_FP32_DOWN_PRECISION:
            raise InvalidParam(f"The cube of {plan.soc} has no float32; use cubeMathType 1 or 2.")
        return FLOAT16
    return dtype


def multiply(
    plan: Plan, left: Tensor, right: Tensor, dtype: DType, math_type: int, result: DType, shape: Shape
) -> Tensor:
    hf32_bits = 0
    if dtype is FLOAT32 and math_type in (CubeMath.ALLOW_FP32_DOWN_PRECISION, CubeMath.USE_HF32):
        hf32_bits = plan.soc.hf32_bits
    factors = load(plan, left, dtype), load(plan, right, dtype)
    is_plain = len(left.shape) == len(right.shape) == 2 and shape == (left.shape[0], right.shape[1])
    route = MATMUL if is_plain else BATCH_MATMUL
    return route(plan, *factors, shape=shape, dtype=result, hf32_bits=hf32_bits)
