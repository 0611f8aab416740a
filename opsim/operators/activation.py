"""Activation functions."""

from opsim.answers import NOT_OFFERED, OVERLOOKED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, declare
from opsim.contracts.elementwise import (
    UNARY,
    in_float32,
    in_one_format,
    inexact,
    integers_as_output,
    unary_kernel,
)
from opsim.contracts.forms import in_place
from opsim.contracts.operands import TensorType
from opsim.contracts.rules import Out, broadcast_shape, like_first, promoted
from opsim.contracts.violations import require
from opsim.dtypes import BOOL, CORE_FLOATS, INT8, INT32, INT64, INTEGERS, STANDARD, UINT8
from opsim.socs import ASCEND310B, all_but

GELU = declare("aclnnGelu", UNARY, dtypes=CORE_FLOATS, rule=like_first, cann={"private-format": NOT_OFFERED})
RELU = declare(
    "aclnnRelu",
    f"{IN} self, {IN} out",
    dtypes=(*CORE_FLOATS, INT8, INT32, INT64, UINT8),
    rule=like_first,
    forms=[in_place()],
)
SIGMOID = inexact("aclnnSigmoid", STANDARD, rule=integers_as_output, forms=[in_place()])
SILU = declare("aclnnSilu", UNARY, dtypes=CORE_FLOATS, rule=like_first, takes_any_rank=True)
TANH = inexact(
    "aclnnTanh",
    (*CORE_FLOATS, *INTEGERS, BOOL),
    outputs=CORE_FLOATS,
    rule=in_one_format(in_float32),
    cann={"private-format": NOT_OFFERED},
    forms=[in_place()],
)
TANH_KERNEL = unary_kernel("Tanh", CORE_FLOATS)


def _gelu_backward(call: Call, gradient: TensorType, source: TensorType, approximate: str) -> Out:
    require(approximate in ("none", "tanh"), "approximate", 'approximate must be "none" or "tanh"')
    return Out(promoted(gradient, source), broadcast_shape(gradient, source))


GELU_BACKWARD_V2 = declare(
    "aclnnGeluBackwardV2",
    f"{IN} gradOutput, {IN} self, char* approximate, {OUT} gradInput",
    writes="gradInput",
    dtypes={"gradOutput self gradInput": CORE_FLOATS},
    socs=all_but(ASCEND310B),
    rule=_gelu_backward,
    # CANN checks only the promoted dtype.
    cann={
        "rank": OVERLOOKED,
        "dtype": lambda call: OVERLOOKED if call.out_dtype in CORE_FLOATS else NOT_OFFERED,
    },
)
