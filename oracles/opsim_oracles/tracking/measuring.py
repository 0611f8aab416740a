"""A bound for a formula that cannot be followed, from how each element of its results responds to trials.

Nudging the inputs shows how sensitive an element is. Running in float32 shows what cancels inside the
formula, which no change of the inputs reveals. The bound is an estimate, and its Reference says so.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opsim_oracles.precision import FLOAT32, FLOAT64, Values
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.tracking.formula import Formula, call_on_copies, flatten, map_arrays

_STEP_ROUNDINGS = 64  # These are for the steps other than sums: two functions of 16 ULP each.
_LONGEST_BIASED_SUM = 4096
_LARGEST_NUDGE = 1 / 16
_RANDOM_NUDGES = 4
_FLOAT32_TRIALS = 12
_SMALLER_SCALES = (0.85, 0.7, 0.5, 0.25)
_FLOAT32_MARGIN = 64  # The runs may show only a quarter of an ULP, and a device's function may have 16.

Results = list[Any]  # Each is an array, or None.


def measure(
    formula: Formula, arithmetic: Arithmetic, operands: Sequence[Any], results: Sequence[Any], obstacle: str
) -> list[Reference]:
    """Give a measured bound to each of `results`, which the formula returned for `operands`."""
    trials = _Trials(formula, operands, results)
    terms = trials.count_terms()
    # Equal terms make a sum's errors add up. In longer sums than that, devices add in blocks.
    roundings = _STEP_ROUNDINGS + min(terms, _LONGEST_BIASED_SUM) / 2 + 2 * math.sqrt(terms)
    relative = roundings * arithmetic.unit
    spreads = trials.spreads(min(relative, _LARGEST_NUDGE))
    in_float32, noises = trials.run(trials.inputs, in_float32=True), trials.float32_noises()
    references = []
    for result, value, spread, narrow, noise in zip(results, trials.values, spreads, in_float32, noises):
        if value is None:
            references.append(result if isinstance(result, Reference) else Reference(np.asarray(result)))
            continue
        how = "perturbation" if narrow is None else "perturbation and float32 runs"
        reference = Reference(value, method=f"measured by {how}, since the formula {obstacle}")
        if value.dtype.kind in "biu":
            reference.slack = spread
            if arithmetic.unit >= FLOAT32.unit:
                reference.slack = np.maximum(spread, _change(narrow, value))
        else:
            _bound_floats(reference, arithmetic, relative, spread, narrow, noise)
        references.append(reference)
    return references


def _bound_floats(
    reference: Reference, arithmetic: Arithmetic, relative: float, spread: Values, narrow: Any, noise: Values
) -> None:
    value = reference.value
    size = np.where(np.isfinite(value), np.abs(value), 0)
    # A rounding to whole numbers that jumps in float32 is already in the spread, and needs no margin.
    noise = np.where((value == np.rint(value)) & (noise == 1) & (spread == 1), 0, noise)
    scaled_noise = noise * (arithmetic.unit / FLOAT32.unit)
    if arithmetic.unit >= FLOAT32.unit:
        working = FLOAT32
        spread = np.maximum(spread, _change(narrow, value))
        if narrow is not None:
            # A step overflows in float32, or the result is at the edge of a function's domain.
            reference.unjudged = np.where(
                np.isfinite(value),
                ~np.isfinite(narrow) & (size < FLOAT32.overflow_point),
                (narrow != value) & ~(np.isnan(narrow) & np.isnan(value)),
            )
    else:
        working = FLOAT64
        # Where float32 has lost every digit, it cannot tell how many float64 keeps.
        scaled_noise = np.where(_has_cancelled(noise, size), noise, scaled_noise)
    slack = spread + relative * (size + spread) + _FLOAT32_MARGIN * scaled_noise
    reference.slack = np.where(slack > 0, slack + working.smallest_normal, 0)


class _Trials:
    """Runs of a formula on changed copies of its floating-point inputs."""

    def __init__(self, formula: Formula, operands: Sequence[Any], results: Sequence[Any]) -> None:
        self._formula, self._operands = formula, operands
        self._random = np.random.default_rng(0)
        self.values: Results = [_widen(each) for each in results]
        self.inputs = [each for each in flatten(operands) if _is_inexact(each)]
        self._is_label = [self._holds_labels(position) for position in range(len(self.inputs))]

    def run(self, inputs: Sequence[Values], in_float32: bool = False) -> Results:
        """Run the formula. A result is None if the formula refuses, or gives it another shape."""
        remaining = iter(map(_to_float32, inputs) if in_float32 else inputs)
        operands = map_arrays(lambda array: next(remaining) if _is_inexact(array) else array, self._operands)
        try:
            results: Results = [_widen(each) for each in call_on_copies(self._formula, operands)]
            pairs = list(zip(results, self.values, strict=True))
        except Exception:
            return [None] * len(self.values)
        return [result if np.shape(result) == np.shape(value) else None for result, value in pairs]

    def count_terms(self) -> float:
        """Estimate on how many input elements a result depends, from how many results one of them moves."""
        sizes = [value.size for value in self.values if value is not None and value.size]
        if not sizes or not self.inputs:
            return 1
        terms: float = max(each.size for each in self.inputs) / max(sizes)
        by_size = sorted(range(len(self.inputs)), key=lambda position: -self.inputs[position].size)
        for position in by_size[:2]:
            array = self.inputs[position]
            for element in {0, int(np.abs(array).argmax())} if array.size else ():
                probe = array.copy()
                probe.flat[element] *= 0.75
                for change in self._changes_with(position, probe):
                    terms = max(terms, np.count_nonzero(change) * array.size / max(change.size, 1))
        return terms

    def spreads(self, nudge: float) -> list[Values]:
        """Return how far each element moves when every input moves by up to this share of itself."""
        spreads = [np.zeros(np.shape(value)) for value in self.values]
        for trial in range(1 + _RANDOM_NUDGES):
            # The first trial moves all inputs the same way, so that a sum's terms add up.
            shares = [
                self._random.uniform(-nudge, nudge, each.shape) if trial else nudge for each in self.inputs
            ]
            for sign in (1, -1):
                results = self.run(self._scaled([1 + sign * share for share in shares]))
                for spread, result, value in zip(spreads, results, self.values):
                    np.maximum(spread, _change(result, value), out=spread)
        return spreads

    def float32_noises(self) -> list[Values]:
        """Return each element's usual error in float32, on inputs of nearly the same scale.

        The second largest error is taken, since the largest may come from a jump that only that trial met.
        """
        largest, second = ([np.zeros(np.shape(value)) for value in self.values] for _ in range(2))
        for scale in self._random.uniform(0.97, 1, _FLOAT32_TRIALS):
            for position, (error, _) in enumerate(self._float32_errors(scale)):
                second[position] = np.maximum(second[position], np.minimum(largest[position], error))
                largest[position] = np.maximum(largest[position], error)
        # Where everything cancels, as in 1 + erf(x) far below 0, the error seen is only the value itself.
        # Smaller inputs show how large the error of the cancelling terms can be.
        cancels = [_has_cancelled(noise, value) for noise, value in zip(second, self.values)]
        for scale in _SMALLER_SCALES:
            if not any(each.any() for each in cancels):
                break
            for position, (error, value) in enumerate(self._float32_errors(scale)):
                second[position] = np.maximum(second[position], np.where(cancels[position], error, 0))
                cancels[position] = cancels[position] & _has_cancelled(error, value)
        return second

    def _float32_errors(self, scale: float) -> list[tuple[Values, Any]]:
        """Return the error in float32 and the value in float64 of each result, on scaled inputs."""
        inputs = [_to_float32(each).astype(each.dtype) for each in self._scaled([scale] * len(self.inputs))]
        pairs = zip(self.run(inputs, in_float32=True), self.run(inputs))
        return [(_change(narrow, wide), wide) for narrow, wide in pairs]

    def _scaled(self, factors: Sequence[Any]) -> list[Values]:
        triples = zip(self.inputs, factors, self._is_label)
        return [array if is_label else np.asarray(array * factor) for array, factor, is_label in triples]

    def _changes_with(self, position: int, array: Values) -> list[Values]:
        results = self.run([*self.inputs[:position], np.asarray(array), *self.inputs[position + 1 :]])
        return [_change(result, value) for result, value in zip(results, self.values)]

    def _holds_labels(self, position: int) -> bool:
        """Say whether an input is a mask or indices: whole numbers, whose least change makes results jump."""
        array = self.inputs[position]
        if not np.all((array == np.rint(array)) & (np.abs(array) < 1 << 16)):
            return False
        slight, clear = (
            max(
                (
                    change.max(initial=0)
                    for factor in (1 - nudge, 1 + nudge)
                    for change in self._changes_with(position, array * factor)
                ),
                default=0,
            )
            for nudge in (2.0**-22, 2.0**-16)
        )
        return bool(slight > clear / 2)


def _has_cancelled(error: Values, value: Any) -> Values:
    """Say where float32 has lost nearly every digit, other than by underflow."""
    if value is None:
        return np.zeros((), bool)
    return np.asarray((error > np.abs(value) / 16) & (error > FLOAT32.smallest_normal))


def _is_inexact(operand: Any) -> bool:
    return isinstance(operand, np.ndarray) and operand.dtype.kind in "fc"


def _to_float32(array: Values) -> Values:
    return array.astype(np.complex64 if array.dtype.kind == "c" else np.float32)


def _widen(result: Any) -> Values | None:
    """Return a result as integers, float64 or complex128, or None if it needs no bound."""
    if result is None or isinstance(result, Reference):
        return None
    array = np.asarray(result)
    if array.dtype.kind in "biu":
        return array
    return array.astype(np.complex128 if array.dtype.kind == "c" else np.float64, copy=False)


def _change(first: Values | None, second: Values | None) -> Values:
    """Return |first - second| where both are finite numbers, and 0 elsewhere."""
    if first is None or second is None:
        return np.zeros(())
    change = np.abs(np.subtract(first, second, dtype=np.result_type(first, second, np.float64)))
    return np.where(np.isfinite(change), change, 0)
