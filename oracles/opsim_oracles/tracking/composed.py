"""Functions that are followed as the simpler steps of which they consist."""

from typing import Any

import numpy as np

from opsim_oracles.tracking.array import Tracked, follows
from opsim_oracles.tracking.evaluation import Untracked
from opsim_oracles.tracking.steps import read, read_float


@follows(np.mean)
def _mean(_: Any, values: Any, axis: Any = None, dtype: Any = None, *, keepdims: bool = False) -> Any:
    total = np.sum(values if values.is_float else read_float(values), axis, dtype, keepdims=keepdims)
    count = values.size // total.size if total.size else 0
    # The error is that of a product with the count's rounded reciprocal, which covers a division too.
    mean = total * (1 / count if count else np.nan)
    mean.value = np.asarray(total.value / count)
    return mean


@follows(np.var, np.std)
def _variance(function: Any, values: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    mean = np.mean(values, axis, keepdims=True)
    count = values.size // mean.size if mean.size else 0
    variance = np.sum(np.square(values - mean), axis, keepdims=keepdims) / max(count - ddof, 0)
    return variance if function is np.var else np.sqrt(variance)


@follows(np.linalg.norm)
def _norm(_: Any, values: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    if ord not in (None, "fro") and (values.ndim if axis is None else np.size(axis)) != 1:
        raise Untracked(f"takes a matrix norm of order {ord}")
    return _vector_norm(_, values, axis=axis, keepdims=keepdims, ord=2 if ord in (None, "fro") else ord)


@follows(np.linalg.vector_norm)
def _vector_norm(_: Any, values: Any, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    sizes = np.abs(read_float(values))
    if ord in (np.inf, -np.inf):
        return (np.max if ord > 0 else np.min)(sizes, axis, keepdims=keepdims)
    if ord == 0:
        return np.sum(sizes != 0, axis, keepdims=keepdims).astype(np.float64)
    if ord == 1:
        return np.sum(sizes, axis, keepdims=keepdims)
    if ord == 2:
        return np.sqrt(np.sum(np.square(sizes), axis, keepdims=keepdims))
    return np.sum(sizes**ord, axis, keepdims=keepdims) ** (1 / ord)


@follows(np.clip)
def _clip(
    _: Any, values: Any, a_min: Any = None, a_max: Any = None, *, min: Any = None, max: Any = None
) -> Any:
    for limit, apply in ((a_min, np.maximum), (min, np.maximum), (a_max, np.minimum), (max, np.minimum)):
        if limit is not None:
            values = apply(values, limit)
    return np.copy(values)


@follows(np.round, np.around)
def _round(_: Any, values: Any, decimals: int = 0) -> Any:
    if not values.is_float and decimals >= 0:
        return np.copy(values)
    if not decimals:
        return np.rint(values)
    scale = 10.0 ** abs(decimals)
    result = np.rint(values * scale) / scale if decimals > 0 else np.rint(values / scale) * scale
    return result if values.is_float else np.rint(result).astype(values.dtype)


@follows(np.diff)
def _difference(_: Any, values: Any, n: int = 1, axis: int = -1) -> Any:
    subtract = np.not_equal if values.dtype.kind == "b" else np.subtract
    values = np.moveaxis(values, axis, 0)
    for _ in range(n):
        values = subtract(values[1:], values[:-1])
    return np.moveaxis(values, 0, axis)


@follows(np.trace)
def _trace(_: Any, values: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Any:
    return np.diagonal(values, offset, axis1, axis2).sum(-1)


@follows(np.count_nonzero)
def _count_nonzero(_: Any, values: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.sum(values != 0, axis, keepdims=keepdims)


@follows(np.append)
def _append(_: Any, first: Any, second: Any, axis: Any = None) -> Any:
    return np.concatenate([first, second], axis)


@follows(np.broadcast_arrays)
def _broadcast(_: Any, *operands: Any) -> Any:
    shape = np.broadcast_shapes(*map(np.shape, operands))
    return tuple(np.broadcast_to(each, shape) for each in operands)


@follows(np.select)
def _select(_: Any, condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    for condition, choice in reversed(list(zip(condlist, choicelist, strict=True))):
        default = np.where(condition, choice, default)
    return default


@follows(np.zeros_like, np.ones_like, np.empty_like, np.full_like)
def _like(function: Any, model: Tracked, *args: Any, **options: Any) -> Any:
    # These go by name, since `tracked_buffers` may have replaced them in numpy.
    fill = 1 if function.__name__ == "ones_like" else 0
    if function.__name__ == "full_like":
        fill, args = (args[0], args[1:]) if args else (options.pop("fill_value"), args)
    result = Tracked.of_array(np.zeros_like(np.empty_like(model.value, model.dtype), *args, **options))
    result[...] = read(fill)
    return result
