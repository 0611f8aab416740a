"""Matrix products, and the precision that each cubeMathType promises on each SoC."""

import math
from collections.abc import Collection

from opsim.answers import BY_FINAL_COPY, NOT_OFFERED, OVERLOOKED, REFUSED, UNCHECKED, Answer
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, SCALAR, declare
from opsim.contracts.forms import in_place
from opsim.contracts.operands import ScalarSpec, TensorType
from opsim.contracts.rules import Out, broadcast_shape
from opsim.contracts.violations import Violation, require
from opsim.cube_math import CubeMath
from opsim.dtypes import BFLOAT16, CORE_FLOATS, FLOAT16, FLOAT32, HALVES, NUMERIC, DType
from opsim.shapes import Shape, broadcast
from opsim.signatures import Signature
from opsim.socs import Arch, Soc

_REALS = [dtype for dtype in NUMERIC if dtype.kind != "complex"]


def has_float32_cube(soc: Soc) -> bool:
    return soc.arch in (Arch.DAV_2201, Arch.DAV_3510)


def are_one_16_bit_dtype(left: DType, right: DType) -> bool:
    return left is right and left in HALVES


def math_in_force(left: DType, right: DType, math_type: int) -> int:
    """Return the cubeMathType of a plain product, which never lowers factors of 16 bits."""
    if math_type in (CubeMath.USE_FP16, CubeMath.USE_HF32) and are_one_16_bit_dtype(left, right):
        return CubeMath.KEEP_DTYPE.value
    return int(math_type)


def cube_dtype(soc: Soc, left: DType, right: DType, math_type: int) -> DType:
    """Return the dtype in which the factors are multiplied."""
    if math_type == CubeMath.USE_FP16 or not has_float32_cube(soc):
        return FLOAT16
    return left if left is right else FLOAT32


def product_shape(left: TensorType, right: TensorType) -> Shape:
    """A vector stands for a row on the left and a column on the right, and leaves no axis behind."""
    columns = right.shape[-1:] if len(right.shape) > 1 else ()
    if left.shape[-1] != right.shape[-1 - len(columns)]:
        message = f"{list(left.shape)} must have as many columns as mat2 {list(right.shape)} has rows"
        raise Violation("depth", message)
    batch = broadcast_shape(left.but(shape=left.shape[:-2]), right.but(shape=right.shape[:-2]))
    return (*batch, *left.shape[-2:-1], *columns)


def _check_math_type(soc: Soc, left: TensorType, right: TensorType, math_type: int) -> None:
    if math_type < 0:
        raise Violation("negative-cube-math", "cubeMathType must not be negative", OVERLOOKED)
    if math_type > max(CubeMath):
        raise Violation("cube-math-range", f"cubeMathType must be at most {max(CubeMath)}")
    given = left.dtype if left.dtype is right.dtype else FLOAT32
    has_float32 = has_float32_cube(soc)
    is_offered, answer = {
        CubeMath.KEEP_DTYPE: (has_float32 or given is not FLOAT32, NOT_OFFERED),
        CubeMath.ALLOW_FP32_DOWN_PRECISION: (True, NOT_OFFERED),
        CubeMath.USE_FP16: (given is not BFLOAT16, OVERLOOKED),
        CubeMath.USE_HF32: (has_float32 and given is FLOAT32, OVERLOOKED),
        CubeMath.USE_FP32_ADD: (has_float32, NOT_OFFERED),
    }[CubeMath(math_type)]
    require(is_offered, "cube-math", f"{soc} does not offer cubeMathType {math_type} for {given}", answer)


def _require_ranks(call: Call, ranks: Collection[int], *factors: TensorType) -> None:
    for factor in factors:
        if len(factor.shape) not in ranks:
            message = (
                f"{call.signature.name} takes no {call.name_of(factor)} of {len(factor.shape)} dimensions"
            )
            raise Violation("factor-rank", message)


def _declare_product(
    name: str, ranks: Collection[int], header: str = "", checks_formats: bool = True
) -> Signature:
    def rule(call: Call, left: TensorType, right: TensorType, math_type: int) -> Out:
        _require_ranks(call, ranks, left, right)
        shape = product_shape(left, right)
        _check_math_type(call.soc, left, right, math_in_force(left.dtype, right.dtype, math_type))
        dtype = left.dtype if left.dtype is right.dtype else FLOAT32
        if len(ranks) == 1:
            return Out(dtype, shape, has_any_dtype=True)
        # Matmul reshapes its product, so any shape of as many elements will do.
        return Out(
            dtype,
            shape,
            has_any_dtype=True,
            also_fits=lambda out: out.size == math.prod(shape),
            wrong_shape=BY_FINAL_COPY,
        )

    return declare(
        name,
        f"{IN} self, {IN} mat2, {OUT} out, int8_t cubeMathType",
        dtypes={"self mat2 out": CORE_FLOATS},
        rule=rule,
        cann={
            "private-format": NOT_OFFERED if checks_formats else OVERLOOKED,
            # On the older chips CANN does not check cubeMathType, and reads past the end of a table.
            "cube-math-range": lambda call: REFUSED if has_float32_cube(call.soc) else UNCHECKED,
        },
        suite="matmul",
        header=header,
    )


def _addmm(
    call: Call,
    bias: TensorType,
    left: TensorType,
    right: TensorType,
    beta: ScalarSpec,
    alpha: ScalarSpec,
    math_type: int,
) -> Out:
    _require_ranks(call, [2], left, right)
    shape = product_shape(left, right)
    _check_math_type(call.soc, left, right, math_type)
    if not bias.shape or not (spread := broadcast(bias.shape, shape)):
        raise Violation("broadcast", "self must have 1 or 2 dimensions, and broadcast")
    if spread != shape:
        raise Violation("bias-size", "self must not be larger than the product")
    return Out(bias.dtype, shape, has_any_dtype=True)


def _shapes_of_addmm(call: Call) -> Answer:
    """CANN overlooks the shapes of an empty call, and the rank of a single element."""
    bias, shape = call.inputs[0], product_shape(*call.inputs[1:3])
    is_single = shape == call.out.shape[:2] == (1, 1) and call.out.size == bias.size == 1
    return OVERLOOKED if 0 in shape or not bias.size or is_single else REFUSED


MATMUL = _declare_product("aclnnMatmul", range(1, 7))
MM = _declare_product("aclnnMm", [2], checks_formats=False)
BATCH_MATMUL = _declare_product("aclnnBatchMatMul", [3], header="batch_matmul")
ADDMM = declare(
    "aclnnAddmm",
    f"{IN} self, {IN} mat1, {IN} mat2, {SCALAR} beta, {SCALAR} alpha, {OUT} out, int8_t cubeMathType",
    dtypes={"self mat1 mat2 out": CORE_FLOATS, "beta alpha": _REALS},
    rule=_addmm,
    cann={"bias-size": _shapes_of_addmm, "output-shape": _shapes_of_addmm},
    forms=[in_place(is_const=True)],
)
