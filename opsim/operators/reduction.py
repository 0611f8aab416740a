"""Sums, means and maxima over some axes."""

from collections.abc import Sequence

from opsim.answers import NOT_OFFERED, OVERLOOKED, REFUSED, TOLERATED, Answer
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, INTS, OUT, by_arch, declare
from opsim.contracts.operands import TensorType
from opsim.contracts.rules import Out, is_one_element, require_axes, require_cast
from opsim.contracts.violations import require
from opsim.dtypes import (
    BOOL,
    COMPLEXES,
    FLOAT16,
    FLOAT32,
    FLOATS,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    UINT16,
    DType,
)
from opsim.shapes import reduced_shape
from opsim.socs import ASCEND310P, ASCEND910_93, ASCEND910B, Arch


def _sum(call: Call, source: TensorType, dims: Sequence[int], keep_dims: bool, dtype: DType) -> Out:
    shape = reduced_shape(source.shape, require_axes(source, dims), keep_dims)
    require_cast(source.dtype, dtype, TOLERATED)
    _require_real_if_empty(call, source)
    return Out(dtype, shape, also_fits=is_one_element(shape))


def _mean(call: Call, source: TensorType, dims: Sequence[int], keep_dims: bool, dtype: DType) -> Out:
    shape = reduced_shape(source.shape, require_axes(source, dims), keep_dims)
    require(dtype in call.signature.dtypes(call.soc), "dtype-argument", f"no mean is taken in {dtype}")
    require_cast(source.dtype, dtype)
    _require_real_if_empty(call, source)
    return Out(dtype, shape, cast_from=dtype, also_fits=is_one_element(shape))


def _require_real_if_empty(call: Call, source: TensorType) -> None:
    is_allowed = source.size or call.out_dtype not in COMPLEXES
    require(is_allowed, "empty-complex", "an empty input takes no complex output", NOT_OFFERED)


def _greatest(call: Call, source: TensorType, dims: Sequence[int], keep_dims: bool) -> Out:
    axes = require_axes(source, dims)
    require(all(source.shape[axis] for axis in axes), "empty-axis", "an empty axis has no maximum")
    return Out(source.dtype, reduced_shape(source.shape, axes, keep_dims))


def _place_of_greatest(call: Call, source: TensorType, dim: int, keep_dims: bool) -> Out:
    shape = reduced_shape(source.shape, require_axes(source, [dim]), keep_dims)
    return Out(INT64, shape, has_any_dtype=True, also_fits=is_one_element(shape))


def _log_sum(call: Call, data: TensorType, axes: Sequence[int], keep_dims: bool, noop: bool) -> Out:
    is_copy = noop and not axes
    shape = reduced_shape(data.shape, [] if is_copy else require_axes(data, axes), keep_dims)
    return Out(data.dtype, shape, also_fits=None if is_copy else is_one_element(shape))


def _output_of_log_sum(call: Call) -> Answer:
    """CANN does not look at the output of an empty input."""
    return REFUSED if call.inputs[0].size else OVERLOOKED


def _shape_of_log_sum(call: Call) -> Answer:
    """CANN overlooks the rank of a single element that it only copies, too."""
    data, axes, _, noop = call.inputs
    return OVERLOOKED if noop and not axes and data.size == call.out.size == 1 else _output_of_log_sum(call)


REDUCE_SUM = declare(
    "aclnnReduceSum",
    f"{IN} self, {INTS} dims, bool keepDims, aclDataType dtype, {OUT} out",
    dtypes={"self out": STANDARD},
    rule=_sum,
)
MEAN = declare(
    "aclnnMean",
    f"{IN} self, {INTS} dim, bool keepDim, aclDataType dtype, {OUT} out",
    dtypes={"self out": (*FLOATS, *INTEGERS, *COMPLEXES)},
    rule=_mean,
)
AMAX = declare(
    "aclnnAmax",
    f"{IN} self, {INTS} dim, bool keepDim, {OUT} out",
    dtypes=(*FLOATS, *INTEGERS, BOOL),
    rule=_greatest,
)
ARG_MAX = declare(
    "aclnnArgMax",
    f"{IN} self, int64_t dim, bool keepdim, {OUT} out",
    dtypes={"self": by_arch((*FLOATS, *INTEGERS), {Arch.DAV_3510: [UINT16]}), "out": (INT32, INT64)},
    rule=_place_of_greatest,
    header="argmax",
)
REDUCE_LOG_SUM = declare(
    "aclnnReduceLogSum",
    f"{IN} data, {INTS} axes, bool keepDims, bool noopWithEmptyAxes, {OUT} reduce",
    writes="reduce",
    dtypes=(FLOAT32, FLOAT16),
    socs=(ASCEND910_93, ASCEND910B, ASCEND310P),
    rule=_log_sum,
    cann={"output-dtype": _output_of_log_sum, "output-shape": _shape_of_log_sum},
)
