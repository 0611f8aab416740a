"""Softmax along one axis, and the norms over the trailing axes."""

import math

from opsim.answers import BY_FINAL_COPY, BY_TILING, NOT_OFFERED_BY_TILING, REFUSED, TOLERATED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, INTS, OUT, declare
from opsim.contracts.operands import TensorType, tensors_in
from opsim.contracts.rules import Out, is_one_element, require_axis, require_dtype
from opsim.contracts.violations import Violation, require
from opsim.dtypes import CORE_FLOATS, FLOAT32, FLOATS
from opsim.shapes import Shape, reduced_shape
from opsim.socs import ASCEND310B, ASCEND310P, NEWER_ARCHS, all_but

_LEAST_ROW_BYTES_ON_310P = 32


def last_axes(source: TensorType, normalized: Shape) -> tuple[int, ...]:
    """Return the axes over which a norm works."""
    return tuple(range(len(source.shape) - len(normalized), len(source.shape)))


def _softmax(call: Call, source: TensorType, dim: int) -> Out:
    require_axis(source, dim)
    return Out(source.dtype, source.shape, has_any_dtype=True)


def _shape_per_row(source: TensorType, normalized: Shape, name: str) -> Shape:
    if not normalized or source.shape[-len(normalized) :] != normalized:
        message = f"{name}, {list(normalized)}, must be the last axes of the input, {list(source.shape)}"
        raise Violation("normalized-shape", message)
    return reduced_shape(source.shape, last_axes(source, normalized), keep_dims=True)


def _layer_norm(
    call: Call,
    source: TensorType,
    normalized: Shape,
    weight: TensorType | None,
    bias: TensorType | None,
    eps: float,
) -> tuple[Out, ...]:
    per_row, factors = _shape_per_row(source, normalized, "normalizedShape"), tensors_in(weight, bias)
    for factor in factors:
        require_dtype(call, factor, dict.fromkeys((source.dtype, FLOAT32)))
        require(factor.shape == normalized, "weight-shape", "weight and bias must have normalizedShape")
    require(len({each.dtype for each in factors}) < 2, "same-dtype", "weight and bias must have one dtype")
    # Only ascend950 checks the shapes of mean and rstd before the final copy.
    statistic = Out(
        FLOAT32,
        per_row,
        has_any_dtype=True,
        also_fits=None if call.soc.is_regbase else is_one_element(per_row),
        wrong_shape=REFUSED if call.soc.is_regbase else BY_FINAL_COPY,
    )
    return Out(source.dtype, source.shape, has_any_dtype=True), statistic, statistic


def _rms_norm(call: Call, source: TensorType, gamma: TensorType, eps: float) -> tuple[Out, ...]:
    # The older chips have no kernel for a float32 gamma with a float16 x.
    is_newer = call.soc.arch in NEWER_ARCHS
    require_dtype(call, gamma, dict.fromkeys((source.dtype, FLOAT32)) if is_newer else [source.dtype])
    for out, dtype in zip(call.outputs, (source.dtype, FLOAT32)):
        require_dtype(call, out, [dtype])
    per_row = _shape_per_row(source, gamma.shape, "the shape of gamma")
    require(gamma.size, "empty-gamma", "gamma must not be empty", NOT_OFFERED_BY_TILING)
    require(not eps < 0, "epsilon", "epsilon must not be negative", BY_TILING)
    if call.soc is ASCEND310P and gamma.size:
        is_long = source.shape[-1] * source.dtype.size >= _LEAST_ROW_BYTES_ON_310P
        message = f"{call.soc} needs a last axis of at least {_LEAST_ROW_BYTES_ON_310P} bytes"
        require(is_long, "short-row", message, TOLERATED)

    def lacks_only_ones(rstd: TensorType) -> bool:
        return rstd.shape == per_row[: len(rstd.shape)] and rstd.size == math.prod(per_row)

    def has_room(rstd: TensorType) -> bool:
        """CANN asks only that each axis be 1 or that of x, and overruns an rstd that is too short."""
        fits = all((length,) in ((1,), source.shape[at : at + 1]) for at, length in enumerate(rstd.shape))
        return fits and rstd.size >= math.prod(per_row)

    is_spacious = bool(call.outputs) and has_room(call.outputs[1])
    return (
        Out(source.dtype, source.shape, has_any_dtype=True, wrong_shape=BY_TILING),
        Out(
            FLOAT32,
            per_row,
            has_any_dtype=True,
            also_fits=lacks_only_ones,
            wrong_shape=TOLERATED if is_spacious else BY_TILING,
        ),
    )


SOFTMAX = declare(
    "aclnnSoftmax", f"{IN} self, int64_t dim, {OUT} out", dtypes={"self out": FLOATS}, rule=_softmax
)
LAYER_NORM = declare(
    "aclnnLayerNorm",
    f"{IN} input, {INTS} normalizedShape, {IN} weightOptional, {IN} biasOptional, double eps, "
    f"{OUT} out, {OUT} meanOutOptional, {OUT} rstdOutOptional",
    writes="out meanOutOptional rstdOutOptional",
    dtypes={"input weightOptional biasOptional out meanOutOptional rstdOutOptional": CORE_FLOATS},
    rule=_layer_norm,
)
RMS_NORM = declare(
    "aclnnRmsNorm",
    f"{IN} x, {IN} gamma, double epsilon, {IN} yOut, {IN} rstdOut",
    writes="yOut rstdOut",
    dtypes={"x gamma": CORE_FLOATS},
    socs=all_but(ASCEND310B),
    rule=_rms_norm,
    cann={"rank": NOT_OFFERED_BY_TILING, "normalized-shape": BY_TILING},
)
