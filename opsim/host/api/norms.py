"""LayerNorm and RmsNorm, over the trailing axes."""

import math

from opsim.dtypes import CORE_FLOATS, FLOAT32
from opsim.host.api.checks import check_dtype, check_same_dtype, check_shape, check_soc
from opsim.host.api.late_checks import (
    check_copied_shape,
    check_ranks_in_tiling,
    found_by_final_copy,
    found_by_tiling,
)
from opsim.host.routing.movement import fill, load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_along_axis
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.runtime.errors import InvalidParam
from opsim.shapes import Shape, reduced_shape
from opsim.socs import ASCEND310B, NEWER_ARCHS, all_but

LAYER_NORM, RMS_NORM = Route("LayerNormV4", tiler=tile_along_axis), Route("RmsNorm", tiler=tile_along_axis)


@implements("aclnnLayerNorm")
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
    check_dtype(source, CORE_FLOATS)
    axes = _normalized_axes(source, tuple(normalized), "normalizedShape")
    for factor in filter(None, (weight, bias)):
        check_dtype(factor, dict.fromkeys((source.dtype, FLOAT32)))
        check_shape(factor, tuple(normalized))
    if weight and bias:
        check_same_dtype(weight, bias)
    for output in filter(None, (out, mean, rstd)):
        check_dtype(output, CORE_FLOATS)
    check_shape(out, source.shape)
    per_row = reduced_shape(source.shape, axes, keep_dims=True)
    for statistic in filter(None, (mean, rstd)):
        if plan.soc.is_regbase:
            check_shape(statistic, per_row)
        with found_by_final_copy():
            check_copied_shape(statistic, per_row)
    if source.size:
        factors = weight or plan.constant(1, FLOAT32), bias or plan.constant(0, FLOAT32)
        _queue(plan, LAYER_NORM, (source, *factors), (out, mean, rstd), axes, eps)
        return
    for wanted, of_empty_row in ((mean, 0), (rstd, math.nan)):
        if wanted and wanted.size:
            fill(plan, wanted, of_empty_row)


@implements("aclnnRmsNorm", check_first=check_ranks_in_tiling)
def rms_norm(plan: Plan, x: Tensor, gamma: Tensor, epsilon: float, y: Tensor, rstd: Tensor) -> None:
    check_soc(plan, all_but(ASCEND310B))
    check_dtype(x, CORE_FLOATS)
    check_same_dtype(x, y)
    # The older chips have no kernel for a float32 gamma with a float16 x.
    check_dtype(gamma, dict.fromkeys((x.dtype, FLOAT32)) if plan.soc.arch in NEWER_ARCHS else [x.dtype])
    check_dtype(rstd, [FLOAT32])
    with found_by_tiling():
        axes = _normalized_axes(x, gamma.shape, "the shape of gamma")
        if not gamma.size:
            raise InvalidParam(f"gamma {list(gamma.shape)} must not be empty.")
        if epsilon < 0:
            raise InvalidParam(f"epsilon must not be negative, as {epsilon} is.")
        check_shape(y, x.shape)
        if not _holds_every_row(rstd, x, rows=x.size // gamma.size):
            check_shape(rstd, reduced_shape(x.shape, axes, keep_dims=True))
    if x.size:
        _queue(plan, RMS_NORM, (x, gamma), (y, rstd), axes, epsilon)


def _normalized_axes(source: Tensor, normalized: Shape, name: str) -> list[int]:
    if not normalized or source.shape[-len(normalized) :] != normalized:
        raise InvalidParam(
            f"The last axes of {source.name} {list(source.shape)} must be {name}, {list(normalized)}."
        )
    return list(range(len(source.shape) - len(normalized), len(source.shape)))


def _holds_every_row(rstd: Tensor, x: Tensor, rows: int) -> bool:
    """Say whether rstd will do. CANN asks only that each axis be 1 or that of x, and overruns a short one."""
    fits = all(length == 1 or (length,) == x.shape[axis : axis + 1] for axis, length in enumerate(rstd.shape))
    return fits and rstd.size >= rows


def _queue(
    plan: Plan,
    route: Route,
    inputs: tuple[Tensor, ...],
    outputs: tuple[Tensor | None, ...],
    axes: list[int],
    eps: float,
) -> None:
    source = inputs[0]
    per_row = reduced_shape(source.shape, axes, keep_dims=True)
    statistics = [plan.temporary(out.shape if out else per_row, FLOAT32) for out in outputs[1:]]
    results = (plan.temporary(source.shape, source.dtype), *statistics)
    route.queue(plan, tuple(load(plan, tensor) for tensor in inputs), results, {"axes": axes, "eps": eps})
    for result, out in zip(results, outputs):
        if out is not None:
            store(plan, result, out)
