"""Matmul, Mm and BatchMatMul. Addmm has a file of its own."""

import itertools
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from opsim.contracts.call import Call
from opsim.cube_math import CubeMath
from opsim.dtypes import CORE_FLOATS, FLOAT16, FLOAT32, Array, DType
from opsim.operators import matmul
from opsim.operators.matmul import cube_dtype, has_float32_cube, math_in_force, product_shape
from opsim.shapes import Shape
from opsim.signatures import Signature
from opsim_cases import values
from opsim_cases.cube import (
    EXACT_FACTORS,
    SIGNS,
    factor_fills,
    factor_roundings,
    product_pieces,
    stores_float16,
)
from opsim_cases.model import TensorSpec
from opsim_cases.op import Inputs, Numerics, Op, register
from opsim_cases.samples.accumulating import granularity
from opsim_cases.samples.examples import Examples
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.suite import Suite, tensor
from opsim_cases.splits import Piece, Split, whole_pieces
from opsim_oracles import matmul as oracles
from opsim_oracles.reference import Arithmetic, Reference

_MATMUL, _MM, _BATCH = "aclnnMatmul", "aclnnMm", "aclnnBatchMatMul"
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
        *(
            ((4, 5, 9), (4, 9, 7)),
            ((4, 5, 9), (9,)),
            ((4, 5, 9), (9, 7)),
            ((2, 1, 3, 1, 5, 9), (2, 1, 2, 9, 7)),
        ),
        *(((9,), (4, 9, 7)), ((5, 9), (4, 9, 7)), ((2, 3, 5, 9), (2, 3, 9, 7))),
        *(((2, 1, 5, 9), (1, 3, 9, 7)), ((2, 3, 4, 5, 9), (2, 3, 4, 9, 7)), ((3, 1, 5, 9), (2, 1, 4, 9, 7))),
        *(((2,) * (rank - 2) + (5, 9), (2, 9, 7)) for rank in (7, 8)),
    ],
}


def _numerics(call: Call) -> Numerics:
    left, right, given_math = call.inputs
    math_type = math_in_force(left.dtype, right.dtype, given_math)
    cube = cube_dtype(call.soc, left.dtype, right.dtype, math_type)
    ranks = len(left.shape), len(right.shape)
    kernel = "plain" if ranks == (2, 2) else "batched"
    # Two vectors go to a kernel that answers in their own dtype.
    is_narrow = stores_float16(call.soc, left, right, math_type) or ranks == (1, 1)
    result = FLOAT32 if call.out.dtype is FLOAT32 and not is_narrow else cube
    roundings = factor_roundings(call, cube, math_type, first=0)
    route = f"{kernel if left.size else 'fill'},math={math_type}"
    return Numerics(route, FLOAT32, result, roundings, granularity(left, right))


def _is_reshaped(call: Call) -> bool:
    return bool(call.out.shape != product_shape(*call.inputs[:2]))


def _pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
    return whole_pieces(call, operands) if _is_reshaped(call) else product_pieces(call, operands, right=1)


def _oracle(call: Call, arithmetic: Arithmetic, left: Array, right: Array, math_type: int) -> Reference:
    product = oracles.matmul(arithmetic, left, right)
    return product.reshaped(call.out.shape) if _is_reshaped(call) else product


def _sample(pick: Pick) -> Inputs:
    pairs = _SHAPES[pick.signature.name]
    left, right = pick.one("ranks", {str(position): pair for position, pair in enumerate(pairs)})
    batches = {each: pick.length(f"batch {each}", each) for each in sorted({*left[:-2], *right[:-2]} - {1})}
    left_batch, right_batch = ([batches.get(each, 1) for each in shape[:-2]] for shape in (left, right))
    rows = [pick.length("m", each) for each in left[-2:-1]]
    depth = pick.length("k", left[-1])
    columns = [pick.length("n", each) for each in right[1:][-1:]]
    # Where the cube has no float32, the first cubeMathType is not valid for it.
    usual_math = 1 if pick.dtype is FLOAT32 and not has_float32_cube(pick.soc) else 0
    return (
        pick.tensor("self", (*left_batch, *rows, depth)),
        pick.tensor("mat2", (*right_batch, depth, *columns), pick.dtype_of("mat2")),
        pick.one("cubeMathType", [usual_math, *map(int, CubeMath)]),
    )


def _example_inputs(api: str, dtype: DType) -> Sequence[Inputs]:
    return [
        (TensorSpec(dtype, left), TensorSpec(dtype, right), math_type)
        for math_type in (0, 1)
        for left, right in _SHAPES[api]
    ]


def _add_products(suite: Suite) -> None:
    api, (left, right) = suite.main, _SHAPES[suite.main][0]
    for math_type, first, second, out in itertools.product(CubeMath, CORE_FLOATS, CORE_FLOATS, CORE_FLOATS):
        suite.valid(
            api, "dtypes", TensorSpec(first, left), TensorSpec(second, right), int(math_type), out=out
        )
    for dtype, depth in itertools.product(suite.dtypes(api), (*values.around(16, 512), 4096)):
        fine = TensorSpec(dtype, (*left[:-2], 16, depth), **EXACT_FACTORS[dtype])
        suite.valid(api, "exact", fine, TensorSpec(dtype, (*right[:-2], depth, 16), **SIGNS), 0)
    if api == _MATMUL:
        factor = TensorSpec(FLOAT16, (1031, 1031), **SIGNS)
        suite.valid(api, "exact", factor, factor, 0)
    factors = TensorSpec(FLOAT32, left), TensorSpec(FLOAT32, right)
    control = suite.control(api, *factors, 0) or suite.control(api, *factors, 1)
    suite.refused(control, "depth", mat2=TensorSpec(FLOAT32, (*right[:-2], right[-2] + 1, right[-1])))
    suite.refused(control, "factor-rank", mat2=tensor(FLOAT32))
    suite.refused(control, "cube-math", cubeMathType=5)


def _product(operator: Signature) -> Op:
    examples = Examples(partial(_example_inputs, operator.name))
    return Op(
        operator,
        _oracle,
        _sample,
        [examples, _add_products],
        fills=factor_fills,
        numerics=_numerics,
        widens_in_parts=True,
        split=Split(_pieces),
        probes=lambda call, side: (
            (left, right, call.inputs[2]) for left, right, _ in examples.probes(call, side)
        ),
        torch=lambda torch, left, right, math_type: left @ right,
    )


register(_product(matmul.MATMUL))
register(_product(matmul.MM))
register(_product(matmul.BATCH_MATMUL))
