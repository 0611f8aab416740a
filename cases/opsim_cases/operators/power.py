"""Pow and Exp2."""

import cmath
import itertools
import math

import numpy as np

from opsim.contracts.call import Call
from opsim.contracts.elementwise import acts_as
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
    INT32,
    INT64,
    INTEGERS,
    Array,
    DType,
)
from opsim.operators import power
from opsim.socs import ASCEND310P, ASCEND910, ASCEND910B, ASCEND950, Arch
from opsim_cases import values
from opsim_cases.arguments import scalar_for
from opsim_cases.casts import unpromised
from opsim_cases.constructors.elementwise import (
    compute_dtype,
    elementwise,
    kernel_of,
    leaves_operand_alone,
    unary,
)
from opsim_cases.model import Range, ScalarSpec
from opsim_cases.op import Numerics, from_operands, register, usually
from opsim_cases.precisions import casts_to
from opsim_cases.samples.elementwise import Elementwise
from opsim_cases.samples.suite import Suite, scalar, tensor
from opsim_oracles import power as oracles
from opsim_oracles.reference import Arithmetic, Reference

_TENSOR_SCALAR, _SCALAR_TENSOR = "aclnnPowTensorScalar", "aclnnPowScalarTensor"
_LEFT_ALONE = tensor(FLOAT32, 111)  # In place, its first power takes the route that has no kernel.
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
    -5,
    -7,
    8,
    16,
    1 / 3,
    -1.5,
    math.inf,
    -math.inf,
    math.nan,
)


def _numerics(call: Call) -> Numerics:
    compute = compute_dtype(call)
    route, roundings = _route(call, compute), casts_to(compute, *call.inputs)
    if route == "square" and compute.is_integral and compute.size < 4:
        roundings["wrap"] = INT32
    return Numerics(route, compute, compute, roundings, promotes=True)


def _route(call: Call, compute: DType) -> str:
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


def _oracle(call: Call, arithmetic: Arithmetic, base: Array, exponent: Array) -> Reference:
    compute = compute_dtype(call)
    route = _route(call, compute)
    if route == "copy" and exponent == 1:
        return Reference(base, is_exact=not arithmetic.narrow, slack=arithmetic.slack(abs(base), 0))
    reference = oracles.power(arithmetic, base, exponent)
    is_single = type(call.inputs[1]) is ScalarSpec or call.inputs[1].size == 1
    if compute.kind == "float" and is_single and abs(exponent.flat[0]) == 0.5:
        root = oracles.power_by_root(arithmetic, base, exponent.flat[0])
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


def _stopped_at_bounds(wrapped: Array, base: Array, exponent: Array, dtype: DType) -> Array:
    """Return the integer powers as Pow's pages give them for two older chips: clipped, not wrapped."""
    low, high = dtype.bounds
    size = np.abs(base.astype(np.float64)) ** exponent
    is_negative = (base < 0) & (exponent & 1 == 1)
    return np.where(size > high, np.where(is_negative, low, high), wrapped)


def _shows_nothing(call: Call) -> bool:
    """A complex power is unjudged beside a scalar that is not finite, and so is one of zero."""
    for position, each in enumerate(call.inputs):
        is_complex = type(each) is ScalarSpec and each.dtype.kind == "complex"
        if is_complex and (not cmath.isfinite(each.value) or (position == 0 and not each.value)):
            return True
    return leaves_operand_alone(call) and call.inputs[0] != _LEFT_ALONE


def _usual_bases(call: Call, dtype: DType) -> Range:
    if dtype.is_integral:
        return (0, 1) if dtype is BOOL else (2, 7)
    return 0.25, 4


def _usual_exponents(call: Call, dtype: DType) -> Range:
    if dtype.is_integral:
        return (0, 1) if dtype is BOOL else (2, 4)
    return -3, 3


def _add_exponents_and_bases(suite: Suite) -> None:
    for dtype in suite.dtypes(_TENSOR_SCALAR, (*FLOATS, *INTEGERS, *COMPLEXES)):
        specials = values.special_values(dtype)
        for value in (0, 1, 2, 3, 4, 5, 13, 40, 63, 64, 101) if dtype.is_integral else _EXPONENTS:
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
            10_000,
            *(() if dtype.is_integral else (0.5, 1.001, math.inf, math.nan)),
        ):
            suite.valid(_SCALAR_TENSOR, "base", scalar_for(dtype, value), tensor(dtype, 257))
            special = tensor(dtype, len(specials), values=specials)
            suite.valid(_SCALAR_TENSOR, "base-on-special-values", scalar_for(dtype, value), special)
        whole_numbers = tensor(dtype, 509, range=(0 if dtype.is_integral else -5, 9), step=1)
        suite.valid(suite.main, "negative-base", tensor(dtype, 509, range=(-3, 3)), whole_numbers)
    for dtype in suite.dtypes(suite.main, FLOATS):
        near_one, large = tensor(dtype, 509, range=(0.98, 1.02)), tensor(dtype, 509, range=(-400, 400))
        suite.valid(suite.main, "large-exponent", near_one, large)
        for exponent, sign in itertools.product((64, 101, -255, 1000.5, 2049, 65_537, 2**24 - 1), (1, -1)):
            # The powers of these bases stay in range.
            reach = 8 / abs(exponent)
            bases = tensor(dtype, 111, range=(sign - reach, sign + reach))
            suite.valid(_TENSOR_SCALAR, f"large-exponent-near-{sign}", bases, scalar_for(dtype, exponent))
    suite.valid(_TENSOR_SCALAR, "double-exponent", tensor(FLOAT16, 111), scalar(FLOAT64, 1.3), out=FLOAT32)
    suite.valid("aclnnInplacePowTensorScalar", "exponent", _LEFT_ALONE, scalar(FLOAT32, 1))


def _add_other_socs(suite: Suite) -> None:
    for soc in (ASCEND950, ASCEND910B, ASCEND910):
        for dtype in (FLOAT16, INT8, INT64):
            for value in (1, 2, 3, 5):
                suite.valid(_TENSOR_SCALAR, "routes", tensor(dtype, 111), scalar_for(dtype, value), soc=soc)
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
    suite.refused(floats, "no-bf16", ASCEND310P, exponent=scalar(BFLOAT16, 2))


POW = register(
    elementwise(
        power.POW,
        _oracle,
        Elementwise(operand_count=2, typical_scalars=(1.7, 4.6)),
        [_add_exponents_and_bases, _add_other_socs],
        inputs={"self": usually(_usual_bases), "exponent": usually(_usual_exponents)},
        numerics=_numerics,
        shows_nothing=_shows_nothing,
        torch="pow",
    )
)
register(kernel_of(POW, power.POW_KERNEL))
register(unary(power.EXP2, from_operands(oracles.exp2), input_range=(-10, 10), torch="exp2"))
