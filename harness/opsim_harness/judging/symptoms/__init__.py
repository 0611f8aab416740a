"""Recognising common mistakes by the marks that they leave in an output.

Each test returns a sentence, or None unless the marks are plain: a wrong hint costs more than none.
"""

import contextlib
from collections.abc import Callable

import numpy as np

from opsim_harness.judging.evidence import Evidence, NoAnswer
from opsim_harness.judging.symptoms import arithmetic, placement
from opsim_reports.model import Explanation

_MOST_ELEMENTS = 1 << 22  # in a tensor; the tests hold several float64 copies of one
_TESTS: tuple[tuple[Explanation, Callable[[Evidence], str | None]], ...] = (
    ("lost tail", placement.lost_tail),
    ("other Gelu", arithmetic.other_gelu),
    ("truncation", arithmetic.truncation),
    ("shifted index", placement.shifted_index),
    ("narrow accumulator", arithmetic.running_sum_in_16_bits),
    ("lost tail", placement.lost_terms),
    ("narrow accumulator", arithmetic.noise_of_16_bit_sums),
)


def recognise(evidence: Evidence, is_unwritten: bool) -> tuple[Explanation, str] | None:
    """Name the mistake that would explain the failing elements, and say what shows it."""
    if not evidence.comparison.failing:
        return None
    if is_unwritten:
        sentence = placement.unwritten_tail(evidence)
        return ("lost tail", sentence) if sentence else None
    tensors = [each for each in (*evidence.operands, *evidence.outputs) if isinstance(each, np.ndarray)]
    if max(tensor.size for tensor in tensors) > _MOST_ELEMENTS:
        return None
    for explanation, test in _TESTS:
        with contextlib.suppress(NoAnswer):
            if sentence := test(evidence):
                return explanation, sentence
    return None
