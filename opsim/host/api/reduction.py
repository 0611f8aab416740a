"""Sums, means and maxima over some axes. ReduceLogSum has a host file of its own."""

import math

from opsim.dtypes import CORE_FLOATS, INT32, DType
from opsim.host.routing.movement import fill, load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_along_axis, tile_reduction
from opsim.nn.contract import check_contract
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import reduction
from opsim.shapes import chosen_axes

SUM, MEAN, MAX = (
    Route(kernel, (*CORE_FLOATS, INT32), tiler=tile_reduction, aicpu_tiler=tile_reduction)
    for kernel in ("ReduceSum", "ReduceMean", "ReduceMax")
)
ARG_MAX = Route("ArgMaxV2", tiler=tile_along_axis)


@implements(reduction.REDUCE_SUM)
def reduce_sum(plan: Plan, self: Tensor, dims: list[int], keep_dims: bool, dtype: DType, out: Tensor) -> None:
    _reduce(plan, SUM, self, dims, out, of_nothing=0)


@implements(reduction.MEAN)
def mean(plan: Plan, self: Tensor, dims: list[int], keep_dims: bool, dtype: DType, out: Tensor) -> None:
    _reduce(plan, MEAN, self, dims, out, of_nothing=0 if dtype.is_integral else math.nan)


@implements(reduction.AMAX)
def amax(plan: Plan, self: Tensor, dims: list[int], keep_dims: bool, out: Tensor) -> None:
    _reduce(plan, MAX, self, dims, out, of_nothing=0)


@implements(reduction.ARG_MAX)
def arg_max(plan: Plan, self: Tensor, dim: int, keep_dims: bool, out: Tensor) -> None:
    check_contract(plan)
    # Over an empty axis CANN succeeds, and leaves the output as it was.
    if self.size:
        axes = chosen_axes(self.shape, [dim])
        store(plan, ARG_MAX(plan, load(plan, self), shape=out.shape, dtype=out.dtype, axes=axes), out)


def _reduce(plan: Plan, route: Route, self: Tensor, dims: list[int], out: Tensor, of_nothing: float) -> None:
    dtype = check_contract(plan).dtype
    if self.size:
        axes = chosen_axes(self.shape, dims)
        store(plan, route(plan, load(plan, self, dtype), shape=out.shape, axes=axes), out)
    elif out.size:
        fill(plan, out, of_nothing)
