"""Cast."""

from opsim.answers import OVERLOOKED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, declare
from opsim.contracts.operands import TensorType
from opsim.contracts.rules import Out
from opsim.contracts.violations import require
from opsim.dtypes import NUMERIC, DType
from opsim.formats import Format


def _cast(call: Call, source: TensorType, dtype: DType) -> Out:
    for out in call.outputs:
        require(
            source.format in (Format.ND, out.format),
            "same-format",
            "only ND can change its format",
            OVERLOOKED,
        )
    return Out(dtype, source.shape, source.format)


CAST = declare(
    "aclnnCast",
    f"{IN} self, aclDataType dtype, {OUT} out",
    dtypes={"self out": NUMERIC},
    rule=_cast,
    cann={"output-dtype": OVERLOOKED},
    kernel_attributes={"dtype": "dst_type"},
)
