"""Operators that make or take quantized values."""

from opsim.answers import NOT_OFFERED, OVERLOOKED, TOLERATED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, by_arch, declare
from opsim.contracts.operands import TensorType
from opsim.contracts.rules import Out, require_same_dtype
from opsim.contracts.violations import Violation, require
from opsim.dtypes import FLOAT8S, FLOAT32, HALVES, INT4, INT8, INT32
from opsim.socs import ASCEND310B, NEWER_ARCHS, Arch, all_but

_ROW_MULTIPLES = {INT4: 2, INT32: 8}  # An int32 holds eight int4.


def _dynamic_quant(call: Call, x: TensorType, smooth: TensorType | None) -> tuple[Out, Out]:
    if len(x.shape) < 2:
        raise Violation("few-axes", "x must have at least two axes")
    rows, length, target = x.shape[:-1], x.shape[-1], call.out_dtype or INT8
    if smooth is not None:
        require_same_dtype(call, x, smooth)
        require(smooth.shape == (length,), "smooth-shape", "the smooth scales must be as long as a row of x")
    if call.soc.arch not in NEWER_ARCHS:
        require(smooth is None, "smoothing", f"{call.soc} ignores the smooth scales", OVERLOOKED)
        require(length % 32 == 0, "row-blocks", "a row must be whole blocks of 32", OVERLOOKED)
    require(length % _ROW_MULTIPLES.get(target, 1) == 0, "packed-row", f"a row cannot be packed as {target}")
    require(length or 0 in rows, "empty-row", "an empty row has no scale", TOLERATED)
    if target is INT4:
        require(call.out.is_contiguous, "strided-output", "an int4 output must be contiguous", OVERLOOKED)
    return Out(INT8, (*rows, length // 8 if target is INT32 else length), has_any_dtype=True), Out(
        FLOAT32, rows
    )


DYNAMIC_QUANT = declare(
    "aclnnDynamicQuant",
    f"{IN} x, {IN} smoothScalesOptional, {IN} yOut, {IN} scaleOut",
    writes="yOut scaleOut",
    optional="smoothScalesOptional",
    dtypes={
        "x": HALVES,
        "yOut": by_arch([INT8], {Arch.DAV_2201: (INT4, INT32), Arch.DAV_3510: (INT4, INT32, *FLOAT8S)}),
    },
    socs=all_but(ASCEND310B),
    rule=_dynamic_quant,
    cann={"soc": NOT_OFFERED},
)
