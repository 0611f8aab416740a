"""Matmul, Mm and BatchMatMul."""

import math

from opsim.cube_math import CubeMath
from opsim.dtypes import CORE_FLOATS, FLOAT32
from opsim.host.api import cube
from opsim.host.api.checks import check_dtype, check_shape
from opsim.host.api.late_checks import found_by_final_copy
from opsim.host.routing.movement import fill, store
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.runtime.errors import InvalidParam
from opsim.shapes import Shape, broadcast

_RANKS = {"aclnnMatmul": range(1, 7), "aclnnMm": [2], "aclnnBatchMatMul": [3]}


@implements(*_RANKS)
def matmul(plan: Plan, self: Tensor, mat2: Tensor, out: Tensor, math_type: int) -> None:
    api = plan.signature.name
    for factor in (self, mat2):
        if len(factor.shape) not in _RANKS[api]:
            raise InvalidParam(f"{api} takes no {factor.name} of {len(factor.shape)} dimensions.")
    shape = _product_shape(self, mat2)
    check_dtype(out, CORE_FLOATS)
    math_type = _effective_math_type(self, mat2, math_type)
    dtype = cube.check_cube_math(plan, self, mat2, math_type)
    if api != "aclnnMatmul":
        check_shape(out, shape)
    elif out.size != math.prod(shape):
        # Matmul reshapes its product, so any shape of as many elements will do.
        with found_by_final_copy():
            check_shape(out, shape)
    if out.size and self.size:
        result = FLOAT32 if out.dtype is FLOAT32 else dtype
        store(plan, cube.multiply(plan, self, mat2, dtype, math_type, result, out.shape), out)
    elif out.size:
        fill(plan, out, 0)


def _effective_math_type(self: Tensor, mat2: Tensor, math_type: int) -> int:
    """Ignore a request for less precision where both factors have one 16-bit dtype."""
    is_ignored = (
        math_type in (CubeMath.USE_FP16, CubeMath.USE_HF32) and self.dtype is mat2.dtype is not FLOAT32
    )
    return CubeMath.KEEP_DTYPE if is_ignored else math_type


def _product_shape(left: Tensor, right: Tensor) -> Shape:
    """A vector stands for a row on the left and a column on the right, and leaves no axis behind."""
    batch = broadcast(left.shape[:-2], right.shape[:-2])
    if batch is None or left.shape[-1] != right.shape[-2:][0]:
        raise InvalidParam(
            f"{left.name} {list(left.shape)} and {right.name} {list(right.shape)} cannot be multiplied."
        )
    return (*batch, *left.shape[-2:-1], *right.shape[1:][-1:])
