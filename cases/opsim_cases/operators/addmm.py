"""Addmm: beta * self + alpha * (mat1 @ mat2)."""

import itertools
import math
from collections.abc import Iterator
from functools import partial
from typing import Any

from opsim.contracts.call import Call
from opsim.cube_math import CubeMath
from opsim.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, INT32, INT64, DType, quantize
from opsim.operators import matmul
from opsim.operators.matmul import are_one_16_bit_dtype, cube_dtype, has_float32_cube
from opsim.shapes import Shape
from opsim.socs import ASCEND310P, ASCEND910B, ASCEND950, Soc
from opsim_cases import values
from opsim_cases.cube import (
    EXACT_FACTORS,
    SIGNS,
    factor_fills,
    factor_roundings,
    product_pieces,
    stores_float16,
)
from opsim_cases.model import Argument, TensorSpec
from opsim_cases.op import Inputs, Numerics, Op, register
from opsim_cases.precisions import casts_to
from opsim_cases.samples.accumulating import granularity
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.refusals import add_bfloat16_refusal
from opsim_cases.samples.suite import Suite, scalar, tensor
from opsim_cases.samples.views import add_views
from opsim_cases.splits import Split
from opsim_oracles import matmul as oracles

_API = "aclnnAddmm"
_PLAIN = (17, 33, 19)  # m, k, n


def _numerics(call: Call) -> Numerics:
    bias, left, right, beta, alpha, math_type = call.inputs
    cube = cube_dtype(call.soc, left.dtype, right.dtype, math_type)
    is_wide = call.out.dtype is FLOAT32 or math_type == CubeMath.USE_FP32_ADD
    bias_use, product_use = _use(beta.value), _use(alpha.value if left.size else 0)
    # CANN widens self only on its way to a 16-bit product that the cube stores in float32.
    widens_bias = (
        is_wide
        and product_use != "0"
        and has_float32_cube(call.soc)
        and are_one_16_bit_dtype(left.dtype, right.dtype)
    )
    bias_dtype = FLOAT32 if widens_bias else bias.dtype
    is_lowered = product_use != "0" and stores_float16(call.soc, left, right, math_type)
    product_dtype = FLOAT32 if is_wide and not is_lowered else cube
    used = {dtype for dtype, use in ((bias_dtype, bias_use), (product_dtype, product_use)) if use != "0"}
    result = used.pop() if len(used) == 1 else FLOAT32
    roundings = factor_roundings(call, cube, math_type, first=1) if product_use != "0" else {}
    roundings |= casts_to(bias_dtype, beta, first=3) | casts_to(result, alpha, first=4)
    if bias_use == "x" and product_use != "0":
        roundings["bias"] = bias_dtype
    if product_use == "x" or (product_use == "1" and bias_use != "0"):
        roundings["product"] = product_dtype
    if product_use == "x" and bias_use != "0":
        roundings["scaled"] = result
    route = f"beta={bias_use},alpha={product_use},math={math_type}"
    grain = min(granularity(left, right), math.inf if bias_use == "0" else granularity(bias))
    return Numerics(
        route, FLOAT32, result, roundings, 0.0 if "x" in (bias_use, product_use) else grain, promotes=True
    )


def _use(factor: float) -> str:
    """Tell whether a factor drops its term, leaves it alone or scales it."""
    return {0: "0", 1: "1"}.get(quantize(factor, FLOAT32), "x")


def _leaves_bias_alone(call: Call) -> bool:
    _, left, _, beta, alpha, _ = call.inputs
    return bool(call.signature.is_in_place and beta.value == 1 and not (alpha.value and left.size))


def _probes(call: Call, side: int) -> Iterator[Inputs]:
    tensors = [TensorSpec(item.dtype, (side, side)) for item in call.inputs[:3]]
    for beta, alpha in itertools.product((2, 1, 0), repeat=2):
        yield *tensors, scalar(FLOAT32, beta), scalar(FLOAT32, alpha), call.inputs[5]


def _finest_math(soc: Soc, dtype: DType) -> int:
    return 1 if dtype is FLOAT32 and not has_float32_cube(soc) else 0


def _sample(pick: Pick) -> Inputs:
    rows, depth, columns = (pick.length(name, usual) for name, usual in zip("mkn", _PLAIN))
    dtype = pick.one("dtype", pick.signature.dtypes(pick.soc))
    bias = pick.signature.inputs[0].name
    return (
        pick.tensor(bias, pick.broadcast(bias, (rows, columns)), dtype),
        pick.tensor("mat1", (rows, depth), dtype),
        pick.tensor("mat2", (depth, columns), dtype),
        pick.scalar("beta", (1, 0, -0.7, 1e5), dtype),
        pick.scalar("alpha", (1, 0, 1.3, 0.125), dtype),
        pick.one("cubeMathType", [_finest_math(pick.soc, dtype), *map(int, CubeMath)]),
    )


def _inputs(
    suite: Suite,
    dtype: DType,
    sizes: tuple[int, int, int] = _PLAIN,
    beta: float = 1,
    alpha: float = 1,
    math_type: int | None = None,
    bias_shape: Shape | None = None,
    **data: Any,
) -> list[Argument]:
    """Return the inputs, by default with the most precise cubeMathType that the SoC has for `dtype`."""
    rows, depth, columns = sizes
    if math_type is None:
        math_type = _finest_math(suite.soc(_API), dtype)
    shapes = (bias_shape or (rows, columns), (rows, depth), (depth, columns))
    tensors = [TensorSpec(dtype, shape, **data) for shape in shapes]
    return [*tensors, scalar(FLOAT32, beta), scalar(FLOAT32, alpha), math_type]


def _add_precisions(suite: Suite, api: str) -> None:
    dtypes = suite.dtypes(api)
    for math_type in map(int, CubeMath):
        for bias, left, right in itertools.product(dtypes, repeat=3):
            tensors = tensor(bias, 17, 19), tensor(left, 17, 33), tensor(right, 33, 19)
            suite.valid(api, "dtypes", *tensors, scalar(FLOAT32, 0.7), scalar(FLOAT32, -1.3), math_type)
        for dtype, out in itertools.product(dtypes, (None, *dtypes)):
            suite.valid(api, "dtypes", *_inputs(suite, dtype, math_type=math_type), out=out)
        for soc in (ASCEND950, ASCEND910B, ASCEND310P) if api == _API else ():
            suite.valid(api, "cube-math", *_inputs(suite, FLOAT32, math_type=math_type), soc=soc)
    for dtype in dtypes:
        for name in ("tiny", "small", "large", "wide") if dtype is not FLOAT16 else ("small", "near-one"):
            suite.valid(api, name, *_inputs(suite, dtype, beta=0.5, **values.magnitudes(dtype)[name]))
    bias, *rest = _inputs(suite, FLOAT16, beta=2)
    suite.valid(api, "bias-past-float16", bias.but(range=(4e4, 6e4)), *rest, out=FLOAT32)


def _add_factors(suite: Suite, api: str) -> None:
    for dtype in suite.dtypes(api):
        for beta, alpha in itertools.product((0, 1, -1, 0.3, 1.002), (0, 1, 2, -0.7, 1.002)):
            suite.valid(api, "factors", *_inputs(suite, dtype, beta=beta, alpha=alpha))
        bias, left, right, beta, alpha, math_type = _inputs(suite, dtype, beta=0)
        for value in (math.nan, math.inf):
            suite.valid(
                api, f"beta-0-ignores-{value}", bias.but(values=(value,)), left, right, beta, alpha, math_type
            )
            one_special = left.but(values=(value, *[1.0] * (left.size - 1)))
            suite.valid(api, f"{value}-in-mat1", bias, one_special, right, alpha, alpha, math_type)
        suite.valid(api, "integer-factors", bias, left, right, scalar(INT64, 2), scalar(INT32, -3), math_type)
        suite.valid(
            api, "double-factors", bias, left, right, scalar(FLOAT64, 0.1), scalar(FLOAT64, 1.7), math_type
        )
    # A tiny factor shows only when its term is large and the other is not.
    bias, left, right, tiny, one, math_type = _inputs(suite, FLOAT32, beta=1e-8)
    large, small = {"range": (100, 200)}, {"range": (-1e-2, 1e-2)}
    suite.valid(api, "tiny-beta", bias.but(range=(1e7, 1e8)), left.but(**small), right, tiny, one, math_type)
    suite.valid(
        api, "tiny-alpha", bias.but(**small), left.but(**large), right.but(**large), one, tiny, math_type
    )


def _add_shapes(suite: Suite, api: str) -> None:
    for dtype in suite.dtypes(api):
        for bias_shape, beta in itertools.product(((19,), (1, 19), (17, 1), (1, 1), (1,)), (1, 0.5)):
            for alpha in (1, 0):
                suite.valid(
                    api, "bias", *_inputs(suite, dtype, beta=beta, alpha=alpha, bias_shape=bias_shape)
                )
        suite.valid(api, "bias", *_inputs(suite, dtype, (16, 16, 16), bias_shape=(16,)))
        for beta in (1, 2, 0):
            suite.valid(api, "k=0", *_inputs(suite, dtype, (5, 0, 7), beta=beta))
        suite.valid(api, "k=0", *_inputs(suite, dtype, (5, 0, 7), beta=2, bias_shape=(7,)))
        for sizes in ((0, 3, 4), (3, 4, 0), (1, 1, 1), (1, 65, 1), (65, 1, 33), (3, 17, 4099), (4099, 17, 3)):
            suite.valid(api, "empty" if 0 in sizes else "shape", *_inputs(suite, dtype, sizes))
        add_views(suite, api, *_inputs(suite, dtype, (8, 8, 8) if dtype is FLOAT16 else _PLAIN, beta=0.5))


def _add_exact_probes(suite: Suite) -> None:
    edges = values.around(16, 128, 256)
    sizes = [
        *((16, depth, 16) for depth in (*edges, *values.around(512, 1024), 2049, 4096)),
        *((side, 20, 9) for side in edges),
        *((9, 20, side) for side in edges),
        (515, 530, 521),
    ]
    for dtype, each, beta in itertools.product(suite.dtypes(_API), sizes, (0, 1)):
        bias, left, right, *rest = _inputs(suite, dtype, each, beta=beta)
        fine = EXACT_FACTORS[dtype]
        # Each factor takes its turn as the one with many bits.
        factors = (left.but(**SIGNS), right.but(**fine)) if beta else (left.but(**fine), right.but(**SIGNS))
        suite.valid(_API, "exact", bias.but(**fine), *factors, *rest)
    for dtype in suite.dtypes(_API):
        suite.valid(_API, "long", *_inputs(suite, dtype, (16, 4099, 16), range=(0, 1)))


def _add_refusals(suite: Suite, api: str) -> None:
    control = suite.control(api, *_inputs(suite, FLOAT16))
    add_bfloat16_refusal(suite, control)
    bias = "self" if api == _API else "selfRef"
    suite.refused(control, "depth", mat2=tensor(FLOAT16, 32, 19))
    suite.refused(control, "not-a-matrix", mat1=tensor(FLOAT16, 33))
    suite.refused(control, "not-a-matrix", mat2=tensor(FLOAT16, 1, 33, 19))
    suite.refused(control, "broadcast", **{bias: tensor(FLOAT16, 17, 18)})
    suite.refused(control, "bias-rank", **{bias: tensor(FLOAT16, 1, 17, 19)})
    suite.refused(control, "cube-math", cubeMathType=5)
    suite.refused(control, "cube-math", cubeMathType=-1)
    suite.refused(control, "cube-math", cubeMathType=3)
    suite.refused(suite.control(api, *_inputs(suite, BFLOAT16), soc=ASCEND910B), "cube-math", cubeMathType=2)
    suite.refused(control, "cube-math", ASCEND310P, cubeMathType=4)
    suite.refused(
        suite.control(api, *_inputs(suite, FLOAT32, math_type=1)), "cube-math", ASCEND310P, cubeMathType=0
    )


def _add_cases(suite: Suite) -> None:
    for api in suite.apis:
        _add_precisions(suite, api)
        _add_factors(suite, api)
        _add_shapes(suite, api)
        _add_refusals(suite, api)
    _add_exact_probes(suite)


def _torch_addmm(torch: Any, bias: Any, left: Any, right: Any, beta: Any, alpha: Any, math_type: int) -> Any:
    return torch.addmm(bias, left, right, beta=beta, alpha=alpha)


register(
    Op(
        matmul.ADDMM,
        lambda call, arithmetic, *operands: oracles.addmm(arithmetic, *operands[:5]),
        _sample,
        [_add_cases],
        fills=factor_fills,
        numerics=_numerics,
        widens_in_parts=True,
        shows_nothing=_leaves_bias_alone,
        split=Split(partial(product_pieces, right=2)),
        probes=_probes,
        torch=_torch_addmm,
    )
)
