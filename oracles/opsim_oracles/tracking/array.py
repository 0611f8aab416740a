"""The array that a formula gets in place of numpy's, and the table of rules that it dispatches to."""

import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from opsim_oracles.precision import Values
from opsim_oracles.tracking.evaluation import CURRENT, Choices, Untracked

Rule = TypeVar("Rule", bound=Callable[..., Any])
RULES: dict[Any, Callable[..., Any]] = {}
ANY_UFUNC, ANY_FUNCTION = "any ufunc", "any other function"
_SAME_AS_FUNCTIONS = {
    *("all", "any", "argmax", "argmin", "argsort", "clip", "conj", "copy", "cumprod", "cumsum", "diagonal"),
    *("dot", "max", "mean", "min", "nonzero", "prod", "ravel", "repeat", "round", "squeeze", "std", "sum"),
    *("swapaxes", "take", "trace", "var"),
}


def follows(*functions: Any) -> Callable[[Rule], Rule]:
    """Register a rule for these functions. It gets the function that was called, and then its arguments."""

    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(functions, rule))
        return rule

    return register


class Tracked(NDArrayOperatorsMixin):
    """Exact values, and how far from them a device that follows the same steps may be.

    `value` holds floats in float64, whatever `dtype` the formula has given them.
    `error` is None if all are exact, and infinite for an element about which nothing is known.
    `choice` numbers the undecided choice on which each element depends: 0 for none, NaN for several.
    `least` is a number below which the device's values cannot be, such as 0 for squares.
    """

    __slots__ = ("choice", "dtype", "error", "is_in_range", "is_scalar", "is_shared", "least", "value")

    def __init__(
        self,
        value: Any,
        error: Any = None,
        choice: Any = None,
        *,
        dtype: Any = None,
        least: float = -np.inf,
        is_in_range: bool = False,
    ) -> None:
        self.value: Values = np.asarray(value)
        self.error, self.choice, self.least, self.is_in_range = error, choice, least, is_in_range
        self.dtype = self.value.dtype if dtype is None else dtype
        self.is_scalar = not self.value.ndim  # Like numpy's scalars, it cannot be changed in place.
        self.is_shared = False

    @classmethod
    def of_array(cls, array: Values) -> "Tracked":
        """Wrap an exact array. It is copied before anything is written."""
        if array.dtype.kind == "c":
            raise Untracked("works on complex numbers")
        is_integral = array.dtype.kind in "biu"
        tracked = cls(array if is_integral else array.astype(np.float64, copy=False), dtype=array.dtype)
        tracked.is_scalar = False
        return tracked

    @classmethod
    def of_layers(cls, layers: Sequence[Any], dtype: Any, least: float = -np.inf) -> "Tracked":
        """Wrap what has become of another array's layers, which may be views of them."""
        tracked = cls(*map(np.asarray, layers), dtype=dtype, least=least)
        tracked.is_shared, tracked.is_scalar = True, not isinstance(layers[0], np.ndarray)
        return tracked

    def layers(self) -> list[Values]:
        """Return values, errors and choices as arrays of one layout, so that their views alias alike."""
        has_choices = CURRENT.get().choices is not Choices.STOP
        if not self.is_shared:
            self.value, self.is_shared, self.is_in_range = self.value.copy(order="K"), True, False
            self.error = np.full_like(self.value, 0 if self.error is None else self.error, np.float64)
            if has_choices:
                self.choice = np.full_like(self.value, 0 if self.choice is None else self.choice, np.float64)
        return [self.value, self.error, self.choice] if has_choices else [self.value, self.error]

    @property
    def is_float(self) -> bool:
        return self.value.dtype.kind == "f"

    @property
    def is_exact(self) -> bool:
        return self.error is None or not np.any(self.error)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.value.shape

    @property
    def ndim(self) -> int:
        return self.value.ndim

    @property
    def size(self) -> int:
        return self.value.size

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """A formula that asks whether it has an array must take the same path as with a plain one."""
        return np.ndarray

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return RULES[ANY_UFUNC](ufunc, method, *inputs, **options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        out = options.pop("out", None)
        result = RULES.get(function, RULES[ANY_FUNCTION])(function, *args, **options)
        if out is None:
            return result
        np.copyto(out, result)
        return out

    def __getitem__(self, index: Any) -> Any:
        return RULES[operator.getitem](operator.getitem, self, index)

    def __setitem__(self, index: Any, source: Any) -> None:
        RULES[operator.setitem](operator.setitem, self, index, source)

    def __len__(self) -> int:
        return len(self.value)

    def __iter__(self) -> Iterator[Any]:
        return (self[position] for position in range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> Values:
        if self.is_float:
            raise Untracked("converts to a plain array, as np.asarray does")
        released = np.array(self._release(), dtype)
        # A write to the copy would be lost.
        released.flags.writeable = bool(copy)
        return released

    def __bool__(self) -> bool:
        return bool((self != 0)._release())

    def __int__(self) -> int:
        return int(self.astype(np.int64)._release())

    def __index__(self) -> int:
        return operator.index(self._release())

    def __float__(self) -> float:
        return float(self.item())

    def item(self) -> Any:
        return self._release().item()

    def tolist(self) -> Any:
        return self._release().tolist()

    def _release(self) -> Values:
        """Give up integers or bools that are certain. A float would go on without its error."""
        if self.is_float:
            raise Untracked("converts to a Python number")
        if not self.is_exact:
            raise Untracked("branches or indexes on a value that rounding could change")
        CURRENT.get().has_released = True
        return self.value

    @property
    def T(self) -> Any:
        return np.transpose(self)

    @property
    def mT(self) -> Any:
        return np.swapaxes(self, -1, -2)

    def reshape(self, *shape: Any, **options: Any) -> Any:
        return np.reshape(self, shape[0] if len(shape) == 1 else shape, **options)

    def transpose(self, *axes: Any) -> Any:
        return np.transpose(self, axes[0] if len(axes) == 1 else axes or None)

    def flatten(self, order: Any = "C") -> Any:
        return np.ravel(self, order).copy()

    def astype(self, dtype: Any, *, copy: bool = True) -> Any:
        return RULES[np.astype](np.astype, self, dtype, copy=copy)

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, *args: Any, **options: Any) -> None:
        self[...] = np.sort(self, *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name in _SAME_AS_FUNCTIONS:
            return lambda *args, **options: getattr(np, name)(self, *args, **options)
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(name)
        raise Untracked(f"uses .{name}")
