"""Mul, and Div, which is a true division."""

from typing import Any

from opsim.answers import NOT_OFFERED, OVERLOOKED, Answer
from opsim.contracts.call import Call
from opsim.contracts.declaring import by_arch, declare
from opsim.contracts.elementwise import BINARY, binary_kernel, is_double_on_integers, widened_for
from opsim.contracts.forms import in_place, with_scalar
from opsim.contracts.operands import ScalarSpec, TensorType
from opsim.contracts.rules import Out, broadcast_shape, promoted_pair, require_on_soc
from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEX64,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    HALVES,
    INT8,
    INT16,
    INT32,
    INT64,
    STANDARD,
    UINT8,
)
from opsim.promotion import promote
from opsim.socs import Arch, Soc

_UNROUNDED_DIVISORS = {FLOAT16: (FLOAT32, BFLOAT16), BFLOAT16: (FLOAT32, FLOAT16, FLOAT64)}


def _product(call: Call, source: TensorType, other: Any) -> Out:
    natural = compute = promoted_pair(call.soc, source, other)
    if type(other) is ScalarSpec and call.soc.is_regbase:
        compute = widened_for(call, natural, other)
    elif type(other) is ScalarSpec:
        is_bool_by_double = source.dtype is BOOL and other.dtype is FLOAT64
        if (
            is_bool_by_double
            or is_double_on_integers(call, source, other)
            or source.dtype is natural is BFLOAT16
        ):
            compute = FLOAT32
    return Out(natural, broadcast_shape(source, other), cast_from=compute)


def _cast_of_product(call: Call) -> Answer:
    """CANN checks the cast of a product with a scalar only on DAV_3510, and any other only before it."""
    return NOT_OFFERED if call.soc.is_regbase == (type(call.inputs[1]) is ScalarSpec) else OVERLOOKED


def _quotient(call: Call, source: TensorType, other: Any) -> Out:
    general = promoted_pair(call.soc, source, other)
    natural = compute = FLOAT32 if general.is_integral else general
    if type(other) is ScalarSpec:
        require_on_soc(call.soc, other.dtype)
        is_widened = source.dtype.is_integral or (call.soc.is_regbase and source.dtype in HALVES)
        compute = FLOAT32 if is_widened else source.dtype
        # Only a complex scalar has a say in the dtype.
        if other.dtype.kind == "complex":
            compute = promote(compute, other.dtype) or natural
    return Out(natural, broadcast_shape(source, other), cast_from=compute)


def keeps_divisor_unrounded(soc: Soc, source: Any, scalar: Any) -> bool:
    """Tell whether DAV_2201 divides a 16-bit tensor by this scalar without rounding it to 16 bits."""
    return soc.arch is Arch.DAV_2201 and scalar.dtype in _UNROUNDED_DIVISORS.get(source.dtype, ())


MUL = declare(
    "aclnnMul",
    BINARY,
    dtypes={"self other out": STANDARD},
    rule=_product,
    cann={"cast": _cast_of_product},
    forms=[with_scalar("other", cann={"rank": OVERLOOKED}), in_place(cann={"rank": OVERLOOKED})],
)
MUL_KERNEL = binary_kernel(
    "Mul",
    by_arch(
        (*CORE_FLOATS, INT32, INT64, INT8, UINT8, BOOL),
        {Arch.DAV_2201: [COMPLEX64], Arch.DAV_3510: [COMPLEX64, INT16, FLOAT64]},
    ),
    mixes_halves=True,
)
DIV = declare(
    "aclnnDiv",
    BINARY,
    dtypes={"self other out": STANDARD},
    rule=_quotient,
    cann={"cast": OVERLOOKED, "private-format": NOT_OFFERED},
    forms=[with_scalar("other", dtypes={"other": STANDARD}), in_place()],
    kernel="RealDiv",
)
