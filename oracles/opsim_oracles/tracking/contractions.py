"""The terms of the sums that numpy's contractions make, as views of their operands."""

import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.summation import Terms


def einsum_terms(subscripts: str, *factors: Values) -> Terms:
    """Describe the sums of np.einsum."""
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if not arrow:
        once = (letter for letter in inputs if letter.isalpha() and inputs.count(letter) == 1)
        output = "..." + "".join(sorted(once))
    spare = "".join(letter for letter in string.ascii_letters if letter not in subscripts)
    names, most_hidden = [], 0
    for name, factor in zip(inputs.split(","), factors):
        hidden = factor.ndim - len(name.replace("...", ""))
        names.append(name.replace("...", spare[len(spare) - hidden :]))
        most_hidden = max(most_hidden, hidden)
    kept = output.replace("...", spare[len(spare) - most_hidden :])
    summed = [letter for letter in dict.fromkeys("".join(names)) if letter not in kept]
    # A last axis of length 1 stands in where nothing is summed.
    every = [*kept, *summed, "1"]
    views = []
    for name, factor in zip(names, factors):
        present = "".join(letter for letter in every if letter in name)
        absent = [axis for axis, letter in enumerate(every) if letter not in name]
        views.append(np.expand_dims(np.einsum(f"{name}->{present}", factor), absent))
    return Terms(views, len(summed) + 1)


def _tensordot(left: Values, right: Values, axes: Any = 2) -> Terms:
    pairs: Sequence[Any] = (range(-axes, 0), range(axes)) if isinstance(axes, int | np.integer) else axes
    first, second = list(string.ascii_lowercase[: left.ndim]), list(string.ascii_uppercase[: right.ndim])
    for in_left, in_right in zip(*(np.atleast_1d(each) for each in pairs)):
        second[in_right] = first[in_left]
    kept = [letter for letter in first + second if (first + second).count(letter) == 1]
    return einsum_terms(f"{''.join(first)},{''.join(second)}->{''.join(kept)}", left, right)


def _dot(left: Values, right: Values) -> Terms:
    return _tensordot(left, right, (-1, max(right.ndim - 2, 0)) if left.ndim and right.ndim else 0)


def _inner(left: Values, right: Values) -> Terms:
    return _tensordot(left, right, (-1, -1) if left.ndim and right.ndim else 0)


def _vdot(left: Values, right: Values) -> Terms:
    return Terms([left.reshape(-1), right.reshape(-1)])


def _vecdot(left: Values, right: Values, axis: int = -1, keepdims: bool = False) -> Terms:
    return Terms([np.moveaxis(left, axis, -1), np.moveaxis(right, axis, -1)])


TERMS_BY_FUNCTION: dict[Any, Callable[..., Terms]] = {
    np.dot: _dot,
    np.inner: _inner,
    np.tensordot: _tensordot,
    np.vdot: _vdot,
    np.vecdot: _vecdot,
}
