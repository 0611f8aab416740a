"""Addmm: out = beta * self + alpha * (mat1 @ mat2)."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from opsim.cube_math import CubeMath
from opsim.dtypes import (
    BFLOAT16,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    NUMERIC,
    DType,
    quantize,
)
from opsim.shapes import Shape, broadcast
from opsim.socs import ASCEND310P, ASCEND910B, ASCEND950, Soc
from opsim_cases.contract import require, require_dtype, require_shape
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
from opsim_cases.generators import common, values
from opsim_cases.generators.builder import INVALID, Suite, scalar, tensor
from opsim_cases.model import Argument, Case, Outputs, TensorSpec
from opsim_cases.precisions import casts_to
from opsim_cases.record import Call, ContractViolation, Numerics, Piece, Record, Unsupported, register
from opsim_oracles.matmul import addmm
from opsim_oracles.reference import Arithmetic, Reference

_API, _IN_PLACE = "aclnnAddmm", "aclnnInplaceAddmm"
_REALS = [dtype for dtype in NUMERIC if dtype.kind != "complex"]
_PLAIN = (17, 33, 19)  # m, k, n


class Addmm(Record):
    suite = "addmm"
    apis = (_API, _IN_PLACE)

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return CORE_FLOATS

    def infer_outputs(self, call: Call) -> Outputs:
        return (TensorSpec(call.inputs[0].dtype, _product_shape(call)),)

    def check(self, call: Call) -> None:
        bias, left, right, beta, alpha, math_type = call.inputs
        shape = _product_shape(call)
        for operand, dtypes in (
            (bias, CORE_FLOATS),
            (call.out, CORE_FLOATS),
            (beta, _REALS),
            (alpha, _REALS),
        ):
            require_dtype(call, operand, dtypes)
        cube_dtype(call, left, right, math_type)
        require(
            bias.shape and broadcast(bias.shape, shape), "self must have 1 or 2 dimensions, and broadcast"
        )
        # CANN overlooks the shapes of an empty call, and the rank of a single element.
        is_overlooked = (
            0 in shape
            or not bias.size
            or (shape == (1, 1) and call.out.shape[:2] == shape and call.out.size == bias.size == 1)
        )
        kind = Unsupported if is_overlooked else ContractViolation
        require(broadcast(bias.shape, shape) == shape, "self must not be larger than the product", kind)
        require_shape(call.out, shape, kind)

    def numerics(self, call: Call) -> Numerics:
        bias, left, right, beta, alpha, math_type = call.inputs
        cube = cube_dtype(call, left, right, math_type)
        is_wide = call.out.dtype is FLOAT32 or math_type == CubeMath.USE_FP32_ADD
        bias_use, product_use = _use(beta.value), _use(alpha.value if left.size else 0)
        # CANN widens self only on its way to a 16-bit product that the cube stores in float32.
        widens_bias = (
            is_wide
            and product_use != "0"
            and has_float32_cube(call.soc)
            and are_one_16_bit_dtype(left, right)
        )
        bias_dtype = FLOAT32 if widens_bias else bias.dtype
        is_lowered = product_use != "0" and stores_float16(call.soc, left, right, math_type)
        product_dtype = FLOAT32 if is_wide and not is_lowered else cube
        used = {dtype for dtype, use in ((bias_dtype, bias_use), (product_dtype, product_use)) if use != "0"}
        result = used.pop() if len(used) == 1 else FLOAT32
        narrow = factor_roundings(call, cube, math_type, first=1) if product_use != "0" else {}
        narrow |= casts_to(bias_dtype, beta, first=3) | casts_to(result, alpha, first=4)
        if bias_use == "x" and product_use != "0":
            narrow["bias"] = bias_dtype
        if product_use == "x" or (product_use == "1" and bias_use != "0"):
            narrow["product"] = product_dtype
        if product_use == "x" and bias_use != "0":
            narrow["scaled"] = result
        route = f"beta={bias_use},alpha={product_use},math={math_type}"
        grain = min(quantum(left, right), math.inf if bias_use == "0" else quantum(bias))
        return Numerics(route, FLOAT32, result, narrow, 0.0 if "x" in (bias_use, product_use) else grain)

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        return product_pieces(call, operands, right=2)

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return addmm(arithmetic, *operands[:5])

    def probe_inputs(self, call: Call, side: int) -> Iterator[tuple[Argument, ...]]:
        tensors = [TensorSpec(item.dtype, (side, side)) for item in call.inputs[:3]]
        for beta, alpha in itertools.product((2, 1, 0), repeat=2):
            yield *tensors, scalar(FLOAT32, beta), scalar(FLOAT32, alpha), call.inputs[5]

    def cases(self, soc: Soc) -> list[Case]:
        suite = _AddmmSuite(self, soc)
        for api in self.apis:
            suite.add_precisions(api)
            suite.add_factors(api)
            suite.add_shapes(api)
            suite.add_refusals(api)
        suite.add_exact_probes()
        return suite.cases


def _use(factor: float) -> str:
    """Whether a factor drops its term, leaves it alone or scales it."""
    return {0: "0", 1: "1"}.get(quantize(factor, FLOAT32), "x")


def _product_shape(call: Call) -> Shape:
    left, right = call.inputs[1:3]
    require(len(left.shape) == len(right.shape) == 2, "mat1 and mat2 must be matrices")
    require(left.shape[1] == right.shape[0], "mat1 must have as many columns as mat2 has rows")
    return left.shape[0], right.shape[1]


class _AddmmSuite(Suite):
    def inputs(
        self,
        dtype: DType,
        sizes: tuple[int, int, int] = _PLAIN,
        beta: float = 1,
        alpha: float = 1,
        math_type: int | None = None,
        bias_shape: Shape | None = None,
        **data: Any,
    ) -> list[Argument]:
        """By default, with the most precise cubeMathType that the SoC has for `dtype`."""
        rows, depth, columns = sizes
        if math_type is None:
            math_type = int(dtype is FLOAT32 and not has_float32_cube(self.soc(_API)))
        shapes = (bias_shape or (rows, columns), (rows, depth), (depth, columns))
        tensors = [TensorSpec(dtype, shape, **data) for shape in shapes]
        return [*tensors, scalar(FLOAT32, beta), scalar(FLOAT32, alpha), math_type]

    def add_precisions(self, api: str) -> None:
        dtypes = self.dtypes(api)
        for math_type in map(int, CubeMath):
            for bias, left, right in itertools.product(dtypes, repeat=3):
                tensors = tensor(bias, 17, 19), tensor(left, 17, 33), tensor(right, 33, 19)
                self.valid(api, "dtypes", *tensors, scalar(FLOAT32, 0.7), scalar(FLOAT32, -1.3), math_type)
            for dtype, out in itertools.product(dtypes, (None, *dtypes)):
                self.valid(api, "dtypes", *self.inputs(dtype, math_type=math_type), out=out)
            for soc in (ASCEND950, ASCEND910B, ASCEND310P) if api == _API else ():
                self.valid(api, "cube-math", *self.inputs(FLOAT32, math_type=math_type), soc=soc)
        for dtype in dtypes:
            for name in ("tiny", "small", "large", "wide") if dtype is not FLOAT16 else ("small", "near-one"):
                self.valid(api, name, *self.inputs(dtype, beta=0.5, **values.magnitudes(dtype)[name]))
        bias, *rest = self.inputs(FLOAT16, beta=2)
        self.valid(api, "bias-past-float16", bias.but(range=(4e4, 6e4)), *rest, out=FLOAT32)

    def add_factors(self, api: str) -> None:
        for dtype in self.dtypes(api):
            for beta, alpha in itertools.product((0, 1, -1, 0.3, 1.002), (0, 1, 2, -0.7, 1.002)):
                self.valid(api, "factors", *self.inputs(dtype, beta=beta, alpha=alpha))
            bias, left, right, beta, alpha, math_type = self.inputs(dtype, beta=0)
            for value in (math.nan, math.inf):
                self.valid(
                    api,
                    f"beta-0-ignores-{value}",
                    bias.but(values=(value,)),
                    left,
                    right,
                    beta,
                    alpha,
                    math_type,
                )
                one_special = left.but(values=(value, *[1.0] * (left.size - 1)))
                self.valid(api, f"{value}-in-mat1", bias, one_special, right, alpha, alpha, math_type)
            self.valid(
                api, "integer-factors", bias, left, right, scalar(INT64, 2), scalar(INT32, -3), math_type
            )
            self.valid(
                api,
                "double-factors",
                bias,
                left,
                right,
                scalar(FLOAT64, 0.1),
                scalar(FLOAT64, 1.7),
                math_type,
            )
        # A tiny factor shows only when its term is large and the other is not.
        bias, left, right, tiny, one, math_type = self.inputs(FLOAT32, beta=1e-8)
        large, small = {"range": (100, 200)}, {"range": (-1e-2, 1e-2)}
        self.valid(
            api, "tiny-beta", bias.but(range=(1e7, 1e8)), left.but(**small), right, tiny, one, math_type
        )
        self.valid(
            api, "tiny-alpha", bias.but(**small), left.but(**large), right.but(**large), one, tiny, math_type
        )

    def add_shapes(self, api: str) -> None:
        for dtype in self.dtypes(api):
            for bias_shape, beta in itertools.product(((19,), (1, 19), (17, 1), (1, 1), (1,)), (1, 0.5)):
                for alpha in (1, 0):
                    self.valid(
                        api, "bias", *self.inputs(dtype, beta=beta, alpha=alpha, bias_shape=bias_shape)
                    )
            self.valid(api, "bias", *self.inputs(dtype, (16, 16, 16), bias_shape=(16,)))
            for beta in (1, 2, 0):
                self.valid(api, "k=0", *self.inputs(dtype, (5, 0, 7), beta=beta))
            self.valid(api, "k=0", *self.inputs(dtype, (5, 0, 7), beta=2, bias_shape=(7,)))
            for sizes in (
                (0, 3, 4),
                (3, 4, 0),
                (1, 1, 1),
                (1, 65, 1),
                (65, 1, 33),
                (3, 17, 4099),
                (4099, 17, 3),
            ):
                self.valid(api, "empty" if 0 in sizes else "shape", *self.inputs(dtype, sizes))
            common.add_views(
                self, api, *self.inputs(dtype, (8, 8, 8) if dtype is FLOAT16 else _PLAIN, beta=0.5)
            )

    def add_exact_probes(self) -> None:
        edges = values.around(16, 128, 256)
        sizes = [
            *((16, depth, 16) for depth in (*edges, *values.around(512, 1024), 2049, 4096)),
            *((side, 20, 9) for side in edges),
            *((9, 20, side) for side in edges),
            (515, 530, 521),
        ]
        for dtype, each, beta in itertools.product(self.dtypes(_API), sizes, (0, 1)):
            bias, left, right, *rest = self.inputs(dtype, each, beta=beta)
            fine = EXACT_FACTORS[dtype]
            # Each factor takes its turn as the one with many bits.
            factors = (
                (left.but(**SIGNS), right.but(**fine)) if beta else (left.but(**fine), right.but(**SIGNS))
            )
            self.valid(_API, "exact", bias.but(**fine), *factors, *rest)
        for dtype in self.dtypes(_API):
            self.valid(_API, "long", *self.inputs(dtype, (16, 4099, 16), range=(0, 1)))

    def add_refusals(self, api: str) -> None:
        control = self.control(api, *self.inputs(FLOAT16))
        common.add_common_refusals(self, control)
        common.add_bfloat16_refusal(self, control)
        bias = "self" if api == _API else "selfRef"
        self.refused(control, "depth", mat2=tensor(FLOAT16, 32, 19))
        self.refused(control, "not-a-matrix", mat1=tensor(FLOAT16, 33))
        self.refused(control, "not-a-matrix", mat2=tensor(FLOAT16, 1, 33, 19))
        self.refused(control, "broadcast", **{bias: tensor(FLOAT16, 17, 18)})
        self.refused(control, "bias-rank", **{bias: tensor(FLOAT16, 1, 17, 19)})
        self.refused(control, "cube-math", cubeMathType=5)
        self.overlooked(control, "cube-math", cubeMathType=-1)
        self.overlooked(control, "cube-math", cubeMathType=3)
        self.overlooked(
            self.control(api, *self.inputs(BFLOAT16), soc=ASCEND910B), "cube-math", cubeMathType=2
        )
        self.refused(control, "cube-math", INVALID, ASCEND310P, cubeMathType=4)
        self.refused(
            self.control(api, *self.inputs(FLOAT32, math_type=1)),
            "cube-math",
            INVALID,
            ASCEND310P,
            cubeMathType=0,
        )


register(Addmm())
