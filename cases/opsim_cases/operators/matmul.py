"""Matmul, Mm and BatchMatMul."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from opsim.cube_math import CubeMath
from opsim.dtypes import CORE_FLOATS, FLOAT32, HALVES, DType
from opsim.shapes import Shape
from opsim.socs import ASCEND310B, Soc, all_but
from opsim_cases.contract import broadcast_shape, require, require_dtype, require_shape
from opsim_cases.families.accumulating import quantum
from opsim_cases.families.cube import EXACT_FACTORS, SIGNS, cube_dtype, factor_roundings, product_pieces
from opsim_cases.families.examples import ByExample, Inputs, moderate_fills
from opsim_cases.generators import values
from opsim_cases.generators.builder import Suite, tensor
from opsim_cases.model import Argument, Case, Outputs, TensorSpec
from opsim_cases.record import Call, Numerics, Piece, register
from opsim_oracles import sums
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
    socs = all_but(ASCEND310B)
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
        require(depth == right.shape[-1 - len(columns)], "the factors must have one depth")
        batch = broadcast_shape(
            TensorSpec(left.dtype, left.shape[:-2]), TensorSpec(left.dtype, right.shape[:-2])
        )
        return (TensorSpec(left.dtype if left.dtype is right.dtype else FLOAT32, (*batch, *rows, *columns)),)

    def check(self, call: Call) -> None:
        require_dtype(call, call.out, CORE_FLOATS)
        cube_dtype(call, call.inputs[0], call.inputs[1], _math_type(call))
        require_shape(call.out, self.infer_outputs(call)[0].shape)

    def numerics(self, call: Call) -> Numerics:
        left, right, math_type = *call.inputs[:2], _math_type(call)
        cube = cube_dtype(call, left, right, math_type)
        kernel = (
            "fill" if not left.size else "plain" if len(left.shape) == len(right.shape) == 2 else "batched"
        )
        result = FLOAT32 if call.out.dtype is FLOAT32 else cube
        narrow = factor_roundings(call, cube, math_type, first=0)
        return Numerics(f"{kernel},math={math_type}", FLOAT32, result, narrow, quantum(left, right))

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        return product_pieces(call, operands, right=1)

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return sums.matmul(arithmetic, *operands[:2])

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
        suite.refused(control, "cube-math", cubeMathType=4 if api == _BATCH else 5)


def _math_type(call: Call) -> int:
    """BatchMatMul ignores a request for less precision unless it is of float32."""
    left, right, math_type = call.inputs
    if call.signature.name == _BATCH:
        require(math_type != CubeMath.USE_FP32_ADD, "BatchMatMul has no cubeMathType 4")
        if (
            math_type in (CubeMath.USE_FP16, CubeMath.USE_HF32)
            and left.dtype is right.dtype
            and left.dtype in HALVES
        ):
            return CubeMath.KEEP_DTYPE.value
    return int(math_type)


register(Matmul())
