"""Add and Sub: self + alpha * other, and self - alpha * other."""

from typing import Any

from opsim.answers import OVERLOOKED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, SCALAR, by_arch, declare
from opsim.contracts.elementwise import binary_kernel, is_double_on_integers, widened_for
from opsim.contracts.forms import in_place, with_scalar
from opsim.contracts.operands import ScalarSpec
from opsim.contracts.rules import Out, broadcast_shape, promoted_pair
from opsim.contracts.violations import refuse
from opsim.dtypes import (
    BOOL,
    COMPLEX64,
    CORE_FLOATS,
    FLOAT32,
    HALVES,
    INT8,
    INT32,
    INT64,
    NUMERIC,
    STANDARD,
    UINT8,
)
from opsim.promotion import can_cast
from opsim.socs import ASCEND910B, Arch

_PARAMETERS = f"{IN} self, {IN} other, {SCALAR} alpha, {OUT} out"
_DTYPES = {"self other out": STANDARD, "alpha": NUMERIC}


def _scaled_sum(call: Call, first: Any, second: Any, alpha: ScalarSpec) -> Out:
    # AddV3, whose scalar comes first, has no rules of its own for DAV_3510.
    is_v3 = type(first) is ScalarSpec
    natural = compute = promoted_pair(ASCEND910B if is_v3 else call.soc, first, second)
    if ((is_v3 or type(second) is ScalarSpec) and is_double_on_integers(call, first, second)) or (
        is_v3 and natural in HALVES and second.dtype in HALVES
    ):
        compute = FLOAT32
    elif type(second) is ScalarSpec:
        compute = widened_for(call, natural, second, alpha)
    if not can_cast(alpha.dtype, INT64 if compute is BOOL else compute):
        refuse("alpha-dtype", f"a {alpha.dtype} alpha cannot be cast to the promoted dtype {compute}")
    return Out(natural, broadcast_shape(first, second), cast_from=compute)


ADD = declare(
    "aclnnAdd",
    _PARAMETERS,
    dtypes=_DTYPES,
    rule=_scaled_sum,
    forms=[
        with_scalar("other"),
        with_scalar(
            "self",
            "aclnnAddV3",
            header="add_v3",
            dtypes={"other": (*CORE_FLOATS, INT32, INT8)},
            cann={"no-bf16": OVERLOOKED},
        ),
        in_place(is_const=True),
    ],
)
ADD_KERNEL = binary_kernel(
    "Add",
    by_arch(
        (*CORE_FLOATS, INT32, INT64, INT8, UINT8, BOOL),
        {Arch.DAV_2201: [COMPLEX64], Arch.DAV_3510: [COMPLEX64]},
    ),
    mixes_halves=True,
)
SUB = declare(
    "aclnnSub", _PARAMETERS, dtypes=_DTYPES, rule=_scaled_sum, forms=[with_scalar("other"), in_place()]
)
