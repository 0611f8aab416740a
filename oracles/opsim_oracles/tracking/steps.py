"""What the rules share: reading operands, and adding a step's own rounding error to its result."""

import functools
from collections.abc import Sequence
from typing import Any

import ml_dtypes
import numpy as np

from opsim_oracles.precision import FLOAT64, Precision, Values
from opsim_oracles.summation import overflowed_sums
from opsim_oracles.tracking.array import Tracked
from opsim_oracles.tracking.evaluation import CURRENT, Overflow, Untracked
from opsim_oracles.tracking.formula import flatten

WIDE = np.dtype(np.float64)
PYTHON_NUMBERS = (bool, int, float)


def read(operand: Any) -> Tracked:
    """Return an operand as an array that no later write can change. A constant is rounded once."""
    if type(operand) is not Tracked:
        return _constant(operand)
    if not operand.is_shared:
        return operand
    error, choice = (
        layer.copy() if layer is not None and layer.any() else None
        for layer in (operand.error, operand.choice)
    )
    least = -np.inf if CURRENT.get().has_written else operand.least
    return Tracked(operand.value.copy(order="K"), error, choice, dtype=operand.dtype, least=least)


def read_float(operand: Any) -> Tracked:
    """Read an operand of floating-point arithmetic. A value past the working range may overflow."""
    if type(operand) in PYTHON_NUMBERS:
        return _constant(float(operand))
    source = read(operand)
    if not source.is_float:
        converted = _constant(source.value.astype(np.float64))
        error = add_errors(source.error, converted.error)
        least = 0.0 if source.dtype.kind in "bu" else -np.inf
        return Tracked(converted.value, error, source.choice, least=least, is_in_range=True)
    if source.is_in_range:
        return source
    size = np.abs(source.value)
    if is_in_range(size):
        source.is_in_range = True
        return source
    value = _overflowed(source.value, 0.0)
    if value is source.value:
        return source
    error = np.where(np.isinf(value) & np.isfinite(errors(source)), 0, errors(source))
    return Tracked(value, error, source.choice, dtype=source.dtype, least=source.least)


def _overflowed(value: Values, error: Any, sum_size: Values | None = None) -> Values:
    """Return a step's values as this run takes them, and note whether any may leave the working range."""
    evaluation = CURRENT.get()
    arithmetic, size = evaluation.arithmetic, np.abs(value)
    possible = arithmetic.may_overflow(size + np.where(np.isfinite(error), error, 0)) & np.isfinite(value)
    sums = [] if sum_size is None else overflowed_sums(arithmetic, value, sum_size)
    if arithmetic.is_float64 or not (sums or possible.any()):
        return value
    evaluation.findings.overflow = True
    if evaluation.overflow is Overflow.IGNORE:
        return value
    if evaluation.overflow is Overflow.CERTAIN:
        possible = arithmetic.may_overflow(size)
    elif sums:
        value = dict(zip((Overflow.RISE, Overflow.FALL, Overflow.BOTH), sums))[evaluation.overflow]
    return np.where(possible, value * np.inf, value)


def read_number(operand: Any) -> Tracked:
    """Read floats as `read_float` does, and leave integers as they are."""
    source = read(operand)
    return read_float(source) if source.is_float else source


def _constant(operand: Any) -> Tracked:
    working = CURRENT.get().range
    if type(operand) is float:
        return Tracked(operand, _scalar_error(working, operand), least=operand, is_in_range=True)
    if isinstance(operand, list | tuple) and any(type(each) is Tracked for each in flatten(operand)):
        return read(np.stack([read(each) for each in operand]))
    constant = Tracked.of_array(np.array(operand))
    if constant.is_float:
        constant.error, constant.is_in_range = rounding_error(working, constant.value), True
    constant.least = float(constant.value.min()) if constant.size else 0.0
    return constant


def rounding_error(precision: Precision, value: Values) -> Values | None:
    """Return how far rounding moves constants. One that becomes infinite serves as an infinity."""
    error = np.nan_to_num(np.abs(precision.round(value) - value), posinf=0)
    return error if error.any() else None


@functools.lru_cache(1024)
def _scalar_error(precision: Precision, value: float) -> Values | None:
    return rounding_error(precision, np.asarray(value))


def plain(argument: Any) -> Any:
    """Return an index, an axis or a shape as numpy takes it. It must be certain."""
    if type(argument) in (tuple, list):
        return type(argument)(map(plain, argument))
    if type(argument) is not Tracked:
        return argument
    if not argument.is_exact:
        raise Untracked("indexes by a value that rounding could change")
    return argument.value[()] if argument.is_scalar else argument.value.copy()


def errors(source: Tracked) -> Values:
    """Return the errors as an array of the values' shape."""
    if getattr(source.error, "shape", None) == source.value.shape:
        return np.asarray(source.error)
    return np.broadcast_to(0.0 if source.error is None else source.error, source.shape)


def add_errors(first: Any, second: Any) -> Any:
    """Add two errors, either of which may be None."""
    if first is None or second is None:
        return second if first is None else first
    return first + second


def ends(source: Tracked) -> tuple[Values, Values]:
    """Return the least and the greatest value that the device may hold."""
    value, error = source.value, errors(source)
    if CURRENT.get().range is FLOAT64:
        # Here the rounding of the ends themselves is as large as the error.
        error = np.where((error > 0) & np.isfinite(value), error + np.abs(value) * FLOAT64.unit, error)
    low, high = value - error, value + error
    if not error.max(initial=0) < np.inf:
        is_lost = ~np.isfinite(error)
        low, high = np.where(is_lost, -np.inf, low), np.where(is_lost, np.inf, high)
    return np.fmax(low, source.least, out=np.array(low), where=low < 0), high


def distance(first: Values, second: Values) -> Values:
    """Return |first - second|: 0 between like infinities or NaNs, and infinite between unlike ones."""
    gap: Values = np.abs(np.subtract(first, second, dtype=np.float64))
    if gap.max(initial=0) < np.inf:
        return gap
    is_same = (first == second) | (np.isnan(first) & np.isnan(second))
    return np.where(is_same, 0, np.where(np.isnan(gap), np.inf, gap))


def merge_choices(*choices: Any) -> Any:
    """Return the choice on which each element of an elementwise result depends."""
    merged = None
    for choice in choices:
        if merged is None:
            merged = choice
        elif choice is not None:
            merged = np.where(
                merged == 0, choice, np.where((choice == 0) | (choice == merged), merged, np.nan)
            )
    return merged


def mixed_choices(*sources: Tracked) -> float | None:
    """Return the choice of a result whose elements each draw on many: several, if there is any."""
    return np.nan if any(source.choice is not None for source in sources) else None


def is_in_range(size: Values) -> bool:
    """Say whether all these magnitudes are finite in the working precision."""
    return bool(size.max(initial=0) < CURRENT.get().range.overflow_point)


def float_dtype(operands: Sequence[Any]) -> Any:
    """Return the dtype in which numpy would give a float result of these operands."""
    dtypes = []
    for operand in operands:
        if type(operand) not in PYTHON_NUMBERS:
            dtypes.append(getattr(operand, "dtype", WIDE))
            if dtypes[-1] is WIDE:
                return WIDE
    return WIDE if all(dtype.kind in "biu" for dtype in dtypes) else np.result_type(*dtypes)


def narrow_precision(dtype: Any) -> Precision | None:
    """Return the format of a float dtype, if that is coarser than the working precision."""
    if dtype is WIDE:
        return None
    precision = _precision(dtype)
    return None if precision.holds(CURRENT.get().range) else precision


@functools.cache
def _precision(dtype: Any) -> Precision:
    facts = ml_dtypes.finfo(dtype)  # type: ignore[no-untyped-call]
    return Precision(str(dtype), facts.nmant + 1, facts.minexp, facts.maxexp - 1)


def rounded(
    value: Values, error: Any, roundings: Any, size: Values, dtype: Any = WIDE, *, may_cancel: bool = False
) -> Tracked:
    """Make a step's result, from the error that it inherits and its own roundings of the magnitude `size`.

    A sum whose terms `may_cancel` can overflow on the way to a result that is in range.
    """
    evaluation = CURRENT.get()
    total = error
    if isinstance(roundings, np.ndarray) or roundings:
        growth = evaluation.arithmetic.growth(roundings * 1.0)
        total = size * growth if error is None else size + error
        # A device may flush a subnormal result to zero.
        flushed: Any = evaluation.range.smallest_normal
        if not size.all():
            flushed = (size > 0 if error is None else total > 0) * flushed
        if error is not None:
            total *= growth
            total += error
        total += flushed
        if narrow := narrow_precision(dtype):
            reach = np.abs(value) + total
            total = total + narrow.unit * reach + np.minimum(reach, narrow.underflow_error)
            total = np.where(np.isfinite(value) & (reach >= narrow.overflow_point), np.inf, total)
    if is_in_range(size):
        return Tracked(value, total, dtype=dtype, is_in_range=True)
    total = 0.0 if total is None else total
    # An infinity that was given settles its sum. One from an overflow may yet meet another.
    sum_size = np.where(np.isfinite(size), size, 0) if evaluation.overflow is Overflow.IGNORE else size
    value = _overflowed(value, total, sum_size if may_cancel else None)
    # An infinity or a NaN is certain, unless an error before it could have made it something else.
    is_lost = error is not None and np.isinf(error)
    is_number = np.isfinite(size) & np.isfinite(value)
    return Tracked(value, np.where(is_number, total, np.where(is_lost, np.inf, 0)), dtype=dtype)
