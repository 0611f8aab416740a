"""The ways to call a ufunc, and functions that have no rule of their own. Importing this fills the rules."""

from typing import Any

import numpy as np

from opsim_oracles.tracking import composed, moves  # noqa: F401 (they register their rules)
from opsim_oracles.tracking.array import ANY_FUNCTION, ANY_UFUNC, RULES, Tracked, follows
from opsim_oracles.tracking.elementwise import follow_elementwise
from opsim_oracles.tracking.evaluation import Untracked
from opsim_oracles.tracking.formula import flatten, map_arrays
from opsim_oracles.tracking.reductions import scatter, select
from opsim_oracles.tracking.steps import mixed_choices, read

_ON_BOOLS = {
    np.bitwise_and: np.logical_and,
    np.bitwise_or: np.logical_or,
    np.bitwise_xor: np.logical_xor,
    np.invert: np.logical_not,
}
_METHODS: dict[tuple[np.ufunc, str], Any] = {
    (np.add, "reduce"): np.sum,
    (np.add, "accumulate"): np.cumsum,
    (np.multiply, "reduce"): np.prod,
    (np.multiply, "accumulate"): np.cumprod,
    (np.logical_and, "reduce"): np.all,
    (np.logical_or, "reduce"): np.any,
}


@follows(ANY_UFUNC)
def _ufunc(ufunc: np.ufunc, method: str, *inputs: Any, out: Any = (None,), **options: Any) -> Any:
    if ufunc.nout != 1:
        raise Untracked(f"calls {ufunc.__name__}")
    if method == "at":
        if type(inputs[0]) is not Tracked:
            raise Untracked("writes to a plain array")
        inputs[0][...] = scatter(ufunc, *inputs)
        return None
    (target,), mask = out, True
    if method == "__call__":
        if target is not None:
            mask = options.pop("where", True)
        result = _call(ufunc, *inputs, **options) if options else _call(ufunc, *inputs)
    else:
        result = _method(ufunc, method, *inputs, **options)
    if target is None or (type(target) is Tracked and target.is_scalar):
        return result
    if result.is_float and target.dtype.kind in "biu":
        raise Untracked("writes floats to an array of integers")
    np.copyto(target, result, where=mask)
    return target


def _call(ufunc: np.ufunc, *inputs: Any, dtype: Any = None, **options: Any) -> Any:
    if options and ufunc is not np.vecdot:
        raise Untracked(f"gives {ufunc.__name__} the option {min(options)}")
    if dtype is not None:
        inputs = tuple(read(each).astype(dtype) for each in inputs)
    if ufunc in _ON_BOOLS and all(read(each).dtype.kind == "b" for each in inputs):
        ufunc = _ON_BOOLS[ufunc]
    rule: Any = RULES.get(ufunc, follow_elementwise)
    return rule(ufunc, *inputs, **options)


def _method(ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
    if method == "outer":
        left, right = map(read, inputs)
        return _call(ufunc, left.reshape(left.shape + (1,) * right.ndim), right, **options)
    if (ufunc, method) in _METHODS:
        return _METHODS[ufunc, method](*inputs, **{"axis": 0, **options})
    if ufunc in (np.maximum, np.minimum) and method in ("reduce", "accumulate"):
        return select(lambda values: getattr(ufunc, method)(values, **options), *inputs)
    raise Untracked(f"calls {ufunc.__name__}.{method}")


@follows(np.shape, np.ndim, np.size, np.iscomplexobj, np.isrealobj)
def _property(function: Any, operand: Tracked, *args: Any, **options: Any) -> Any:
    return function(operand.value, *args, **options)


@follows(np.result_type)
def _result_type(_: Any, *operands: Any) -> Any:
    return np.result_type(*map_arrays(lambda array: array.dtype, operands))


@follows(ANY_FUNCTION)
def _without_rule(function: Any, *args: Any, **options: Any) -> Any:
    """Run a function that finds integers from exact values, such as np.nonzero, as it is."""
    unknown = Untracked(f"calls {function.__name__}")
    sources = [read(each) for each in flatten([args, *options.values()]) if type(each) is Tracked]
    if not all(each.is_exact for each in sources):
        raise unknown

    def unwrap(array: Any) -> Any:
        # The view is read-only, since a write to it would go unseen.
        return np.broadcast_to(array.value, array.shape) if type(array) is Tracked else array

    result = function(
        *map_arrays(unwrap, args), **{name: map_arrays(unwrap, each) for name, each in options.items()}
    )
    if function is not np.unique and any(
        np.asarray(each).dtype.kind not in "biu" for each in flatten(result)
    ):
        raise unknown
    return map_arrays(lambda array: Tracked(array.copy(), None, mixed_choices(*sources)), result)
