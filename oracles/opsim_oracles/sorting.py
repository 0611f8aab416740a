"""Operators that put the elements along an axis in order."""

from typing import Any

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference


def topk(
    arithmetic: Arithmetic, source: Values, k: int, dim: int, largest: bool, is_sorted: bool
) -> list[Reference]:
    """Any indices that lead to the right values are right. Nothing says where NaN belongs in the order."""
    source = np.atleast_1d(source)
    order = source.argsort(dim).take(-1 - np.arange(k) if largest else np.arange(k), dim)
    best, has_nan = np.take_along_axis(source, order, dim), np.isnan(source).any(dim, keepdims=True)

    def are_best_in_any_order(values: Values, indices: Values) -> Any:
        return has_nan | (values == _arranged_like(values, np.sort(best, dim), dim))

    def lead_to_values(values: Values, indices: Values) -> Any:
        is_new = _arranged_like(indices, np.diff(np.sort(indices, dim), axis=dim, prepend=-1) > 0, dim)
        found = np.take_along_axis(source, indices, dim)
        return is_new & (indices >= 0) & ((found == values) | (np.isnan(found) & np.isnan(values)))

    in_order = Reference(best, unjudged=np.broadcast_to(has_nan, best.shape), is_exact=True)
    values = in_order if is_sorted else Reference(best, accepts=are_best_in_any_order)
    return [values, Reference(order, accepts=lead_to_values)]


def _arranged_like(pattern: Values, rising: Values, axis: int) -> Values:
    """Move what belongs to the sorted `pattern` back to the places of its elements."""
    return np.take_along_axis(rising, pattern.argsort(axis, "stable").argsort(axis), axis)
