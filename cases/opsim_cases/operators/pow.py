"""Pow: out = self ** exponent, and Exp2."""

import math
from typing import Any

import numpy as np

from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEXES,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT8,
    INT16,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    UINT8,
    Array,
    DType,
)
from opsim.promotion import promote
from opsim.socs import ASCEND310P, ASCEND910, ASCEND910B, ASCEND950, Arch
from opsim_cases.casts import unpromised
from opsim_cases.contract import require, require_cast, require_dtype
from opsim_cases.families.binary import Binary, acts_as
from opsim_cases.families.kernel import Kernel
from opsim_cases.families.unary import Unary
from opsim_cases.generators import values
from opsim_cases.generators.builder import INVALID, scalar, scalar_for, tensor
from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.model import ScalarSpec
from opsim_cases.precisions import casts_to
from opsim_cases.record import Call, Numerics, Range, Unsupported, register
from opsim_oracles.arithmetic import exp2, power, power_by_root
from opsim_oracles.reference import Arithmetic, Reference

_TENSOR_SCALAR, _SCALAR_TENSOR = "aclnnPowTensorScalar", "aclnnPowScalarTensor"
_SIMPLE_EXPONENTS = (0.5, 2, 3, -0.5, -1, -2)
_EXPONENTS = (
    *_SIMPLE_EXPONENTS,
    0,
    1,
    4,
    -3,
    7,
    0.25,
    1.5,
    1.001,
    2.002,
    1e-3,
    31,
    math.inf,
    -math.inf,
    math.nan,
)


class Pow(Binary):
    suite = "pow"
    apis = (
        "aclnnPowTensorTensor",
        _TENSOR_SCALAR,
        _SCALAR_TENSOR,
        "aclnnInplacePowTensorTensor",
        "aclnnInplacePowTensorScalar",
    )
    typical_scalars = (1.7, 4.6)

    def scalar_dtype(self, call: Call, general: DType) -> DType:
        is_narrowed = (
            call.inputs[1].dtype is FLOAT64 and call.out.dtype is FLOAT32 and general.kind == "float"
        )
        return FLOAT32 if is_narrowed and not call.soc.is_regbase else general

    def check(self, call: Call) -> None:
        base, exponent = call.inputs
        for operand in call.inputs:
            require_dtype(call, operand, self.dtypes(call.signature.name, call.soc))
        super().check(call)
        compute = self.compute_dtype(call)
        require(compute is not BOOL, "the base and the exponent cannot both be bool")
        require_cast(promote(base.dtype, exponent.dtype) or compute, call.out)
        if type(exponent) is ScalarSpec and call.soc.is_regbase and call.out.size:
            parts = [abs(part) for part in (exponent.value.real, exponent.value.imag) if math.isfinite(part)]
            require(
                max(parts, default=0) <= compute.bounds[1], f"the exponent overflows {compute}", Unsupported
            )
            is_negative = compute.is_integral and exponent.value < 0
            require(not is_negative, f"{call.soc} takes no negative exponent for integers", Unsupported)

    def numerics(self, call: Call) -> Numerics:
        compute = self.compute_dtype(call)
        route = self._route(call, compute)
        narrow = casts_to(compute, *call.inputs)
        if route == "square" and compute.is_integral and compute.size < 4:
            narrow["wrap"] = INT32
        return Numerics(route, compute, compute, narrow)

    def _route(self, call: Call, compute: DType) -> str:
        (base, exponent), soc = call.inputs, call.soc
        if type(base) is ScalarSpec:
            is_fill = soc.is_regbase and call.out.dtype.kind != "complex" and acts_as(base, 1, compute)
            return "fill" if is_fill else "pow"
        if type(exponent) is not ScalarSpec:
            return "pow"
        has_pows = compute in CORE_FLOATS and soc.arch in (Arch.DAV_2002, Arch.DAV_2201)
        if has_pows and any(acts_as(exponent, simple, compute) for simple in _SIMPLE_EXPONENTS):
            return "pows"
        has_square = not soc.is_regbase or compute in (*CORE_FLOATS, INT64, *COMPLEXES)
        if has_square and acts_as(exponent, 2, compute):
            return "square"
        return "copy" if acts_as(exponent, 1, compute) and not soc.is_regbase else "pow"

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        base, exponent = operands
        compute = self.compute_dtype(call)
        route = self._route(call, compute)
        if route == "copy" and exponent == 1:
            return Reference(base, is_exact=not arithmetic.narrow, slack=arithmetic.slack(abs(base), 0))
        reference = power(arithmetic, base, exponent)
        is_single = type(call.inputs[1]) is ScalarSpec or call.inputs[1].size == 1
        if compute.kind == "float" and is_single and abs(exponent.flat[0]) == 0.5:
            root = power_by_root(arithmetic, base, exponent.flat[0])
            if route == "pows" or (call.soc.is_regbase and compute in CORE_FLOATS):
                reference.value = root
            else:
                reference.alternative = root  # these kernels are closed
        elif compute.kind == "int":
            if call.soc in (ASCEND310P, ASCEND910):
                reference.alternative = _stopped_at_bounds(reference.value, base, exponent, compute)
            if route == "square":
                reference.unjudged = unpromised(reference.value, INT32, compute, call.soc)
        return reference

    def default_range(self, position: int, dtype: DType) -> Range:
        if dtype.is_integral:
            return (0, 1) if dtype is BOOL else (2, 7) if position == 0 else (2, 4)
        return (0.25, 4) if position == 0 else (-3, 3)

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        for dtype in suite.dtypes(_TENSOR_SCALAR, (*FLOATS, *INTEGERS, *COMPLEXES)):
            specials = values.special_values(dtype)
            for value in (0, 1, 2, 3, 5, 13, 40) if dtype.is_integral else _EXPONENTS:
                number = scalar_for(dtype, value)
                suite.valid(_TENSOR_SCALAR, "exponent", tensor(dtype, 257, range=(-7, 7)), number)
                special = tensor(dtype, len(specials), values=specials)
                suite.valid(_TENSOR_SCALAR, "exponent-on-special-values", special, number, signed_zero=True)
            for value in (
                0,
                1,
                -1,
                2,
                -2,
                10,
                *(() if dtype.is_integral else (0.5, 1.001, math.inf, math.nan)),
            ):
                suite.valid(_SCALAR_TENSOR, "base", scalar_for(dtype, value), tensor(dtype, 257))
                special = tensor(dtype, len(specials), values=specials)
                suite.valid(_SCALAR_TENSOR, "base-on-special-values", scalar_for(dtype, value), special)
            whole_numbers = tensor(dtype, 509, range=(0 if dtype.is_integral else -5, 9), step=1)
            suite.valid(self.apis[0], "negative-base", tensor(dtype, 509, range=(-3, 3)), whole_numbers)
        for dtype in suite.dtypes(self.apis[0], FLOATS):
            near_one, large = tensor(dtype, 509, range=(0.98, 1.02)), tensor(dtype, 509, range=(-400, 400))
            suite.valid(self.apis[0], "large-exponent", near_one, large)
        suite.valid(
            _TENSOR_SCALAR, "double-exponent", tensor(FLOAT16, 111), scalar(FLOAT64, 1.3), out=FLOAT32
        )
        suite.valid("aclnnInplacePowTensorScalar", "exponent", tensor(FLOAT32, 111), scalar(FLOAT32, 1))
        self._add_other_socs(suite)

    def _add_other_socs(self, suite: ElementwiseSuite) -> None:
        for soc in (ASCEND950, ASCEND910B, ASCEND910):
            for dtype in (FLOAT16, INT8, INT64):
                for value in (1, 2, 3, 5):
                    suite.valid(
                        _TENSOR_SCALAR, "routes", tensor(dtype, 111), scalar_for(dtype, value), soc=soc
                    )
                suite.valid(_SCALAR_TENSOR, "routes", scalar_for(dtype, 1), tensor(dtype, 111), soc=soc)
            suite.valid(
                _TENSOR_SCALAR, "routes", tensor(FLOAT16, 111), scalar(FLOAT64, 1.3), out=FLOAT32, soc=soc
            )
        integers = suite.control(_TENSOR_SCALAR, tensor(INT8, 7), scalar(INT64, 2), soc=ASCEND950)
        suite.refused(integers, "negative-exponent", exponent=scalar(INT64, -1))
        suite.refused(integers, "exponent-overflow", exponent=scalar(INT64, 300))
        suite.refused(integers, "both-bool", self=tensor(BOOL, 7), exponent=scalar(BOOL, True))
        floats = suite.control(_TENSOR_SCALAR, tensor(FLOAT32, 7), scalar(FLOAT32, 2))
        suite.refused(floats, "cast", out=tensor(INT32, 7))
        suite.refused(floats, "no-bf16", INVALID, ASCEND310P, exponent=scalar(BFLOAT16, 2))


def _stopped_at_bounds(wrapped: Array, base: Array, exponent: Array, dtype: DType) -> Array:
    """Return the integer powers as Pow's pages give them for two older chips: clipped, not wrapped."""
    low, high = dtype.bounds
    size = np.abs(base.astype(np.float64)) ** exponent
    is_negative = (base < 0) & (exponent & 1 == 1)
    return np.where(size > high, np.where(is_negative, low, high), wrapped)


class Exp2(Unary):
    def compute_dtype(self, dtype: DType) -> DType:
        return FLOAT32 if dtype is BFLOAT16 else super().compute_dtype(dtype)


POW = Pow()
register(POW)
register(
    Exp2(
        "pow",
        ("aclnnExp2", "aclnnInplaceExp2"),
        exp2,
        takes=[dtype for dtype in STANDARD if dtype.kind != "complex"],
        is_inexact=True,
        input_range=(-10, 10),
    )
)
register(
    Kernel(
        "pow",
        "Pow",
        (*CORE_FLOATS, INT32, INT8, UINT8),
        POW,
        more_on={Arch.DAV_3510: [INT16]},
        broadcasts=True,
    )
)
