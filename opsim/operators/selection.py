"""Operators that choose between two tensors, element by element."""

from opsim.answers import OVERLOOKED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, declare
from opsim.contracts.elementwise import BINARY
from opsim.contracts.operands import TensorType
from opsim.contracts.rules import Out, broadcast_shape, promoted
from opsim.dtypes import BOOL, FLOATS, INTEGERS, NUMERIC, UINT8
from opsim.promotion import promote_with_scalar
from opsim.socs import ASCEND910B

_ORDERED = {"self other out": (*FLOATS, *INTEGERS, BOOL)}


def _extremum(call: Call, first: TensorType, second: TensorType) -> Out:
    natural = compute = promoted(first, second)
    if call.soc.is_regbase:
        # Here a rank-0 tensor beside a larger one counts as a scalar does on the other chips.
        lower, higher = sorted((first, second), key=lambda each: len(each.shape))
        if higher.shape and not lower.shape:
            natural = compute = promote_with_scalar(higher.dtype, lower.dtype, ASCEND910B) or natural
        # Two tensors of one integer dtype are cast to the output's before they are compared.
        out = call.out_dtype or natural
        if first.dtype is second.dtype and first.dtype.kind == out.kind == "int":
            compute = out
    return Out(natural, broadcast_shape(first, second), cast_from=compute)


def _where(call: Call, condition: TensorType, chosen: TensorType, other: TensorType) -> Out:
    dtype = promoted(chosen, other)
    return Out(dtype, broadcast_shape(condition, chosen, other), has_any_dtype=dtype is not BOOL)


MAXIMUM = declare("aclnnMaximum", BINARY, dtypes=_ORDERED, rule=_extremum)
MINIMUM = declare("aclnnMinimum", BINARY, dtypes=_ORDERED, rule=_extremum)
S_WHERE = declare(
    "aclnnSWhere",
    f"{IN} condition, {IN} self, {IN} other, {OUT} out",
    dtypes={"self other out": NUMERIC, "condition": (BOOL, UINT8)},
    rule=_where,
    cann={"output-dtype": OVERLOOKED},
    kernel="SelectV2",
)
