"""out = beta * self + alpha * (mat1 @ mat2)."""

from opsim.cube_math import CubeMath
from opsim.dtypes import CORE_FLOATS, FLOAT32, NUMERIC, DType, number_array
from opsim.host.api import cube
from opsim.host.api.checks import check_dtype, check_shape
from opsim.host.routing.arithmetic import ADD, AXPY, MULS
from opsim.host.routing.movement import load, store
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import matmul
from opsim.runtime.errors import InvalidParam
from opsim.shapes import broadcast


@implements(matmul.ADDMM)
def addmm(
    plan: Plan,
    self: Tensor,
    mat1: Tensor,
    mat2: Tensor,
    beta: Scalar,
    alpha: Scalar,
    out: Tensor,
    math_type: int,
) -> None:
    check_dtype(self, CORE_FLOATS)
    check_dtype(out, CORE_FLOATS)
    cube_dtype = cube.check_cube_math(plan, mat1, mat2, math_type)
    _check_shapes(self, mat1, mat2, out)
    bias_factor, product_factor = _check_factor(beta, "beta"), _check_factor(alpha, "alpha")
    if out.size == 0:
        return
    # float32 between the kernels, where the caller asked for it by out's dtype or by cubeMathType.
    is_wide = out.dtype is FLOAT32 or math_type == CubeMath.USE_FP32_ADD
    has_product = product_factor != 0 and mat1.size > 0
    bias = None
    # A beta of 0 drops self only beside a product. Alone, self is multiplied by it, and NaN stays NaN.
    if bias_factor != 0 or not has_product:
        bias = _scale(plan, load(plan, self, FLOAT32 if is_wide else None), bias_factor)
        if not has_product:
            store(plan, bias, out)
            return
    product = cube.multiply(
        plan, mat1, mat2, cube_dtype, math_type, FLOAT32 if is_wide else cube_dtype, out.shape
    )
    if bias is None:
        store(plan, _scale(plan, product, product_factor), out)
    else:
        store(plan, _add(plan, bias, product, product_factor), out)


def _check_shapes(self: Tensor, mat1: Tensor, mat2: Tensor, out: Tensor) -> None:
    for matrix in (mat1, mat2):
        if len(matrix.shape) != 2:
            raise InvalidParam(f"{matrix.name} must have 2 dimensions, not {len(matrix.shape)}.")
    if mat1.shape[1] != mat2.shape[0]:
        raise InvalidParam(f"mat1 {list(mat1.shape)} and mat2 {list(mat2.shape)} cannot be multiplied.")
    shape = (mat1.shape[0], mat2.shape[1])
    if not self.shape or broadcast(self.shape, shape) != shape:
        raise InvalidParam(
            f"{self.name} {list(self.shape)} must have 1 or 2 dimensions that broadcast to {list(shape)}."
        )
    check_shape(out, shape)


def _check_factor(scalar: Scalar, name: str) -> float:
    check_dtype(scalar, [dtype for dtype in NUMERIC if dtype.kind != "complex"], name)
    return float(number_array(scalar.value, FLOAT32))


def _scale(plan: Plan, tensor: Tensor, factor: float) -> Tensor:
    if factor == 1:
        return tensor
    return MULS(plan, tensor, factor=number_array(factor, FLOAT32))


def _add(plan: Plan, bias: Tensor, product: Tensor, factor: float) -> Tensor:
    dtype: DType = bias.dtype if bias.dtype is product.dtype else FLOAT32
    terms = load(plan, bias, dtype), load(plan, product, dtype)
    if factor == 1:
        return ADD(plan, *terms, shape=product.shape)
    return AXPY(plan, *terms, shape=product.shape, alpha=number_array(factor, FLOAT32))
