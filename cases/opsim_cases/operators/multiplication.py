"""Mul and Div."""

import math

from opsim.contracts.call import Call
from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    HALVES,
    INT16,
    INT32,
    INT64,
    UINT32,
)
from opsim.operators import multiplication
from opsim.socs import ASCEND910, ASCEND910B, ASCEND950
from opsim_cases import values
from opsim_cases.constructors.elementwise import (
    compute_dtype,
    elementwise,
    kernel_of,
    leaves_operand_alone,
    promoting_numerics,
)
from opsim_cases.model import ScalarSpec
from opsim_cases.op import Numerics, from_operands, register
from opsim_cases.precisions import casts_to
from opsim_cases.samples.elementwise import Elementwise
from opsim_cases.samples.suite import Suite, scalar, tensor
from opsim_oracles import multiplication as oracles


def _product_numerics(call: Call) -> Numerics:
    source, other = call.inputs
    if call.soc.is_regbase:
        has_own_kernel = source.dtype in HALVES and other.dtype.kind == "float"
    else:
        has_own_kernel = source.dtype is BFLOAT16 and other.dtype is FLOAT64
    if has_own_kernel and type(other) is ScalarSpec:
        return Numerics("muls", FLOAT32, source.dtype, casts_to(FLOAT32, source, other), promotes=True)
    compute = compute_dtype(call)
    roundings = {} if compute.is_integral else casts_to(compute, source, other)
    return Numerics("mul", compute, compute, roundings, promotes=True)


def _add_factors(suite: Suite) -> None:
    for dtype in suite.dtypes("aclnnMuls", (*CORE_FLOATS, INT32, INT64)):
        for value in values.special_values(dtype):
            # Only beside a large tensor does a subnormal factor leave anything.
            data = {"magnitude": (1e20, 1e30)} if 0 < abs(value) < 1e-30 else {}
            factors = tensor(dtype, 111, **data), scalar(dtype, value)
            suite.valid("aclnnMuls", "special-scalar", *factors, signed_zero=True)
        for value in (1e-8, 1.0001, 0.1, 7e4):
            data = {"magnitude": (10, 6e4)} if dtype is FLOAT16 and value < 1e-7 else {}
            suite.valid("aclnnMuls", "scalar", tensor(dtype, 111, **data), scalar(FLOAT64, value))
    for soc in (ASCEND950, ASCEND910B):
        for dtype in (*HALVES, INT16, INT32, BOOL):
            for number in (scalar(FLOAT64, 0.1), scalar(INT64, 3), scalar(INT64, 2049)):
                suite.valid("aclnnMuls", "routes", tensor(dtype, 111), number, soc=soc)
        suite.valid("aclnnMuls", "routes", tensor(INT32, 111), scalar(FLOAT64, 0.1), out=FLOAT32, soc=soc)
    # Each form checks the cast only on some SoCs.
    tensors = suite.control("aclnnMul", tensor(FLOAT16, 7), tensor(FLOAT16, 7), soc=ASCEND910B)
    suite.refused(tensors, "cast", out=tensor(INT32, 7))
    with_scalar = suite.control("aclnnMuls", tensor(FLOAT16, 7), scalar(FLOAT32, 2), soc=ASCEND950)
    suite.refused(with_scalar, "cast", out=tensor(INT32, 7))


def _quotient_numerics(call: Call) -> Numerics:
    source, other = call.inputs
    if type(other) is ScalarSpec and multiplication.keeps_divisor_unrounded(call.soc, source, other):
        return Numerics("mixed", FLOAT32, source.dtype, casts_to(FLOAT32, source, other), promotes=True)
    return promoting_numerics(call)


def _add_divisors(suite: Suite) -> None:
    for dtype in suite.dtypes("aclnnDivs", CORE_FLOATS):
        for value in (0.0, -0.0, 1, 1.0001, 1e-3, 7e4, math.inf, math.nan):
            suite.valid("aclnnDivs", "scalar", tensor(dtype, 111), scalar(FLOAT32, value))
    for soc in (ASCEND950, ASCEND910B, ASCEND910):
        suite.valid("aclnnDivs", "routes", tensor(FLOAT16, 111), scalar(FLOAT32, 0.1), soc=soc)
    control = suite.control("aclnnDivs", tensor(FLOAT32, 7), scalar(FLOAT32, 2))
    suite.refused(control, "scalar-dtype", other=scalar(UINT32, 2))
    suite.refused(control, "no-bf16-scalar", ASCEND910, other=scalar(BFLOAT16, 2))


_CASES = Elementwise(operand_count=2)
MUL = register(
    elementwise(
        multiplication.MUL,
        from_operands(oracles.multiply),
        _CASES,
        [_add_factors],
        numerics=_product_numerics,
        shows_nothing=leaves_operand_alone,
        may_flush=False,
        torch="mul",
    )
)
register(kernel_of(MUL, multiplication.MUL_KERNEL))
register(
    elementwise(
        multiplication.DIV,
        from_operands(oracles.divide),
        _CASES,
        [_add_divisors],
        numerics=_quotient_numerics,
        shows_nothing=leaves_operand_alone,
        torch="div",
    )
)
