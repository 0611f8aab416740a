"""The marks of a wrong rounding or a wrong formula."""

import itertools
import math

import numpy as np

from opsim.dtypes import BY_NUMPY, HALVES, Array, convert
from opsim_cases.precisions import PRECISIONS, widen
from opsim_harness.judging.evidence import Evidence

_SAMPLES = 4096
_FLOAT32_ERROR = 2e-6


def truncation(evidence: Evidence) -> str | None:
    """Look for misses that are all one step short of the answer, and for no result that was rounded up."""
    if evidence.dtype.kind not in ("float", "int") or evidence.distinct_misses < 4:
        return None
    got, expected, failing = evidence.got, evidence.expected, evidence.failing
    shortfall, step = (expected - got) * np.sign(expected), _step(evidence, np.abs(got))
    is_one_step = (shortfall > 0) & (shortfall <= step * 1.01)
    # A rounding that errs to either side is short ten times in a row once in a thousand outputs.
    if np.count_nonzero(is_one_step & (shortfall > step / 2)) < 10:
        return None
    if not is_one_step[failing].all() or np.mean(shortfall < -_FLOAT32_ERROR * np.abs(expected)) > 0.02:
        return None
    if evidence.dtype.is_integral and not (evidence.real_tensors and 0.2 < failing.mean() < 0.7):
        return None
    return "Each failing element is the answer rounded toward zero, not to nearest."


def _step(evidence: Evidence, sizes: Array) -> Array | float:
    if evidence.dtype.is_integral:
        return 1.0
    return PRECISIONS[evidence.dtype].spacing(sizes)


def other_gelu(evidence: Evidence) -> str | None:
    """Look whether the answer is one form of Gelu of an input, and the output another."""
    if evidence.dtype.kind != "float" or evidence.distinct_misses < 3:
        return None
    misses = np.flatnonzero(evidence.failing)[:_SAMPLES]
    chosen = np.union1d(misses, np.arange(0, evidence.got.size, max(evidence.got.size // _SAMPLES, 1)))
    for values in evidence.real_tensors.values():
        if values.shape != evidence.got.shape:
            continue
        x, got, expected = (each.flat[chosen] for each in (values, evidence.got, evidence.expected))
        x = widen(x, np.float64)
        x, got, expected = (each[np.abs(x) < 1e4] for each in (x, got, expected))
        # 1 + erf(x) cancels for negative x, which leaves an error in proportion to x.
        cancelled = _FLOAT32_ERROR / 8 * np.abs(x)
        rounded = cancelled + _FLOAT32_ERROR * np.abs(got) + _step(evidence, np.abs(got)) / 2
        forms = _gelu_forms(x)
        meant = [name for name, form in forms.items() if (np.abs(expected - form) <= cancelled).all()]
        used = [name for name, form in forms.items() if (np.abs(got - form) <= rounded).all()]
        if len(meant) == len(used) == 1 and meant != used:
            return f"The output is Gelu's {used[0]} form, but the operator is its {meant[0]} form."
    return None


def _gelu_forms(x: Array) -> dict[str, Array]:
    return {
        "erf": x / 2 * np.array([math.erfc(-each / math.sqrt(2)) for each in x.tolist()]),
        "tanh": x / (1 + np.exp(-2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3))),
        "sigmoid": x / (1 + np.exp(-1.702 * x)),
    }


def running_sum_in_16_bits(evidence: Evidence) -> str | None:
    """Add an input up one term at a time in 16 bits, and look for the very same output."""
    if evidence.is_elementwise or evidence.dtype.kind != "float":
        return None
    for values, half in itertools.product(list(evidence.real_tensors.values())[:1], HALVES):
        terms = convert(values, half)
        for axis in (axis for axis, length in enumerate(terms.shape) if length > 2):
            running = np.cumsum(terms, axis, half.numpy)
            exact = np.cumsum(widen(terms, np.float64), axis)
            # A scan keeps every partial sum, and a reduction the last.
            for kept in (np.arange(terms.shape[axis]), [-1]):
                narrow, wide = (
                    widen(running.take(kept, axis), np.float64).ravel(),
                    exact.take(kept, axis).ravel(),
                )
                if (
                    np.array_equal(narrow, evidence.got.reshape(-1), equal_nan=True)
                    and np.allclose(wide, evidence.expected.reshape(-1), 0, 0.01 * np.abs(wide).max())
                    and not np.array_equal(narrow, PRECISIONS[half].round(wide), equal_nan=True)
                ):
                    return f"Adding the terms one by one in {half} gives exactly this output."
    return None


def noise_of_16_bit_sums(evidence: Evidence) -> str | None:
    """Look for errors of both signs, as large as 16-bit roundings make them, and smaller than any term."""
    if evidence.is_elementwise or evidence.dtype.kind != "float" or evidence.distinct_misses < 8:
        return None
    got, expected, failing = evidence.got, evidence.expected, evidence.failing
    halves = [half for half in HALVES if np.array_equal(PRECISIONS[half].round(got), got)]
    if not halves or not evidence.real_tensors:
        return None
    if evidence.dtype in HALVES and any(values.itemsize > 2 for values in evidence.real_tensors.values()):
        return None  # inputs that were cut to 16 bits leave the same marks
    half = halves[-1]  # values of bfloat16 often fit float16 too
    error, unit = got - expected, PRECISIONS[half].unit
    spread = _rms(error) / _rms(expected)
    terms = max(max(values.shape) for values in evidence.real_tensors.values())
    is_of_roundings = unit / 4 < spread < min(unit * math.sqrt(terms), 0.25 / math.sqrt(terms))
    is_unbiased = all(0.15 < np.mean(each[failing] > 0) < 0.85 for each in (error, error * expected))
    if not (is_of_roundings and is_unbiased and failing.mean() > 0.02):
        return None
    if not any(_is_summed(evidence, position) for position in list(evidence.real_tensors)[:2]):
        return None
    return f"The errors have both signs, and the size of sums that are kept in {half}."


def _is_summed(evidence: Evidence, position: int) -> bool:
    """Tell whether the oracle adds this input's elements up: two halves of them each give a part of it."""
    values = evidence.real_tensors[position]
    zero = convert(np.zeros(()), BY_NUMPY[values.dtype])
    in_first = np.random.default_rng(0).random(values.shape) < 0.5
    first, second, neither = (
        evidence.answer_for(evidence.with_operand(position, np.where(mask, values, zero)))
        for mask in (in_first, ~in_first, np.zeros_like(in_first))
    )
    is_additive = _rms(first + second - neither - evidence.expected) < 0.01 * _rms(evidence.expected)
    return bool(is_additive and np.mean((first != neither) & (second != neither)) > 0.5)


def _rms(values: Array) -> Array:
    return np.asarray(np.sqrt(np.mean(np.square(values))))
