"""Arithmetic and functions that work on each element alone, numpy's and scipy.special's."""

import functools
import itertools
import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsim_oracles.precision import FLOAT32, Values
from opsim_oracles.tracking.array import Tracked
from opsim_oracles.tracking.evaluation import CURRENT, Choices, Untracked
from opsim_oracles.tracking.steps import (
    PYTHON_NUMBERS,
    add_errors,
    distance,
    ends,
    errors,
    float_dtype,
    merge_choices,
    narrow_precision,
    read,
    read_float,
    rounded,
    rounding_error,
)

LIBRARY_ROUNDINGS = 32  # This is 16 ULP, as for an operator that is a single function.
_EXACT = {"negative", "positive", "conjugate", "absolute", "fabs", "copysign", "heaviside"}
_EXACT |= {"maximum", "minimum", "fmax", "fmin"}
_ROUNDED_ONCE = {"add", "subtract", "multiply", "square"}
# Between its poles and jumps, each of these changes most at an end of its operands' intervals.
_LIBRARY = {
    *("divide", "reciprocal", "power", "float_power", "sqrt", "cbrt", "hypot", "deg2rad", "rad2deg"),
    *(
        "exp",
        "exp2",
        "expm1",
        "log",
        "log2",
        "log10",
        "log1p",
        "logaddexp",
        "logaddexp2",
        "radians",
        "degrees",
    ),
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "arctan2", "remainder", "fmod", "floor_divide"),
    *("sinh", "cosh", "tanh", "arcsinh", "arccosh", "arctanh"),
}
_SCIPY_LIBRARY = {
    *(
        "erf",
        "erfc",
        "erfcx",
        "erfinv",
        "erfcinv",
        "ndtr",
        "ndtri",
        "log_ndtr",
        "expit",
        "log_expit",
        "logit",
    ),
    *("gamma", "gammaln", "psi", "i0", "i1", "entr", "xlogy", "xlog1py"),
    *("exp2", "exp10", "expm1", "log1p", "cbrt"),
}
# These are computed as differences, so near their zeros the error is absolute.
_ABSOLUTE_NEAR_ZERO = {"logit", "gammaln", "psi", "logaddexp", "logaddexp2"}
# These hold the exponential of a square or the like, whose rounding acts as one of the operand.
_ROUND_THEIR_OPERAND = {"erfc", "erfcx", "ndtr", "log_ndtr", "gamma", "gammaln", "psi"}
_NEVER_NEGATIVE = {"square", "absolute", "fabs", "sqrt", "hypot", "exp", "exp2", "cosh", "expit", "erfc"}
_KEEP_POSITIVE = {"multiply", "divide", "reciprocal", "power", "minimum"}


def follow_elementwise(ufunc: np.ufunc, *operands: Any) -> Tracked:
    """Follow a ufunc on integers or floats."""
    if not any(map(_is_float, operands)):
        sources = [read(each) for each in operands]
        pairs = zip(operands, sources)
        value = ufunc(*(given if type(given) in PYTHON_NUMBERS else each.value for given, each in pairs))
        if value.dtype.kind in "biu":
            return _integer_result(ufunc, sources, value)
    name, dtype = _known_name(ufunc), float_dtype(operands)
    sources = [read_float(each) for each in operands]
    if narrow := narrow_precision(dtype):
        for given, source in zip(operands, sources):
            if type(given) in PYTHON_NUMBERS:
                source.error = add_errors(source.error, rounding_error(narrow, source.value))
    if name in _ROUND_THEIR_OPERAND:
        (source,) = sources
        sources = [rounded(source.value, source.error, 2, np.abs(source.value))]
        sources[0].choice = source.choice
    value = ufunc(*[each.value for each in sources])
    size = np.abs(value)
    error = _inherited_error(ufunc, sources, value)
    roundings = 0 if name in _EXACT else 1 if name in _ROUNDED_ONCE else LIBRARY_ROUNDINGS
    result = rounded(value, error, roundings, size + 1 if name in _ABSOLUTE_NEAR_ZERO else size, dtype)
    if CURRENT.get().choices is not Choices.STOP:
        result.choice = merge_choices(*(each.choice for each in sources))
        if not narrow:
            result.error = _without_needless_rounding(name, sources, result)
    is_square = name == "multiply" and operands[0] is operands[1]
    result.least = 0.0 if is_square else _least(name, sources)
    return result


def _is_float(operand: Any) -> bool:
    return operand.is_float if type(operand) is Tracked else type(operand) is float


@functools.cache
def _known_name(ufunc: np.ufunc) -> str:
    name = ufunc.__name__
    if getattr(np, name, None) is ufunc and (name in _ROUNDED_ONCE or name in _LIBRARY or name in _EXACT):
        return name
    # A formula that uses scipy has imported it, so there is no need to.
    if name in _SCIPY_LIBRARY and getattr(sys.modules.get("scipy.special"), name, None) is ufunc:
        return name
    raise Untracked(f"calls {name}")


def _integer_result(ufunc: np.ufunc, sources: Sequence[Tracked], value: Values) -> Tracked:
    choice = merge_choices(*(each.choice for each in sources))
    if all(each.error is None for each in sources):
        return Tracked(value, None, choice)
    is_uncertain = sum(errors(each) for each in sources) != 0
    error: Any = np.inf
    if value.dtype.kind != "b" and ufunc.__name__ in _EXACT | _ROUNDED_ONCE:
        widened = [Tracked(each.value.astype(np.float64), each.error) for each in sources]
        unwrapped = ufunc(*(each.value for each in widened))
        error, limits = _inherited_error(ufunc, widened, unwrapped), np.iinfo(value.dtype)
        error = np.where((unwrapped - error < limits.min) | (unwrapped + error > limits.max), np.inf, error)
    return Tracked(value, np.where(is_uncertain, error, 0), choice)


def _inherited_error(ufunc: np.ufunc, sources: Sequence[Tracked], value: Values) -> Any:
    """Return how far the operands' errors can move the result."""
    if sources[0].error is None and sources[-1].error is None:
        return None
    name = ufunc.__name__
    if name in _CLOSED_FORMS:
        error = _CLOSED_FORMS[name](value, *sources)
        if error is not None and error.max(initial=0) < np.inf:
            return error
    intervals = [(each.value,) if each.error is None else ends(each) for each in sources]
    changes = (distance(ufunc(*corner), value) for corner in itertools.product(*intervals))
    error = functools.reduce(np.maximum, changes)
    if name in ("sin", "cos"):
        # A wide interval may hold a crest, however close its ends' values are.
        error = np.minimum(error + errors(sources[0]) ** 2 / 2, 2)
    total = sum(each.error for each in sources if each.error is not None)
    is_lost = ~np.isfinite(total)
    if name in _BREAKS:
        is_lost = is_lost | (_BREAKS[name](*sources) & (total > 0))
    return np.where(is_lost, np.inf, error)


def _product_error(value: Values, left: Tracked, right: Tracked) -> Any:
    if left.error is None:
        return np.abs(left.value) * right.error
    if right.error is None:
        return left.error * np.abs(right.value)
    if right.size > left.size:
        left, right = right, left
    error = np.abs(left.value) * right.error
    error += left.error * (np.abs(right.value) + right.error)
    return error


def _square_error(value: Values, source: Tracked) -> Any:
    error = np.abs(source.value)
    error *= 2
    error += source.error
    error *= source.error
    return error


def _quotient_error(value: Values, left: Tracked, right: Tracked) -> Any:
    if right.error is None:
        return left.error / np.abs(right.value)
    return add_errors(left.error, np.abs(value) * right.error) / np.maximum(
        np.abs(right.value) - right.error, 0
    )


def _power_error(value: Values, base: Tracked, exponent: Tracked) -> Any:
    if exponent.error is not None or CURRENT.get().range is not FLOAT32:
        return None
    low = base.value - base.error
    if not low.min(initial=1) > 0:
        return None
    return np.maximum(
        np.abs(low**exponent.value - value), np.abs((base.value + base.error) ** exponent.value - value)
    )


# Each of these holds while everything is finite, and is quicker than trying the ends.
_CLOSED_FORMS: dict[str, Callable[..., Any]] = {
    "add": lambda value, left, right: add_errors(left.error, right.error),
    "subtract": lambda value, left, right: add_errors(left.error, right.error),
    "negative": lambda value, source: source.error,
    "absolute": lambda value, source: source.error,
    "square": _square_error,
    "multiply": _product_error,
    "divide": _quotient_error,
    "power": _power_error,
}


def _may_be_zero(source: Tracked) -> Any:
    return (errors(source) >= np.abs(source.value)) & (errors(source) > 0)


def _power_breaks(base: Tracked, exponent: Tracked) -> Any:
    low, high = ends(base)
    return (low <= 0) & (high >= 0) & (low < high) & (ends(exponent)[0] < 0)


def _quotient_jumps(left: Tracked, right: Tracked) -> Any:
    quotient = np.floor(left.value / right.value)
    corners = itertools.product(ends(left), ends(right))
    return np.any([np.floor(top / bottom) != quotient for top, bottom in corners], axis=0) | _may_be_zero(
        right
    )


def _gamma_breaks(source: Tracked) -> Any:
    low, high = ends(source)
    return np.ceil(low) <= np.minimum(high, 0)


# These say where a pole or a jump may lie between the ends.
_BREAKS: dict[str, Callable[..., Any]] = {
    "divide": lambda left, right: _may_be_zero(right),
    "reciprocal": _may_be_zero,
    "tan": lambda source: errors(source) >= np.abs(np.cos(source.value)),
    "arctan2": lambda left, right: _may_be_zero(left) & (ends(right)[0] <= 0),
    **dict.fromkeys(("power", "float_power"), _power_breaks),
    **dict.fromkeys(("remainder", "fmod", "floor_divide"), _quotient_jumps),
    **dict.fromkeys(("gamma", "gammaln", "psi"), _gamma_breaks),
}


def _without_needless_rounding(name: str, sources: Sequence[Tracked], result: Tracked) -> Any:
    """Drop the error where float32 holds the result of exact operands, so that an exact tie is decided."""
    if CURRENT.get().arithmetic.unit != FLOAT32.unit or (name not in _ROUNDED_ONCE and name != "divide"):
        return result.error
    is_exact = (result.value.astype(np.float32) == result.value) & (
        np.abs(result.value) >= FLOAT32.smallest_normal
    )
    for source in sources:
        is_exact &= errors(source) == 0
    if name == "divide":
        # A device may multiply by the reciprocal, which is exact only for a power of two.
        is_exact &= np.abs(np.frexp(sources[1].value)[0]) == 0.5
    return np.where(is_exact, 0, result.error)


def _least(name: str, sources: Sequence[Tracked]) -> float:
    """Return a floor for the device's result, which keeps a root of squares in its domain."""
    if name in _NEVER_NEGATIVE:
        return 0.0
    first, last = sources[0].least, sources[-1].least
    if name == "maximum":
        return 0.99 * max(first, last) if max(first, last) >= 0 else -np.inf
    if name == "power" and not sources[1].ndim and sources[1].error is None and sources[1].value % 2 == 0:
        return 0.0
    if first >= 0 and last >= 0:
        if name == "add":
            return 0.99 * (first + last)
        if name in _KEEP_POSITIVE:
            return 0.0
    return -np.inf
