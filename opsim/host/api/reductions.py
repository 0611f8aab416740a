"""Sums, means and maxima over some axes."""

import math

from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEXES,
    CORE_FLOATS,
    FLOATS,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    UINT16,
    DType,
)
from opsim.host.api.checks import check_axes, check_cast, check_dtype, check_same_dtype, check_shape
from opsim.host.api.late_checks import check_copied_shape
from opsim.host.routing.movement import fill, load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_along_axis, tile_reduction
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.promotion import can_cast
from opsim.runtime.errors import InvalidParam
from opsim.shapes import reduced_shape

SUM, MEAN, MAX = (
    Route(kernel, (*CORE_FLOATS, INT32), tiler=tile_reduction, aicpu_tiler=tile_reduction)
    for kernel in ("ReduceSum", "ReduceMean", "ReduceMax")
)
ARG_MAX = Route("ArgMaxV2", tiler=tile_along_axis)


@implements("aclnnReduceSum")
def reduce_sum(plan: Plan, self: Tensor, dims: list[int], keep_dims: bool, dtype: DType, out: Tensor) -> None:
    check_dtype(self, STANDARD)
    axes = _check_output(self, dims, keep_dims, out)
    check_dtype(out, STANDARD)
    check_dtype(out, [dtype])
    _reduce(plan, SUM, self, axes, dtype, out, of_nothing=0)


@implements("aclnnMean")
def mean(plan: Plan, self: Tensor, dim: list[int], keep_dim: bool, dtype: DType, out: Tensor) -> None:
    supported = (*FLOATS, *INTEGERS, *COMPLEXES)
    check_dtype(self, supported)
    axes = _check_output(self, dim, keep_dim, out)
    check_dtype(out, supported)
    is_offered = dtype in supported and (dtype is not BFLOAT16 or plan.soc.has_bfloat16)
    if not is_offered or not can_cast(self.dtype, dtype):
        raise InvalidParam(f"The mean of {self.dtype} cannot be taken in {dtype}.")
    check_cast(dtype, out)
    _reduce(plan, MEAN, self, axes, dtype, out, of_nothing=0 if dtype.is_integral else math.nan)


@implements("aclnnAmax")
def amax(plan: Plan, self: Tensor, dim: list[int], keep_dim: bool, out: Tensor) -> None:
    check_dtype(self, (*FLOATS, *INTEGERS, BOOL))
    check_same_dtype(self, out)
    axes = check_axes(self, dim)
    if any(self.shape[axis] == 0 for axis in axes):
        raise InvalidParam(f"An empty axis of {self.name} {list(self.shape)} has no maximum.")
    check_shape(out, reduced_shape(self.shape, axes, keep_dim))
    _reduce(plan, MAX, self, axes, self.dtype, out, of_nothing=0)


@implements("aclnnArgMax")
def arg_max(plan: Plan, self: Tensor, dim: int, keep_dim: bool, out: Tensor) -> None:
    check_dtype(self, (*FLOATS, *INTEGERS, *([UINT16] if plan.soc.is_regbase else [])))
    axes = _check_output(self, [dim], keep_dim, out)
    check_dtype(out, (INT32, INT64))
    # Over an empty axis CANN succeeds, and leaves the output as it was.
    if self.size:
        store(plan, ARG_MAX(plan, load(plan, self), shape=out.shape, dtype=out.dtype, axes=axes), out)


def _check_output(self: Tensor, dims: list[int], keep_dims: bool, out: Tensor) -> list[int]:
    """Return the axes to reduce."""
    axes = check_axes(self, dims)
    check_copied_shape(out, reduced_shape(self.shape, axes, keep_dims))
    return axes


def _reduce(
    plan: Plan, route: Route, self: Tensor, axes: list[int], dtype: DType, out: Tensor, of_nothing: float
) -> None:
    if self.size:
        store(plan, route(plan, load(plan, self, dtype), shape=out.shape, axes=axes), out)
    elif out.dtype in COMPLEXES:
        raise InvalidParam(f"{self.name} is empty, so {out.name} cannot be {out.dtype}.")
    elif out.size:
        fill(plan, out, of_nothing)
