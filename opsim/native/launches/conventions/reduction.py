"""Op types that combine the elements along some axes: reductions, scans and normalizations."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import BOOL, FLOAT32, INT64, Array, DType
from opsim.host.tiling.accumulating import tile_along_axis, tile_reduction, tile_scan
from opsim.kernels.launch import Engine
from opsim.native.launches.conventions.table import Site, convention
from opsim.native.launches.conventions.work import (
    NotModelled,
    Work,
    axis_of,
    integers,
    one_integer,
    require,
    whole_arrays,
)
from opsim.nn.objects import Tensor
from opsim.shapes import reduced_shape


def _mean(values: Array, axes: tuple[int, ...]) -> Array:
    """Only an empty mean comes here."""
    return np.asarray(np.sum(values, axes) / (1 if values.dtype.kind in "iu" else 0))


# A built-in kernel takes the first four, unless there is nothing to reduce.
_BUILT_IN = ("ReduceLogSum", "ReduceMax", "ReduceMean", "ReduceSum")
_REDUCTIONS: dict[str, Callable[..., Any]] = {
    "ReduceLogSum": lambda values, axes: np.log(np.sum(values, axes)),
    "ReduceMax": np.max,
    "ReduceMean": _mean,
    "ReduceSum": np.sum,
    "ReduceAll": np.all,
    "ReduceAny": np.any,
    "ReduceMin": np.min,
    "ReduceProd": np.prod,
}


def _reduce(op_type: str, x: Tensor, given: Sequence[int], keep_dims: bool, dtype: DType) -> Work:
    axes = sorted({axis_of(x.shape, axis) for axis in given}) if x.shape else []
    shapes = [reduced_shape(x.shape, axes, keep_dims)]
    if op_type in _BUILT_IN and x.size and dtype is x.dtype:
        attributes = {"axes": axes}
        return Work(
            kernel=op_type,
            inputs=[x],
            shapes=shapes,
            dtypes=[dtype],
            attributes=attributes,
            tiler=tile_reduction,
        )
    if op_type in ("ReduceMax", "ReduceMin") and not x.size and 0 not in shapes[0]:
        raise NotModelled("over an empty axis")
    return whole_arrays(_REDUCTIONS[op_type], x, tuple(axes), shapes=shapes, dtypes=[dtype])


@convention("ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum", reads_strides=True)
def reduce(
    site: Site, x: Tensor, axes: Tensor, *, keep_dims: bool = False, noop_with_empty_axes: bool = True
) -> Work:
    given = integers(axes) or (() if noop_with_empty_axes else range(len(x.shape)))
    counts_truths = site.op_type == "ReduceSum" and x.dtype is BOOL
    return _reduce(site.op_type, x, given, keep_dims, INT64 if counts_truths else x.dtype)


@convention("ReduceAll", "ReduceAny", "ReduceLogSum", reads_strides=True)
def reduce_all_by_default(site: Site, x: Tensor, axes: Tensor, *, keep_dims: bool = False) -> Work:
    dtype = x.dtype if site.op_type == "ReduceLogSum" else BOOL
    return _reduce(site.op_type, x, integers(axes) or range(len(x.shape)), keep_dims, dtype)


@convention("ArgMaxV2", "ArgMin")
def arg_extreme(site: Site, x: Tensor, dimension: Tensor) -> Work:
    axis = axis_of(x.shape, one_integer(dimension))
    shape = reduced_shape(x.shape, [axis], keep_dims=False)
    require(x.size or not math.prod(shape), "an empty axis has no index")
    find = np.argmin if site.op_type == "ArgMin" else np.argmax
    return whole_arrays(lambda values: find(np.atleast_1d(values), axis), x, shapes=[shape], dtypes=[None])


@convention("Cumsum")
def cumsum(site: Site, x: Tensor, axis: Tensor, *, exclusive: bool = False, reverse: bool = False) -> Work:
    attributes = {"axis": axis_of(x.shape, one_integer(axis)), "exclusive": exclusive, "reverse": reverse}
    return Work(
        kernel="Cumsum",
        inputs=[x],
        shapes=[x.shape],
        dtypes=[x.dtype],
        attributes=attributes,
        tiler=tile_scan,
    )


@convention("CumsumCube")
def cumsum_cube(site: Site, x: Tensor, *, axis: int) -> Work:
    return Work(
        kernel="CumsumCube",
        inputs=[x],
        shapes=[x.shape],
        dtypes=[x.dtype],
        attributes={"axis": axis_of(x.shape, axis), "exclusive": False, "reverse": False},
        tiler=tile_scan,
        core=Engine.CUBE,
    )


@convention("SoftmaxV2")
def softmax(site: Site, x: Tensor, *, axes: tuple[int, ...] = (-1,), half_to_float: bool = False) -> Work:
    if len(axes) != 1:
        raise NotModelled(f"over {len(axes)} axes")
    return Work(
        kernel="SoftmaxV2",
        inputs=[x],
        shapes=[x.shape],
        dtypes=[FLOAT32 if half_to_float else x.dtype],
        attributes={"axes": [axis_of(x.shape, axes[0])]},
        tiler=tile_along_axis,
    )


def _normalize(kernel: str, x: Tensor, factors: Sequence[Tensor], axis_count: int, epsilon: float) -> Work:
    """Each factor brings one statistic for each row as a further output."""
    require(axis_count <= max(len(x.shape), 1), f"{x} does not have {axis_count} axes to normalize")
    if not x.size:
        raise NotModelled("for an empty tensor")
    axes = list(range(len(x.shape)))[-max(axis_count, 1) :]
    row_length = math.prod(x.shape[axis] for axis in axes)
    for factor in factors:
        require(factor.size == row_length or factor.constant is not None, f"{factor} is not as long as a row")
    return Work(
        kernel=kernel,
        inputs=[x, *factors],
        shapes=[x.shape, *[reduced_shape(x.shape, axes, keep_dims=True)] * len(factors)],
        dtypes=[x.dtype],
        attributes={"axes": axes, "eps": epsilon},
        tiler=tile_along_axis,
    )


def _constant(value: float) -> Tensor:
    tensor = Tensor((), FLOAT32)
    tensor.constant = np.array(value, np.float32)
    return tensor


@convention("LayerNormV4")
def layer_norm_v4(
    site: Site,
    x: Tensor,
    normalized_shape: Tensor,
    gamma: Tensor | None = None,
    beta: Tensor | None = None,
    *,
    epsilon: float = 1e-5,
) -> Work:
    factors = gamma or _constant(1), beta or _constant(0)
    return _normalize("LayerNormV4", x, factors, normalized_shape.size, epsilon)


@convention("LayerNormV3")
def layer_norm_v3(
    site: Site,
    x: Tensor,
    gamma: Tensor,
    beta: Tensor,
    *,
    begin_norm_axis: int = 0,
    begin_params_axis: int = 0,
    epsilon: float = 1e-5,
) -> Work:
    first = axis_of(x.shape, begin_norm_axis)
    if axis_of(x.shape, begin_params_axis) != first:
        raise NotModelled("with factors over other axes than it normalizes")
    return _normalize("LayerNormV4", x, (gamma, beta), len(x.shape) - first, epsilon)


@convention("RmsNorm")
def rms_norm(site: Site, x: Tensor, gamma: Tensor, *, epsilon: float = 1e-6) -> Work:
    return _normalize("RmsNorm", x, (gamma,), len(gamma.shape), epsilon)
