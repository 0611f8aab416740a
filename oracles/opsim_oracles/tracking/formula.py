"""A formula's arguments and results, which may be arrays or lists of them."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

Formula = Callable[..., Any]


def as_tuple(results: Any) -> tuple[Any, ...]:
    """Return a formula's results as a tuple, even if there is only one."""
    return tuple(results) if isinstance(results, tuple | list) else (results,)


def flatten(nested: Any) -> list[Any]:
    """List everything in nested tuples and lists, in order."""
    if isinstance(nested, tuple | list):
        return [leaf for part in nested for leaf in flatten(part)]
    return [nested]


def map_arrays(change: Callable[[Any], Any], nested: Any) -> Any:
    """Rebuild nested tuples and lists with each array changed."""
    if type(nested) in (tuple, list):
        return type(nested)([map_arrays(change, part) for part in nested])
    return change(nested) if isinstance(nested, np.ndarray) else nested


def call_on_copies(formula: Formula, operands: Sequence[Any]) -> list[Any]:
    """Run the formula on plain arrays of its own, and list its results."""
    return flatten(formula(*map_arrays(np.copy, operands)))
