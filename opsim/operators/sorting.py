"""Operators that put the elements along an axis in order."""

from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, by_arch, declare
from opsim.contracts.operands import TensorType
from opsim.contracts.rules import Out, is_one_element, require_axis, with_length
from opsim.contracts.violations import Violation
from opsim.dtypes import FLOATS, INT64, INTEGERS, WIDE_UNSIGNED
from opsim.socs import ASCEND310B, Arch, all_but


def _topk(call: Call, source: TensorType, k: int, dim: int, *flags: bool) -> tuple[Out, ...]:
    axis = require_axis(source, dim)
    if not 0 <= k <= (source.shape or (1,))[axis]:
        raise Violation("k-range", f"k must be between 0 and the length of axis {axis}, not {k}")
    shape = with_length(source.shape, axis, k) if source.shape or k else (0,)
    return tuple(Out(dtype, shape, also_fits=is_one_element(shape)) for dtype in (source.dtype, INT64))


TOPK = declare(
    "aclnnTopk",
    f"{IN} self, int64_t k, int64_t dim, bool largest, bool sorted, {OUT} valuesOut, {OUT} indicesOut",
    writes="valuesOut indicesOut",
    dtypes=by_arch((*FLOATS, *INTEGERS), {Arch.DAV_3510: WIDE_UNSIGNED}),
    socs=all_but(ASCEND310B),
    rule=_topk,
)
