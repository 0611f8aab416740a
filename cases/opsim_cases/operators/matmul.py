"""Matmul, Mm and BatchMatMul."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from opsim.cube_math import CubeMath
from opsim.dtypes import CORE_FLOATS, FLOAT32, DType
from opsim.shapes import Shape
from opsim.socs import Soc
from opsim_cases.contract import broadcast_shape, require, require_dtype, require_shape
from opsim_cases.families.accumulating import quantum
from opsim_cases.families.cube import (
    EXACT_FACTORS,
    SIGNS,
    are_one_16_bit_dtype,
    cube_dtype,
    factor_roundings,
    has_float32_cube,
    product_pieces,
    stores_float16,
)
from opsim_cases.families.examples import ByExample, Inputs, moderate_fills
from opsim_cases.generators import values
from opsim_cases.generators.builder import INNER_NULLPTR, Suite, tensor
from opsim_cases.model import Argument, Case, Expectation, Outputs, TensorSpec
from opsim_cases.record import Call, Numerics, Piece, register
from opsim_oracles.matmul import matmul
from opsim_oracles.reference import Arithmetic, Reference

_MATMUL, _MM, _BATCH = "aclnnMatmul", "aclnnMm", "aclnnBatchMatMul"
_RANKS = {_MATMUL: range(1, 7), _MM: [2], _BATCH: [3]}
_SHAPES: dict[str, list[tuple[Shape, Shape]]] = {
    _MM: [((17, 33), (33, 19)), ((16, 16), (16, 16))],
    _BATCH: [((3, 5, 33), (3, 33, 7)), ((1, 5, 9), (4, 9, 7)), ((4, 5, 9), (1, 9, 7))],
    _MATMUL: [
        *(
            ((2, 3, 5, 9), (3, 9, 7)),
            ((17, 33), (33, 19)),
            ((33,), (33,)),
            ((33,), (33, 19)),
            ((17, 33), (33,)),
        ),
        *(((9,), (4, 9, 7)), ((4, 5, 9), (9,)), ((4, 5, 9), (9, 7)), ((2, 1, 3, 1, 5, 9), (2, 1, 2, 9, 7))),
    ],
}


class Matmul(ByExample):
    suite = "matmul"
    apis = tuple(_RANKS)
    format_checking_apis = (_MATMUL, _BATCH)
    varied_examples = 1

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return CORE_FLOATS

    def infer_outputs(self, call: Call) -> Outputs:
        (left, right, _), api = call.inputs, call.signature.name
        require(
            len(left.shape) in _RANKS[api] and len(right.shape) in _RANKS[api],
            f"{api} takes no factor of that rank",
        )
        rows, depth = left.shape[-2:-1], left.shape[-1]
        columns = right.shape[-1:] if len(right.shape) > 1 else ()
        require(
            depth == right.shape[-1 - len(columns)],
            f"self {list(left.shape)} must have as many columns as mat2 {list(right.shape)} has rows",
        )
        batch = broadcast_shape(
            TensorSpec(left.dtype, left.shape[:-2]), TensorSpec(left.dtype, right.shape[:-2])
        )
        return (TensorSpec(left.dtype if left.dtype is right.dtype else FLOAT32, (*batch, *rows, *columns)),)

    def check(self, call: Call) -> None:
        (natural,) = self.infer_outputs(call)
        require_dtype(call, call.out, CORE_FLOATS)
        cube_dtype(call, call.inputs[0], call.inputs[1], _math_type(call))
        # Matmul reshapes its product, so any shape of as many elements will do.
        if call.signature.name != _MATMUL or call.out.size != natural.size:
            require_shape(call.out, natural.shape)

    def numerics(self, call: Call) -> Numerics:
        left, right, math_type = *call.inputs[:2], _math_type(call)
        cube = cube_dtype(call, left, right, math_type)
        kernel = (
            "fill" if not left.size else "plain" if len(left.shape) == len(right.shape) == 2 else "batched"
        )
        # Two vectors go to a kernel that answers in their own dtype.
        is_narrow = (
            stores_float16(call.soc, left, right, math_type) or len(left.shape) == len(right.shape) == 1
        )
        result = FLOAT32 if call.out.dtype is FLOAT32 and not is_narrow else cube
        narrow = factor_roundings(call, cube, math_type, first=0)
        return Numerics(f"{kernel},math={math_type}", FLOAT32, result, narrow, quantum(left, right))

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        if self._is_reshaped(call):
            return super().pieces(call, operands)
        return product_pieces(call, operands, right=1)

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        product = matmul(arithmetic, *operands[:2])
        return product.reshaped(call.out.shape) if self._is_reshaped(call) else product

    def _is_reshaped(self, call: Call) -> bool:
        return bool(call.out.shape != self.infer_outputs(call)[0].shape)

    def probe_inputs(self, call: Call, side: int) -> Iterator[tuple[Argument, ...]]:
        return ((left, right, call.inputs[2]) for left, right, _ in super().probe_inputs(call, side))

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        """Where the cube has no float32, only the second cubeMathType is valid for it."""
        return [
            (TensorSpec(dtype, left), TensorSpec(dtype, right), math_type)
            for math_type in (0, 1)
            for left, right in _SHAPES[api]
        ]

    def fills(self, dtype: DType) -> dict[str, dict[str, Any]]:
        return moderate_fills(dtype) | {"infinite": {"extras": (math.inf,)}}

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        api, (left, right) = control.api, _SHAPES[control.api][0]
        for math_type, (first, second, out) in itertools.product(
            CubeMath, itertools.product(CORE_FLOATS, repeat=3)
        ):
            suite.valid(
                api, "dtypes", TensorSpec(first, left), TensorSpec(second, right), int(math_type), out=out
            )
        for dtype, depth in itertools.product(suite.dtypes(api), (*values.around(16, 512), 4096)):
            factors = (
                TensorSpec(dtype, (*left[:-2], 16, depth), **EXACT_FACTORS[dtype]),
                TensorSpec(dtype, (*right[:-2], depth, 16), **SIGNS),
            )
            suite.valid(api, "exact", *factors, 0)
        suite.refused(control, "depth", mat2=TensorSpec(FLOAT32, (*right[:-2], right[-2] + 1, right[-1])))
        suite.refused(control, "factor-rank", mat2=tensor(FLOAT32))
        # On the older chips CANN does not check cubeMathType, and reads past the end of a table.
        refuse = suite.refused if has_float32_cube(suite.soc(api)) else suite.overlooked
        refuse(control, "cube-math", cubeMathType=5)
        if api == _MATMUL:
            suite.restate(api, "refused-output-shape", Expectation(INNER_NULLPTR))


def _math_type(call: Call) -> int:
    """Return the cubeMathType in force: a request for less precision is ignored for 16-bit factors."""
    left, right, math_type = call.inputs
    if math_type in (CubeMath.USE_FP16, CubeMath.USE_HF32) and are_one_16_bit_dtype(left, right):
        return CubeMath.KEEP_DTYPE.value
    return int(math_type)


register(Matmul())
