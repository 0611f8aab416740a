"""Pow and Exp2."""

import math
from typing import Any

from opsim.answers import NOT_OFFERED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, by_arch, declare
from opsim.contracts.elementwise import binary_kernel, computed_in, inexact
from opsim.contracts.forms import in_place, with_scalar
from opsim.contracts.operands import ScalarSpec
from opsim.contracts.rules import Out, broadcast_shape, promoted_pair, require_cast, require_on_soc
from opsim.contracts.violations import require
from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    CORE_FLOATS,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT8,
    INT16,
    INT32,
    INTEGERS,
    STANDARD,
    UINT8,
    DType,
)
from opsim.promotion import promote
from opsim.socs import Arch


def _power(call: Call, base: Any, exponent: Any) -> Out:
    natural = compute = promoted_pair(call.soc, base, exponent)
    scalars = [each for each in (base, exponent) if type(each) is ScalarSpec]
    for scalar in scalars:
        require_on_soc(call.soc, scalar.dtype)
    is_narrowed = exponent.dtype is FLOAT64 and call.out_dtype is FLOAT32 and natural.kind == "float"
    if scalars and is_narrowed and not call.soc.is_regbase:
        compute = FLOAT32
    require(compute is not BOOL, "both-bool", "the base and the exponent cannot both be bool")
    for out in call.outputs:
        require_cast(promote(base.dtype, exponent.dtype) or compute, out.dtype)
    if type(exponent) is ScalarSpec and call.soc.is_regbase and base.size and compute is not BOOL:
        _check_exponent(call, exponent.value, compute)
    return Out(natural, broadcast_shape(base, exponent), cast_from=compute)


def _check_exponent(call: Call, value: Any, compute: DType) -> None:
    parts = [abs(part) for part in (value.real, value.imag) if math.isfinite(part)]
    fits = max(parts, default=0) <= compute.bounds[1]
    require(fits, "exponent-overflow", f"the exponent overflows {compute}", NOT_OFFERED)
    is_negative = compute.is_integral and value < 0
    require(
        not is_negative,
        "negative-exponent",
        f"{call.soc} takes no negative exponent for integers",
        NOT_OFFERED,
    )


POW = declare(
    "aclnnPowTensorTensor",
    f"{IN} self, {IN} exponent, {OUT} out",
    dtypes={"self exponent out": STANDARD},
    rule=_power,
    suite="pow",
    forms=[
        with_scalar(
            "exponent",
            "aclnnPowTensorScalar",
            header="pow",
            dtypes={"exponent": STANDARD},
            has_const_output=True,
        ),
        with_scalar(
            "self", "aclnnPowScalarTensor", header="pow", dtypes={"self": STANDARD}, has_const_output=True
        ),
        in_place(suffix="", is_const=True, but=["aclnnPowScalarTensor"]),
    ],
)
POW_KERNEL = binary_kernel("Pow", by_arch((*CORE_FLOATS, INT32, INT8, UINT8), {Arch.DAV_3510: [INT16]}))
EXP2 = inexact(
    "aclnnExp2",
    (*FLOATS, *INTEGERS, BOOL),
    rule=computed_in(lambda call, dtype: FLOAT32 if dtype.is_integral or dtype is BFLOAT16 else dtype),
    suite="pow",
    forms=[in_place()],
)
