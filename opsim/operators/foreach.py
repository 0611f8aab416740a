"""Operators that treat each tensor of a list alike."""

from collections.abc import Sequence

from opsim.answers import BY_TILING, NOT_OFFERED, NOT_OFFERED_BY_TILING, REFUSED, TOLERATED, Answer
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, LIST, SCALAR, by_arch, declare
from opsim.contracts.forms import foreach, like_each_entry
from opsim.contracts.operands import ScalarSpec, TensorType
from opsim.contracts.rules import Out, require_contiguous_outputs
from opsim.contracts.violations import require
from opsim.dtypes import (
    BFLOAT16,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT16,
    INT32,
    INT64,
    UINT8,
    DType,
)
from opsim.operators import addition
from opsim.socs import ASCEND910_93, ASCEND910B, ASCEND950, Arch

# For each dtype of the tensors: that of the scalar, and a wider one that an aclScalar may have too.
SCALAR_DTYPES = {
    FLOAT32: (FLOAT32, FLOAT64),
    FLOAT16: (FLOAT16, FLOAT64),
    BFLOAT16: (FLOAT32, FLOAT64),
    INT32: (INT32, INT64),
}
LONGEST_V1_LIST = 256
_SOCS = (ASCEND910_93, ASCEND910B, ASCEND950)


def _with_scalar(call: Call, sources: Sequence[TensorType], scalar: ScalarSpec) -> list[Out]:
    outs = like_each_entry(call, sources)
    require_contiguous_outputs(call)
    for dtype in [source.dtype for source in sources[:1]]:
        require(
            scalar.dtype in SCALAR_DTYPES[dtype],
            "scalar-dtype",
            f"{dtype} tensors take no {scalar.dtype} scalar",
        )
        is_outside = scalar.value < dtype.bounds[0] or scalar.value > dtype.bounds[1]
        require(
            scalar.dtype is dtype or not is_outside,
            "scalar-range",
            f"the scalar is outside the range of {dtype}",
        )
    return outs


def _with_scalar_tensor(call: Call, sources: Sequence[TensorType], scalar: TensorType) -> list[Out]:
    message = f"only V2 takes more than {LONGEST_V1_LIST} tensors"
    require(len(sources) <= LONGEST_V1_LIST, "long-list", message, NOT_OFFERED)
    outs = like_each_entry(call, sources)
    require_contiguous_outputs(call)
    for dtype in [SCALAR_DTYPES[source.dtype][0] for source in sources[:1]]:
        require(scalar.dtype is dtype, "scalar-dtype", f"scalar must be {dtype}")
        require(scalar.size == 1, "scalar-size", "scalar must hold one element", BY_TILING)
    return outs


def _dtype_of_entry(call: Call) -> Answer:
    """The kernel is chosen by the first entry of each list, and only its tiling sees the others."""
    return BY_TILING if call.inputs[0][0].dtype is call.out[0].dtype else REFUSED


def _shape_of_entry(call: Call) -> Answer:
    """The first version also takes a larger output, and fills its front."""
    has_room = all(out.size >= source.size for source, out in zip(call.inputs[0], call.out))
    return TOLERATED if has_room else BY_TILING


FOREACH_MINIMUM_SCALAR_V2 = declare(
    "aclnnForeachMinimumScalarV2",
    f"{LIST} x, {SCALAR} scalar, aclTensorList* out",
    dtypes=tuple(SCALAR_DTYPES),
    socs=_SOCS,
    rule=_with_scalar,
    cann={"private-format": NOT_OFFERED, "soc": NOT_OFFERED},
    suite="foreach_minimum_scalar",
)
# The first version is generated around its kernel, and leaves most checks to the tiling.
FOREACH_MINIMUM_SCALAR = declare(
    "aclnnForeachMinimumScalar",
    f"{LIST} x, {IN} scalar, {LIST} out",
    dtypes=tuple(SCALAR_DTYPES),
    socs=_SOCS,
    rule=_with_scalar_tensor,
    cann={
        "rank": NOT_OFFERED_BY_TILING,
        "same-dtype": BY_TILING,
        "output-dtype": _dtype_of_entry,
        "output-shape": _shape_of_entry,
        "short-output-list": BY_TILING,
        "long-output-list": NOT_OFFERED_BY_TILING._replace(is_enforced=False),
    },
)


def alpha_dtypes(dtype: DType) -> tuple[DType, DType]:
    return SCALAR_DTYPES[INT32 if dtype.is_integral else dtype]


def _with_alpha(
    call: Call, firsts: Sequence[TensorType], seconds: Sequence[TensorType], alpha: ScalarSpec
) -> list[Out]:
    for dtype in [first.dtype for first in firsts[:1]]:
        require(
            alpha.dtype in alpha_dtypes(dtype), "alpha-dtype", f"{dtype} tensors take no {alpha.dtype} alpha"
        )
    return like_each_entry(call, firsts, seconds, alpha)


FOREACH_ADD_LIST_V2 = foreach(
    "aclnnForeachAddListV2",
    of=addition.ADD,
    names="x1 x2 alpha out",
    dtypes=by_arch((*CORE_FLOATS, INT32), {Arch.DAV_2201: (INT16, INT8, UINT8)}),
    socs=_SOCS,
    rule=_with_alpha,
    cann=dict.fromkeys(("private-format", "soc", "long-output-list"), NOT_OFFERED)
    | {"short-output-list": REFUSED},
)
