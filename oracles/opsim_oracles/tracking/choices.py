"""Steps whose result jumps: comparisons, `where`, roundings, casts, and the positions of extremes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.tracking.array import Tracked, follows
from opsim_oracles.tracking.evaluation import CURRENT, Choices, Undecided, Untracked
from opsim_oracles.tracking.steps import (
    PYTHON_NUMBERS,
    add_errors,
    distance,
    ends,
    errors,
    float_dtype,
    merge_choices,
    mixed_choices,
    narrow_precision,
    read,
    read_float,
    read_number,
)


def choose(
    value: Values,
    other: Values,
    error: Values,
    has_two_outcomes: Any,
    inherited: Any,
    is_rounding: bool = False,
) -> Tracked:
    """Make the result of a choice that is undecided wherever `error`, which covers every outcome, is not 0.

    Where `other` is the only other outcome, the choice gets a number, which is negative for a rounding.
    """
    if not error.any():
        return Tracked(value, None, inherited)
    evaluation = CURRENT.get()
    if evaluation.choices is Choices.STOP:
        raise Undecided
    inherited = 0.0 if inherited is None else inherited
    is_new = (error != 0) & has_two_outcomes & (inherited == 0)
    numbers = evaluation.choices_numbered + 1.0 + np.arange(value.size).reshape(value.shape)
    evaluation.choices_numbered += value.size
    choice = np.where(is_new, -numbers if is_rounding else numbers, inherited)
    if evaluation.choices is Choices.FLIP:
        value = np.where(is_new, other, value).astype(value.dtype)
    if evaluation.choices is not Choices.COVER:
        error = np.where(is_new, 0, error)
    return Tracked(value, error, choice)


def _choose_truth(value: Values, is_undecided: Values, inherited: Any) -> Tracked:
    return choose(value, ~value, is_undecided.astype(np.float64), True, inherited)


@follows(np.less, np.less_equal, np.greater, np.greater_equal, np.equal, np.not_equal)
def _compare(compare: np.ufunc, first: Any, second: Any) -> Tracked:
    left, right = read(first), read(second)
    if left.is_float or right.is_float:
        left, right = read_float(first), read_float(second)
    value, inherited = compare(left.value, right.value), merge_choices(left.choice, right.choice)
    if left.error is None and right.error is None:
        return Tracked(value, None, inherited)
    if first is second:
        return _choose_truth(value, ~np.isfinite(errors(left)), inherited)
    (left_low, left_high), (right_low, right_high) = ends(left), ends(right)
    error = errors(left) + errors(right)
    if compare in (np.equal, np.not_equal):
        is_undecided = (left_low <= right_high) & (right_low <= left_high) & (error > 0)
    else:
        is_undecided = compare(left_low, right_high) != compare(left_high, right_low)
    return _choose_truth(value, is_undecided | ~np.isfinite(error), inherited)


@follows(np.isnan, np.isinf, np.isfinite, np.signbit)
def _classify(classify: np.ufunc, operand: Any) -> Tracked:
    source = read_float(operand)
    low, high = ends(source)
    is_undecided = ~np.isfinite(errors(source)) | ((classify(low) != classify(high)) & (low != high))
    return _choose_truth(classify(source.value), is_undecided, source.choice)


def truth(operand: Any) -> Tracked:
    """Read an operand as bools."""
    source = read(operand)
    return source if source.dtype.kind == "b" else _compare(np.not_equal, source, 0)


def truth_ends(source: Tracked) -> tuple[Values, Values]:
    """Return where bools are certainly true, and where they may be."""
    is_undecided = errors(source) != 0
    return source.value & ~is_undecided, source.value | is_undecided


@follows(np.logical_and, np.logical_or, np.logical_xor, np.logical_not)
def _combine_truths(combine: np.ufunc, *operands: Any) -> Tracked:
    sources = [truth(each) for each in operands]
    value = combine(*(each.value for each in sources))
    if combine in (np.logical_and, np.logical_or):
        certain, possible = (combine(*side) for side in zip(*map(truth_ends, sources)))
        is_undecided = certain != possible
    else:
        is_undecided = sum(errors(each) for each in sources) != 0
    error = is_undecided.astype(np.float64) if is_undecided.any() else None
    return Tracked(value, error, merge_choices(*(each.choice for each in sources)))


@follows(np.where)
def _where(_: Any, condition: Any, *branches: Any) -> Any:
    if not branches:
        return np.nonzero(condition)
    mask, (first, second) = truth(condition), map(read, branches)
    pairs = zip(branches, (first, second))
    value = np.where(
        mask.value, *(given if type(given) in PYTHON_NUMBERS else each.value for given, each in pairs)
    )
    error: Any = None
    choice = None
    if first.error is not None or second.error is not None or mask.error is not None:
        error = np.where(mask.value, errors(first), errors(second))
    if mask.error is not None:
        to_other = distance(first.value, second.value) + np.where(mask.value, errors(second), errors(first))
        error = np.where(mask.error != 0, np.maximum(error, to_other), error)
    if mixed_choices(mask, first, second) is not None:
        own, left, right = (0.0 if each.choice is None else each.choice for each in (mask, first, second))
        choice = np.where(own == 0, np.where(mask.value, left, right), merge_choices(own, left, right))
    dtype = float_dtype(branches) if value.dtype.kind == "f" else None
    return Tracked(value, error, choice, dtype=dtype, least=min(first.least, second.least))


def _staircase(function: Callable[[Values], Values], source: Tracked) -> Tracked:
    """Follow a function that never falls, and is flat between its jumps."""
    value = function(source.value)
    if source.error is None:
        return Tracked(value, None, source.choice)
    low, high = map(function, ends(source))
    error = np.where(
        np.isfinite(source.error), np.maximum(distance(low, value), distance(high, value)), np.inf
    )
    middle = function((low + high) / 2)
    has_two_outcomes = ((middle == low) | (middle == high)) & np.isfinite(error)
    other = np.where(value == low, high, low)
    return choose(value, other, error, has_two_outcomes, source.choice, is_rounding=True)


@follows(np.rint, np.floor, np.ceil, np.trunc, np.fix, np.sign)
def _round(function: Any, operand: Any) -> Tracked:
    source = read(operand)
    if not source.is_float and source.error is None and function is not np.rint:
        return Tracked(function(source.value), None, source.choice)
    result = _staircase(function, read_float(source))
    result.dtype = float_dtype([source])
    return result


@follows(np.astype)
def cast(_: Any, operand: Any, dtype: Any, *, copy: bool = True) -> Tracked:
    """Follow a cast. The device must round where the formula does, and to the same format."""
    dtype = np.dtype(dtype)
    if type(operand) is Tracked and operand.dtype == dtype and not copy:
        return operand
    source = read(operand)
    if dtype.kind == "c":
        raise Untracked("works on complex numbers")
    if dtype.kind == "b":
        source = truth(source)
    if source.dtype == dtype:
        return Tracked(source.value, source.error, source.choice, dtype=dtype, least=source.least)
    if dtype.kind in "iu":
        return _cast_to_integer(source, dtype)
    if not source.is_float:
        source = read_float(source)

    def to_dtype(values: Values) -> Values:
        return np.asarray(values).astype(dtype).astype(np.float64)

    if narrow_precision(dtype):
        result = _staircase(to_dtype, source)
    else:
        # The device's value is in this format already, so only the reference moves.
        value = to_dtype(source.value)
        moved = distance(value, source.value)
        result = Tracked(value, add_errors(source.error, moved if moved.any() else None), source.choice)
    result.dtype, result.least = dtype, min(source.least, 0) if source.least >= 0 else -np.inf
    return result


def _cast_to_integer(source: Tracked, dtype: Any) -> Tracked:
    whole = _staircase(np.trunc, read_float(source)) if source.is_float else source
    if not source.is_float and source.error is None:
        return Tracked(source.value.astype(dtype), None, source.choice)
    # Devices saturate or wrap a float that does not fit, and an uncertain integer may or may not wrap.
    (low, high), limits = ends(whole), np.iinfo(dtype)
    fits = (low >= limits.min) & (high < limits.max + 1)
    if not source.is_float:
        fits |= low == high
    error = whole.error if fits.all() else np.where(fits, errors(whole), np.inf)
    return Tracked(whole.value.astype(dtype), error, whole.choice)


@follows(np.argmax, np.argmin)
def _position_of_extreme(function: Any, operand: Any, axis: Any = None, *, keepdims: bool = False) -> Tracked:
    source = read_number(operand)
    value = function(source.value, axis, keepdims=keepdims)
    if source.error is None:
        return Tracked(value, None, mixed_choices(source))
    low, high = ends(source)
    if function is np.argmin:
        low, high = -high, -low
    is_candidate = high >= low.max(axis, keepdims=True)
    count = is_candidate.sum(axis, keepdims=keepdims)
    first = np.argmax(is_candidate, axis, keepdims=keepdims)
    length = source.size if axis is None else source.shape[axis]
    last = length - 1 - np.argmax(np.flip(is_candidate, axis), axis, keepdims=keepdims)
    is_undecided = (count > 1) & (is_candidate & (low != high)).any(axis, keepdims=keepdims)
    is_undecided |= ~np.isfinite(errors(source)).all(axis, keepdims=keepdims)
    other = np.where(value == first, last, first)
    return choose(value, other, np.where(is_undecided, np.inf, 0), count == 2, mixed_choices(source))


@follows(np.argsort)
def _argsort(_: Any, operand: Any, axis: Any = -1, *args: Any, **options: Any) -> Tracked:
    source = read_number(operand)
    if axis is None:
        source, axis = read(np.ravel(source)), 0
    order = np.argsort(source.value, axis, *args, **options)
    if source.error is None:
        return Tracked(order, None, mixed_choices(source))
    low, high = (np.moveaxis(np.take_along_axis(end, order, axis), axis, -1) for end in ends(source))
    # A place is certain if nothing can cross the gap on either side of it.
    highest_before = np.fmax.accumulate(high, -1)[..., :-1]
    lowest_after = np.fmin.accumulate(low[..., ::-1], -1)[..., ::-1][..., 1:]
    is_inexact = low < high
    may_cross = (highest_before > lowest_after) | (
        (highest_before == lowest_after) & (is_inexact[..., 1:] | is_inexact[..., :-1])
    )
    error = np.zeros(low.shape)
    error[..., 1:][may_cross] = error[..., :-1][may_cross] = np.inf
    return Tracked(order, np.moveaxis(error, -1, axis), mixed_choices(source))
