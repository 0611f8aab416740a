"""Steps that combine many elements: sums, products, contractions, extremes and sorts."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Amount
from opsim_oracles.scan import running_errors
from opsim_oracles.summation import Terms, closer_roundings, first_roundings, is_long, roundings_of
from opsim_oracles.tracking.array import Tracked, follows
from opsim_oracles.tracking.choices import truth, truth_ends
from opsim_oracles.tracking.contractions import TERMS_BY_FUNCTION, einsum_terms
from opsim_oracles.tracking.evaluation import CURRENT, Untracked
from opsim_oracles.tracking.steps import (
    add_errors,
    distance,
    ends,
    errors,
    float_dtype,
    mixed_choices,
    plain,
    read,
    read_float,
    read_number,
    rounded,
)


def _read_as(operand: Any, dtype: Any) -> Tracked:
    return read_number(operand if dtype is None else read(operand).astype(dtype))


def _length(source: Tracked, axis: Any) -> int:
    """Count the elements that a reduction over `axis` combines."""
    if axis is None or not source.ndim:
        return source.size
    return math.prod(source.shape[each] for each in (axis if isinstance(axis, tuple) else (axis,)))


def _looks_closely(length: Amount) -> bool:
    """Say whether this run examines the terms of such a sum, and note if a later one should."""
    evaluation = CURRENT.get()
    if not is_long(evaluation.arithmetic, length):
        return False
    evaluation.findings.long_sum = True
    return evaluation.looks_closely


def _roundings(length: int, terms: Callable[[], Terms], total: Values, size: Values) -> Amount:
    """Count the roundings of sums. The device's terms are only near ours, as if it had scaled them."""
    arithmetic = CURRENT.get().arithmetic
    first = first_roundings(arithmetic, length, total, size)
    if not _looks_closely(length):
        return first
    return closer_roundings(arithmetic, replace(terms(), may_be_scaled=True), first, size)


def _running_roundings(values: Values, axis: int | None, total: Values, size: Values) -> Amount:
    arithmetic = CURRENT.get().arithmetic
    if axis is None or not values.ndim:
        values, axis = values.reshape(-1), 0
    length = values.shape[axis]
    first = first_roundings(arithmetic, length, total, size)
    if not _looks_closely(length):
        return first
    lanes = running_errors(np.moveaxis(values, axis, -1), arithmetic.unit, may_be_scaled=True)
    return np.maximum(first, roundings_of(arithmetic, np.moveaxis(lanes, -1, axis), length, size))


@follows(np.sum, np.cumsum)
def _sum(function: Any, operand: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Tracked:
    if options.keys() - {"keepdims"}:
        raise Untracked(f"gives {function.__name__} the option {min(options.keys() - {'keepdims'})}")
    source, axis = _read_as(operand, dtype), plain(axis)
    method = function.__name__
    value = getattr(source.value, method)(axis, None if source.is_float else dtype, **options)
    error = None if source.error is None else getattr(errors(source), method)(axis, **options)
    if not source.is_float:
        return Tracked(value, error, mixed_choices(source))
    size = getattr(np.abs(source.value), method)(axis, **options)
    if function is np.cumsum:
        roundings = _running_roundings(source.value, axis, value, size)
    else:
        axes = range(source.ndim) if axis is None else np.atleast_1d(axis).tolist()
        roundings = _roundings(_length(source, axis), lambda: Terms.along(source.value, axes), value, size)
    result = rounded(value, error, roundings, size, source.dtype, may_cancel=source.least < 0)
    result.choice, result.least = mixed_choices(source), 0.0 if source.least >= 0 else -np.inf
    return result


@follows(np.prod, np.cumprod)
def _product(function: Any, operand: Any, axis: Any = None, dtype: Any = None, **options: Any) -> Tracked:
    if options.keys() - {"keepdims"}:
        raise Untracked(f"gives {function.__name__} the option {min(options.keys() - {'keepdims'})}")
    source, axis = _read_as(operand, dtype), plain(axis)
    value = function(source.value, axis, None if source.is_float else dtype, **options)

    def multiply(factors: Values) -> Any:
        return function(factors, axis, **options)

    sizes = np.abs(source.value.astype(np.float64))
    size, reach = multiply(sizes), sizes + errors(source)
    error = None if source.error is None else distance(multiply(reach), size)
    if not source.is_float:
        return Tracked(value, error, mixed_choices(source))
    # In some order the small factors underflow first, or the large ones overflow first.
    evaluation, factors = CURRENT.get(), _length(source, axis)
    largest = multiply(np.where(np.isfinite(sizes), np.maximum(reach, 1), 1))
    smallest = multiply(np.where(reach == 0, 1, np.clip(sizes - errors(source), 0, 1)))
    tiny = evaluation.range.smallest_normal
    underflow = np.where(
        smallest < 2 * tiny, np.where(np.isfinite(size), factors * tiny * largest, np.inf), 0
    )
    error = add_errors(error, np.where(evaluation.arithmetic.may_overflow(largest), np.inf, underflow))
    result = rounded(value, error, factors, size, source.dtype)
    result.choice = mixed_choices(source)
    return result


def contract(
    function: Callable[..., Any], operands: Sequence[Any], terms_of: Callable[..., Terms] | None = None
) -> Tracked:
    """Follow a function whose results are sums of products, with one factor from each operand.

    `terms_of` takes the same arrays and describes those sums. Without it they get the worst case.
    """
    sources = [read(each) for each in operands]
    is_float = any(each.is_float for each in sources)
    if is_float:
        sources = [read_float(each) for each in sources]
    value = function(*(each.value for each in sources))
    if not is_float and all(each.error is None for each in sources):
        return Tracked(value, None, mixed_choices(*sources))
    sizes = [np.abs(each.value.astype(np.float64, copy=False)) for each in sources]
    error, reaches = None, list(sizes)
    for position, source in enumerate(sources):
        if source.error is not None:
            error = add_errors(error, function(*reaches[:position], errors(source), *sizes[position + 1 :]))
            reaches[position] = sizes[position] + source.error
    if not is_float:
        return Tracked(value, error, mixed_choices(*sources))
    size, evaluation = function(*sizes), CURRENT.get()
    length: Amount
    roundings: Amount
    if terms_of is None:
        length = roundings = np.asarray(function(*map(np.ones_like, sizes)))
    else:
        terms = terms_of(*(each.value for each in sources))
        length, roundings = terms.length, _roundings(terms.length, lambda: terms, value, size)
    # Each product may underflow. With three factors, the third enlarges that loss, or two overflow first.
    partial = length
    if len(sources) > 2:
        partial = function(*(np.maximum(each, 1) for each in reaches))
        partial = np.where(evaluation.arithmetic.may_overflow(partial), np.inf, partial)
    error = add_errors(error, np.where(size > 0, partial * evaluation.range.smallest_normal, 0))
    if not np.isfinite(error).all():
        # Here an error of 0 may have met an infinite value, or an infinite error a value of 0.
        marks = [(~np.isfinite(errors(each))).astype(np.float64) for each in sources]
        ones = [np.ones_like(each) for each in sizes]
        is_lost = sum(function(*ones[:at], mark, *ones[at + 1 :]) for at, mark in enumerate(marks)) > 0
        error = np.where(is_lost, np.inf, error)
    result = rounded(value, error, roundings + len(sources) - 2, size, float_dtype(operands), may_cancel=True)
    result.choice = mixed_choices(*sources)
    return result


@follows(np.matmul, np.linalg.matmul)
def _matmul(_: Any, left: Any, right: Any) -> Tracked:
    return contract(np.matmul, (left, right), Terms.of_product)


@follows(np.dot, np.vdot, np.vecdot, np.inner, np.outer, np.tensordot, np.kron, np.convolve, np.correlate)
def _two_factors(function: Any, left: Any, right: Any, *args: Any, **options: Any) -> Tracked:
    describe = TERMS_BY_FUNCTION.get(function)
    return contract(
        lambda *factors: function(*factors, *args, **options),
        (left, right),
        None if describe is None else lambda *factors: describe(*factors, *args, **options),
    )


@follows(np.einsum)
def _einsum(_: Any, subscripts: Any, *operands: Any, optimize: Any = False) -> Any:
    if not isinstance(subscripts, str):
        raise Untracked("gives einsum its subscripts as lists")

    def einsum(*factors: Values) -> Any:
        return np.einsum(subscripts, *factors, optimize=optimize)

    if len(operands) == 1 and np.may_share_memory(einsum(operands[0].value), operands[0].value):
        return Tracked.of_layers([einsum(layer) for layer in operands[0].layers()], operands[0].dtype)
    return contract(einsum, operands, lambda *factors: einsum_terms(subscripts, *factors))


def select(function: Callable[..., Any], *operands: Any) -> Tracked:
    """Follow a function that picks among its operands' elements, and never falls when one of them rises."""
    sources = [read(each) for each in operands]
    value, error = function(*(each.value for each in sources)), None
    if any(each.error is not None for each in sources):
        low, high = (function(*side) for side in zip(*map(ends, sources)))
        error = np.maximum(distance(low, value), distance(high, value))
    least = min(each.least for each in sources)
    return Tracked(value, error, mixed_choices(*sources), dtype=sources[0].dtype, least=least)


@follows(np.max, np.min, np.amax, np.amin, np.sort)
def _order(function: Any, operand: Any, *args: Any, **options: Any) -> Tracked:
    options = {name: plain(option) for name, option in options.items()}
    return select(lambda values: function(values, *plain(args), **options), read_number(operand))


@follows(np.any, np.all)
def _any_or_all(function: Any, operand: Any, axis: Any = None, *, keepdims: bool = False) -> Tracked:
    source = truth(operand)
    certain, possible = (function(end, axis, keepdims=keepdims) for end in truth_ends(source))
    error = None if source.error is None else (certain != possible).astype(np.float64)
    return Tracked(function(source.value, axis, keepdims=keepdims), error, mixed_choices(source))


def scatter(ufunc: np.ufunc, target: Tracked, index: Any, updates: Any) -> Tracked:
    """Return what `ufunc.at` would leave in the target."""
    index, updates = plain(index), read(updates).astype(target.dtype)

    def apply(first: Values, second: Any, combine: np.ufunc = ufunc) -> Values:
        result = np.array(first)
        combine.at(result, index, second)
        return result

    if ufunc in (np.maximum, np.minimum):
        return select(apply, target, updates)
    if ufunc not in (np.add, np.subtract):
        raise Untracked(f"calls {ufunc.__name__}.at")
    before, updates = read_number(target), read_number(updates)
    result = Tracked(apply(before.value, updates.value), apply(errors(before), errors(updates), np.add))
    if before.is_float:
        counts = apply(np.zeros(before.shape), 1, np.add)
        size = apply(np.abs(before.value), np.abs(updates.value), np.add)
        result = rounded(result.value, result.error, counts, size, before.dtype, may_cancel=True)
        result.error = np.where(counts == 0, errors(before), result.error)
    result.choice = mixed_choices(before, updates)
    return result
