"""A bound for any numpy formula, by carrying each step's rounding error through the later steps."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from opsim_oracles.precision import FLOAT32, FLOAT64, Precision, Values
from opsim_oracles.reference import Arithmetic, Reference

_LIBRARY_ROUNDINGS = 32  # 16 ULP, as for a single function
_ROUNDINGS = dict.fromkeys((np.add, np.subtract, np.multiply, np.square), 1) | dict.fromkeys(
    (np.negative, np.positive, np.abs, np.fabs, np.maximum, np.minimum, np.fmax, np.fmin, np.copysign), 0
)
_LINEAR = (np.add, np.subtract, np.multiply, np.negative)  # in each operand, so one side shows the change
_METHODS = ("sum", "mean", "cumsum", "max", "min", "var", "std", "swapaxes", "ravel", "clip", "dot")
_SUMS: tuple[Any, ...] = (np.sum, np.cumsum)
_EXTREMES: tuple[Any, ...] = (np.max, np.min, np.amax, np.amin)
_MOVES: tuple[Any, ...] = (
    *(
        np.reshape,
        np.transpose,
        np.swapaxes,
        np.moveaxis,
        np.expand_dims,
        np.squeeze,
        np.broadcast_to,
        np.ravel,
    ),
    *(np.flip, np.roll, np.take, np.repeat, np.tile, np.tril, np.triu, np.concatenate, np.stack, np.split),
)
_PLAIN: tuple[Any, ...] = (np.shape, np.ndim, np.size, np.zeros_like, np.ones_like, np.argmax, np.argmin)


class _Untracked(Exception):
    """The formula uses something whose error cannot be followed."""


class Tracked(NDArrayOperatorsMixin):
    """Exact values, and how far from them a device that follows the same steps may be."""

    def __init__(self, value: Any, error: Any, arithmetic: Arithmetic, is_in_range: bool = False) -> None:
        """`error` is None for an exact value."""
        self.value: Values = np.asarray(value)
        self._error, self._arithmetic, self._is_in_range = error, arithmetic, is_in_range
        self._range = FLOAT32 if arithmetic.unit >= FLOAT32.unit else FLOAT64

    @property
    def error(self) -> Values:
        if np.shape(self._error) != self.value.shape or self._error is None:
            return np.broadcast_to(0.0 if self._error is None else self._error, self.value.shape)
        return np.asarray(self._error)

    def __array__(self, *args: Any, **options: Any) -> Values:
        raise _Untracked

    def __getattr__(self, name: str) -> Any:
        if name in ("shape", "ndim", "size", "dtype"):
            return getattr(self.value, name)
        if name == "T":
            return np.transpose(self)
        if name in ("reshape", "transpose"):
            return lambda *axes: self._move(lambda array: getattr(array, name)(*axes))
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in _METHODS:
            raise _Untracked
        return lambda *args, **options: getattr(np, name)(self, *args, **options)

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, index: Any) -> "Tracked":
        return self._move(lambda array: array[index])

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if method != "__call__" or options.keys() - {"out"} or ufunc.nout != 1:
            raise _Untracked
        operands = [self._operand(each) for each in inputs]
        if ufunc is np.matmul:
            return self._product(*operands)
        values = [each.value for each in operands]
        value = ufunc(*values)
        if value.dtype.kind == "b":
            return value
        changes = [
            _change(ufunc, values, position, operand._error, value)
            for position, operand in enumerate(operands)
            if operand._error is not None
        ]
        error = functools.reduce(np.add, changes) if changes else None
        return self._rounded(
            value, error, _ROUNDINGS.get(ufunc, _LIBRARY_ROUNDINGS), np.abs(value), is_sum=False
        )

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        first, *rest = args
        if function in _PLAIN:
            return function(first.value, *rest, **options)
        if function in _SUMS or function in _EXTREMES:
            source = self._operand(first)
            value = function(source.value, *rest, **options)
            if function in _EXTREMES:
                return Tracked(value, np.max(source.error, *rest, **options), self._arithmetic)
            error = None if source._error is None else function(source.error, *rest, **options)
            sums = value if function is np.sum else np.sum(source.value, *rest, **options)
            terms = source.size // max(np.size(sums), 1)
            return self._rounded(value, error, terms, function(np.abs(source.value), *rest, **options))
        if function in _MOVES:
            parts = [self._operand(each) for each in first] if isinstance(first, list | tuple) else None
            value, error = (
                function(
                    [getattr(each, side) for each in parts] if parts else getattr(first, side),
                    *rest,
                    **options,
                )
                for side in ("value", "error")
            )
            if isinstance(value, list):
                return [Tracked(*pair, self._arithmetic) for pair in zip(value, error)]
            return Tracked(value, error, self._arithmetic)
        if function is np.where and not isinstance(first, Tracked):
            left, right = map(self._operand, rest)
            return Tracked(
                np.where(first, left.value, right.value),
                np.where(first, left.error, right.error),
                self._arithmetic,
            )
        if function not in _COMPOSED:
            raise _Untracked
        return _COMPOSED[function](*args, **options)

    def _move(self, move: Callable[[Values], Values]) -> "Tracked":
        return Tracked(move(self.value), move(self.error), self._arithmetic)

    def _operand(self, operand: Any) -> "Tracked":
        """A constant is rounded to the working precision, and a value past its range is lost."""
        if not isinstance(operand, Tracked):
            value = np.asarray(operand, np.float64)
            error = (
                _scalar_error(self._range, value.item())
                if not value.ndim
                else _rounding_error(self._range, value)
            )
            return Tracked(value, error, self._arithmetic, is_in_range=True)
        if operand._is_in_range or self._holds(np.abs(operand.value)):
            operand._is_in_range = True
            return operand
        overflows = self._arithmetic.may_overflow(np.abs(operand.value)) & np.isfinite(operand.value)
        if overflows.any():
            return Tracked(operand.value, np.where(overflows, np.inf, operand.error), self._arithmetic)
        return operand

    def _product(self, left: "Tracked", right: "Tracked") -> "Tracked":
        sizes = np.abs(left.value), np.abs(right.value)
        error = left.error @ (sizes[1] + right.error) + sizes[0] @ right.error
        return self._rounded(left.value @ right.value, error, left.shape[-1], sizes[0] @ sizes[1])

    def _rounded(
        self, value: Values, error: Any, roundings: float, size: Values, is_sum: bool = True
    ) -> "Tracked":
        own = None
        if roundings:
            own = self._arithmetic.growth(float(roundings)) * size
            own += (size > 0) * self._range.smallest_normal
        if self._holds(size):
            total = own if error is None else error if own is None else error + own
            return Tracked(value, total, self._arithmetic, is_in_range=True)
        is_finite, error = np.isfinite(size), 0.0 if error is None else error
        if own is not None:
            own = np.where(is_sum & self._arithmetic.may_overflow(size), np.inf, own)
            error = error + np.where(is_finite, own, 0)
        # An infinity or a NaN is certain, unless an error before it could have made it something else.
        return Tracked(value, np.where(is_finite | np.isinf(error), error, 0), self._arithmetic)

    def _holds(self, size: Values) -> bool:
        """Whether all are finite in the working precision."""
        return bool(size.max(initial=0) < self._range.overflow_point)


def _change(ufunc: np.ufunc, values: list[Values], position: int, error: Any, result: Values) -> Any:
    """How far the error of one operand can move the result."""
    operand, before, after = values[position], values[:position], values[position + 1 :]
    change = np.abs(ufunc(*before, operand + error, *after) - result)
    is_pole = ufunc in (np.divide, np.reciprocal) and not after
    if ufunc in _LINEAR and change.max(initial=0) < np.inf:
        return change
    change = np.fmax(change, np.abs(ufunc(*before, operand - error, *after) - result))
    is_lost = (error >= (np.abs(operand) if is_pole else np.inf)) & (error > 0)
    return np.where(is_lost, np.inf, np.fmax(change, 0))


def _rounding_error(precision: Precision, value: Values) -> Values | None:
    error = np.nan_to_num(np.abs(precision.round(value) - value))
    return error if error.any() else None


@functools.lru_cache(1024)
def _scalar_error(precision: Precision, value: float) -> Values | None:
    return _rounding_error(precision, np.asarray(value))


def _mean(values: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    total = np.sum(values, axis, keepdims=keepdims)
    # A product with the count's rounded reciprocal, which covers a division too.
    return total * (total.size / values.size if values.size else np.nan)


def _variance(values: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    mean = np.mean(values, axis, keepdims=True)
    return np.sum(np.square(values - mean), axis, keepdims=keepdims) / (values.size // mean.size - ddof)


_COMPOSED: dict[Any, Callable[..., Any]] = {
    np.mean: _mean,
    np.var: _variance,
    np.std: lambda *args, **options: np.sqrt(_variance(*args, **options)),
    np.clip: lambda values, low, high: np.minimum(
        np.maximum(values, -np.inf if low is None else low), np.inf if high is None else high
    ),
    np.dot: np.matmul,
}


def evaluate(formula: Callable[..., Any], arithmetic: Arithmetic, *operands: Any) -> list[Reference]:
    """A Reference for each of the formula's results. It may return one itself, to state its own bound."""
    is_float = [isinstance(each, np.ndarray) and each.dtype.kind == "f" for each in operands]
    try:
        results = formula(
            *(Tracked(each, None, arithmetic) if wanted else each for each, wanted in zip(operands, is_float))
        )
        return [_reference(each) for each in as_tuple(results)]
    except (_Untracked, TypeError):
        results = formula(*(each.copy() if wanted else each for each, wanted in zip(operands, is_float)))
    longest = max(
        (length for each, wanted in zip(operands, is_float) if wanted for length in each.shape), default=0
    )
    return [
        each if isinstance(each, Reference) else _normwise(np.asarray(each), longest)
        for each in as_tuple(results)
    ]


def bounded(formula: Callable[..., Any]) -> Callable[..., Reference]:
    """The oracle of an operator with one output, from its plain numpy formula."""
    return lambda arithmetic, *operands: evaluate(formula, arithmetic, *operands)[0]


def as_tuple(results: Any) -> tuple[Any, ...]:
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def _reference(result: Any) -> Reference:
    if isinstance(result, Reference):
        raise _Untracked
    if not isinstance(result, Tracked):
        return Reference(np.asarray(result))
    error = result.error
    is_lost = ~np.isfinite(error)
    return Reference(
        result.value, slack=np.where(is_lost, 0, error) if is_lost.any() else error, unjudged=is_lost
    )


def _normwise(value: Values, terms: int) -> Reference:
    """Where steps cannot be followed, each element may be off by a sum's share of the largest."""
    largest = float(np.abs(value[np.isfinite(value)]).max(initial=0))
    return Reference(value, largest, min(terms, 4096) + _LIBRARY_ROUNDINGS)
