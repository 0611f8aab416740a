"""Softmax, LayerNorm and RmsNorm."""

import math

from opsim.dtypes import CORE_FLOATS, FLOAT32
from opsim.host.routing.movement import fill, load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_along_axis
from opsim.nn.contract import check_contract
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import normalization
from opsim.shapes import chosen_axes, reduced_shape

SOFTMAX = Route("SoftmaxV2", CORE_FLOATS, tiler=tile_along_axis, aicpu_tiler=tile_along_axis)
LAYER_NORM = Route("LayerNormV4", tiler=tile_along_axis)
RMS_NORM = Route("RmsNorm", tiler=tile_along_axis)


@implements(normalization.SOFTMAX)
def softmax(plan: Plan, self: Tensor, dim: int, out: Tensor) -> None:
    check_contract(plan)
    if out.size:
        store(plan, SOFTMAX(plan, load(plan, self), axes=chosen_axes(self.shape, [dim])), out)


@implements(normalization.LAYER_NORM)
def layer_norm(
    plan: Plan,
    source: Tensor,
    normalized: list[int],
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
    out: Tensor,
    mean: Tensor | None,
    rstd: Tensor | None,
) -> None:
    check_contract(plan)
    if source.size:
        factors = weight or plan.constant(1, FLOAT32), bias or plan.constant(0, FLOAT32)
        _queue(plan, LAYER_NORM, (source, *factors), (out, mean, rstd), len(normalized), eps)
        return
    for wanted, of_empty_row in ((mean, 0), (rstd, math.nan)):
        if wanted and wanted.size:
            fill(plan, wanted, of_empty_row)


@implements(normalization.RMS_NORM)
def rms_norm(plan: Plan, x: Tensor, gamma: Tensor, epsilon: float, y: Tensor, rstd: Tensor) -> None:
    check_contract(plan)
    if x.size:
        _queue(plan, RMS_NORM, (x, gamma), (y, rstd), len(gamma.shape), epsilon)


def _queue(
    plan: Plan,
    route: Route,
    inputs: tuple[Tensor, ...],
    outputs: tuple[Tensor | None, ...],
    axis_count: int,
    eps: float,
) -> None:
    source = inputs[0]
    axes = list(range(len(source.shape)))[-axis_count:]
    per_row = reduced_shape(source.shape, axes, keep_dims=True)
    statistics = [plan.temporary(out.shape if out else per_row, FLOAT32) for out in outputs[1:]]
    results = (plan.temporary(source.shape, source.dtype), *statistics)
    route.queue(plan, tuple(load(plan, tensor) for tensor in inputs), results, {"axes": axes, "eps": eps})
    for result, out in zip(results, outputs):
        if out is not None:
            store(plan, result, out)
