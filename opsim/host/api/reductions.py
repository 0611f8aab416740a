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
    DType,
)
from opsim.host.api.checks import (
    check_axes,
    check_cast,
    check_dtype,
    check_same_dtype,
    check_shape,
    check_soc,
)
from opsim.host.routing.movement import fill, load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_lanes, tile_reduction
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.promotion import can_cast
from opsim.runtime.errors import InvalidParam
from opsim.shapes import reduced_shape
from opsim.socs import ASCEND310B, all_but

SUM, MEAN, MAX = (
    Route(kernel, (*CORE_FLOATS, INT32), tiler=tile_reduction, aicpu_tiler=tile_reduction)
    for kernel in ("ReduceSum", "ReduceMean", "ReduceMax")
)
ARG_MAX = Route("ArgMaxV2", tiler=tile_lanes)


@implements("aclnnReduceSum")
def reduce_sum(plan: Plan, self: Tensor, dims: list[int], keep_dims: bool, dtype: DType, out: Tensor) -> None:
    check_dtype(self, STANDARD)
    check_dtype(out, STANDARD)
    check_dtype(out, [dtype])
    _reduce(plan, SUM, self, dims, keep_dims, dtype, out, of_nothing=0)


@implements("aclnnMean")
def mean(plan: Plan, self: Tensor, dim: list[int], keep_dim: bool, dtype: DType, out: Tensor) -> None:
    supported = (*FLOATS, *INTEGERS, *COMPLEXES)
    check_dtype(self, supported)
    check_dtype(out, supported)
    is_offered = dtype in supported and (dtype is not BFLOAT16 or plan.soc.has_bfloat16)
    if not is_offered or not can_cast(self.dtype, dtype):
        raise InvalidParam(f"The mean of {self.dtype} cannot be taken in {dtype}.")
    check_cast(dtype, out)
    _reduce(plan, MEAN, self, dim, keep_dim, dtype, out, of_nothing=0 if dtype.is_integral else math.nan)


@implements("aclnnAmax")
def amax(plan: Plan, self: Tensor, dim: list[int], keep_dim: bool, out: Tensor) -> None:
    check_dtype(self, (*FLOATS, *INTEGERS, BOOL))
    check_same_dtype(self, out)
    _check_not_empty(self, check_axes(self, dim))
    _reduce(plan, MAX, self, dim, keep_dim, self.dtype, out, of_nothing=0)


@implements("aclnnArgMax")
def arg_max(plan: Plan, self: Tensor, dim: int, keep_dim: bool, out: Tensor) -> None:
    check_dtype(self, (*FLOATS, *INTEGERS))
    check_dtype(out, (INT32, INT64))
    axes = _check_output(plan, self, [dim], keep_dim, out)
    _check_not_empty(self, axes)
    if out.size:
        store(plan, ARG_MAX(plan, load(plan, self), shape=out.shape, dtype=out.dtype, axes=axes), out)


def _check_output(plan: Plan, self: Tensor, dims: list[int], keep_dims: bool, out: Tensor) -> list[int]:
    check_soc(plan, all_but(ASCEND310B))
    axes = check_axes(self, dims)
    shape = reduced_shape(self.shape, axes, keep_dims)
    if not out.size == math.prod(shape) == 1:
        check_shape(out, shape)
    return axes


def _check_not_empty(self: Tensor, axes: list[int]) -> None:
    if any(self.shape[axis] == 0 for axis in axes):
        raise InvalidParam(f"An empty axis of {self.name} {list(self.shape)} has no maximum.")


def _reduce(
    plan: Plan,
    route: Route,
    self: Tensor,
    dims: list[int],
    keep_dims: bool,
    dtype: DType,
    out: Tensor,
    of_nothing: float,
) -> None:
    axes = _check_output(plan, self, dims, keep_dims, out)
    if self.size:
        store(plan, route(plan, load(plan, self, dtype), shape=out.shape, axes=axes), out)
    elif out.size:
        fill(plan, out, of_nothing)
