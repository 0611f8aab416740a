"""Activation functions."""

from opsim.answers import NOT_OFFERED
from opsim.contracts.declaring import IN, declare
from opsim.contracts.elementwise import (
    UNARY,
    in_float32,
    in_one_format,
    inexact,
    integers_as_output,
    unary_kernel,
)
from opsim.contracts.forms import in_place
from opsim.contracts.rules import like_first
from opsim.dtypes import BOOL, CORE_FLOATS, INT8, INT32, INT64, INTEGERS, STANDARD, UINT8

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
