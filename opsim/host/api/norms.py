"""LayerNorm and RmsNorm, over the trailing axes."""

from opsim.dtypes import CORE_FLOATS, FLOAT32
from opsim.host.api.checks import check_dtype, check_same_dtype, check_shape, check_soc
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_lanes
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.runtime.errors import AclError, InvalidParam
from opsim.shapes import Shape, reduced_shape
from opsim.socs import ASCEND310B, ASCEND310P, ASCEND910, all_but
from opsim.status import Status

LAYER_NORM, RMS_NORM = Route("LayerNormV4", tiler=tile_lanes), Route("RmsNorm", tiler=tile_lanes)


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
    check_soc(plan, all_but(ASCEND310P))
    _check_dtypes(source, out, weight, bias, mean, rstd)
    if weight and bias:
        check_same_dtype(weight, bias)
    for factor in filter(None, (weight, bias)):
        check_shape(factor, tuple(normalized))
    axes = _check_shapes(source, tuple(normalized), out, mean, rstd)
    factors = weight or plan.constant(1, FLOAT32), bias or plan.constant(0, FLOAT32)
    _queue(plan, LAYER_NORM, (source, *factors), (out, mean, rstd), axes, eps)


@implements("aclnnRmsNorm")
def rms_norm(plan: Plan, x: Tensor, gamma: Tensor, epsilon: float, y: Tensor, rstd: Tensor) -> None:
    check_soc(plan, all_but(ASCEND310B, ASCEND910))
    _check_dtypes(x, y, gamma)
    check_dtype(rstd, [FLOAT32])
    try:
        axes = _check_shapes(x, gamma.shape, y, rstd)
    except InvalidParam as error:
        # This entry point leaves the shapes to its tiling.
        raise AclError(Status.ACLNN_ERR_INNER_TILING_ERROR, error.message, "EZ1008") from None
    _queue(plan, RMS_NORM, (x, gamma), (y, rstd), axes, epsilon)


def _check_dtypes(source: Tensor, out: Tensor, *others: Tensor | None) -> None:
    check_dtype(source, CORE_FLOATS)
    check_same_dtype(source, out)
    for tensor in filter(None, others):
        check_dtype(tensor, dict.fromkeys((source.dtype, FLOAT32)))


def _check_shapes(source: Tensor, normalized: Shape, out: Tensor, *statistics: Tensor | None) -> list[int]:
    if not normalized or 0 in normalized or source.shape[-len(normalized) :] != normalized:
        raise InvalidParam(
            f"{source.name} {list(source.shape)} cannot be normalized over {list(normalized)}."
        )
    check_shape(out, source.shape)
    axes = list(range(len(source.shape) - len(normalized), len(source.shape)))
    for tensor in filter(None, statistics):
        check_shape(tensor, reduced_shape(source.shape, axes, keep_dims=True))
    return axes


def _queue(
    plan: Plan,
    route: Route,
    inputs: tuple[Tensor, ...],
    outputs: tuple[Tensor | None, ...],
    axes: list[int],
    eps: float,
) -> None:
    source = inputs[0]
    if source.size == 0:
        return
    statistics = [plan.temporary(reduced_shape(source.shape, axes, True), FLOAT32) for _ in outputs[1:]]
    results = (plan.temporary(source.shape, source.dtype), *statistics)
    route.queue(plan, tuple(load(plan, tensor) for tensor in inputs), results, {"axes": axes, "eps": eps})
    for result, out in zip(results, outputs):
        if out is not None:
            store(plan, result, out)
