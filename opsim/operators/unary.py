"""Mathematical functions of one element."""

from opsim.answers import NOT_OFFERED, OVERLOOKED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, by_arch, declare
from opsim.contracts.elementwise import (
    UNARY,
    computed_in,
    in_one_format,
    inexact,
    integers_as_output,
    unary_kernel,
)
from opsim.contracts.forms import in_place
from opsim.contracts.operands import TensorType
from opsim.contracts.rules import Out, like_first
from opsim.dtypes import (
    BOOL,
    COMPLEX64,
    COMPLEXES,
    CORE_FLOATS,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT8,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    UINT8,
    WIDE_UNSIGNED,
    DType,
)
from opsim.socs import ASCEND950, Arch

_SMALL_INTEGERS = (INT8, UINT8, INT32)


def _absolute(call: Call, source: TensorType) -> Out:
    return Out(FLOAT32 if source.dtype is COMPLEX64 else source.dtype, source.shape, source.format)


def _negative(call: Call, source: TensorType) -> Out:
    return Out(source.dtype, source.shape, source.format, cast_from=source.dtype)


def _dtype_of_root(call: Call, dtype: DType) -> DType:
    if dtype is INT64:
        return FLOAT64
    return FLOAT32 if dtype.is_integral else dtype


ABS = declare(
    "aclnnAbs",
    UNARY,
    dtypes=by_arch((*FLOATS, *INTEGERS, BOOL), {Arch.DAV_2201: [COMPLEX64], Arch.DAV_3510: [COMPLEX64]}),
    rule=in_one_format(_absolute),
    cann={"private-format": NOT_OFFERED},
)
COS = inexact("aclnnCos", STANDARD, f"{IN} input, {OUT} out", forms=[in_place()])
EXP = inexact("aclnnExp", (*FLOATS, *COMPLEXES, BOOL, INT64), forms=[in_place()])
LOG = inexact("aclnnLog", STANDARD, forms=[in_place()])
NEG = declare(
    "aclnnNeg",
    UNARY,
    dtypes={"self out": (*FLOATS, INT8, INT32, INT64, *COMPLEXES)},
    rule=_negative,
    cann={"cast": NOT_OFFERED},
    forms=[in_place()],
)
RSQRT = inexact("aclnnRsqrt", STANDARD, rule=integers_as_output, forms=[in_place()])
SIGN = declare(
    "aclnnSign",
    f"{IN} self, {OUT} result",
    writes="result",
    dtypes=(*FLOATS, INT32, INT64, BOOL, *COMPLEXES),
    rule=like_first,
    cann={"rank": OVERLOOKED, "no-bf16": OVERLOOKED},
)
SIGN_KERNEL = unary_kernel("Sign", (*CORE_FLOATS, *INTEGERS, *WIDE_UNSIGNED))
SIN = inexact("aclnnSin", STANDARD, forms=[in_place()])
SIN_KERNEL = unary_kernel("Sin", CORE_FLOATS)
SQRT = inexact(
    "aclnnSqrt",
    STANDARD,
    rule=computed_in(_dtype_of_root),
    cann={"no-bf16": OVERLOOKED},
    forms=[in_place(suffix="", cann={"no-bf16": NOT_OFFERED})],
)
SQRT_KERNEL = unary_kernel("Sqrt", CORE_FLOATS)
SQRT_GRAD_KERNEL = unary_kernel("SqrtGrad", CORE_FLOATS, inputs="y dy", output="z")
SQUARE = declare(
    "aclnnSquare",
    UNARY,
    dtypes=(*CORE_FLOATS, INT32, INT64),
    socs=[ASCEND950],
    rule=in_one_format(like_first),
    cann={"soc": NOT_OFFERED, "private-format": NOT_OFFERED},
)
SQUARE_KERNEL = unary_kernel("Square", (*CORE_FLOATS, INT32, INT64))
TRUNC = declare(
    "aclnnTrunc",
    UNARY,
    dtypes=by_arch(CORE_FLOATS, {Arch.DAV_3510: _SMALL_INTEGERS}),
    rule=like_first,
    forms=[in_place()],
)
TRUNC_KERNEL = unary_kernel("Trunc", (*CORE_FLOATS, *_SMALL_INTEGERS))
