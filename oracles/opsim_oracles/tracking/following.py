"""Runs a formula on tracked arrays, and makes References of its results."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.tracking import dispatch  # noqa: F401 (it registers the rules)
from opsim_oracles.tracking.array import Tracked
from opsim_oracles.tracking.buffers import tracked_buffers
from opsim_oracles.tracking.evaluation import (
    CURRENT,
    Choices,
    Evaluation,
    Findings,
    Overflow,
    Undecided,
    Untracked,
)
from opsim_oracles.tracking.formula import Formula, flatten, map_arrays
from opsim_oracles.tracking.steps import errors, read


def follow(
    formula: Formula, arithmetic: Arithmetic, operands: Sequence[Any], *, makes_buffers: bool = False
) -> list[Reference]:
    """Return the formula's results with their bounds, or raise if some step cannot be followed."""
    findings = Findings()

    def answers(looks_closely: bool) -> list[Reference]:
        def with_overflow(overflow: Overflow) -> list[Reference]:
            def run(choices: Choices) -> list[Tracked]:
                evaluation = Evaluation(arithmetic, choices, overflow, looks_closely, findings)
                with tracked_buffers() if makes_buffers else contextlib.nullcontext():
                    return _run(formula, evaluation, operands)

            return _with_choices(run)

        references = with_overflow(Overflow.IGNORE)
        if findings.overflow:
            runs = [with_overflow(each) for each in Overflow if each is not Overflow.IGNORE]
            for reference, *overflowed in zip(references, *runs, strict=True):
                _allow_overflow(arithmetic, reference, overflowed)
        return references

    @functools.cache
    def closer_answers() -> list[Reference]:
        with np.errstate(all="ignore"):
            try:
                return answers(looks_closely=True)
            except Untracked:
                # The wider errors leave a branch or an index in doubt, so the first estimate must do.
                return references

    def closer(position: int, misses: Values | None) -> Reference:
        return closer_answers()[position]

    references = answers(looks_closely=False)
    if not findings.long_sum:
        return references
    if any(each.value.dtype.kind != "f" for each in references):
        # Integers are compared without a second look.
        return closer_answers()
    return [replace(each, closer=functools.partial(closer, at)) for at, each in enumerate(references)]


def _allow_overflow(arithmetic: Arithmetic, reference: Reference, overflowed: Sequence[Reference]) -> None:
    """Let the answers of the runs that overflow pass too."""
    if reference.value.dtype.kind == "f" and not arithmetic.saturates:
        # Where infinities of both signs may meet, either may also come alone.
        is_mixed = np.isnan(overflowed[-1].value) & ~np.isnan(reference.value)
        infinities = (Reference(np.where(is_mixed, each, reference.value)) for each in (np.inf, -np.inf))
        reference.others = (*overflowed, *infinities)
        return
    # No rule says what becomes of an infinity in an integer, or at which step a chip saturates.
    for each in overflowed:
        reference.unjudged = (each.value != reference.value) | each.unjudged | reference.unjudged


def _with_choices(run: Callable[[Choices], list[Tracked]]) -> list[Reference]:
    """Run the formula as often as its undecided choices need."""
    try:
        return [_reference(each.value, errors(each)) for each in run(Choices.STOP)]
    except Undecided:
        covered = run(Choices.COVER)
    if not any(_depends_on_one_choice(each).any() for each in covered):
        return [_reference(each.value, errors(each)) for each in covered]
    outcomes = zip(covered, run(Choices.KEEP), run(Choices.FLIP), strict=True)
    return [_with_both_outcomes(*each) for each in outcomes]


def _run(formula: Formula, evaluation: Evaluation, operands: Sequence[Any]) -> list[Tracked]:
    token = CURRENT.set(evaluation)
    try:
        return [_result(each) for each in flatten(formula(*map_arrays(Tracked.of_array, operands)))]
    finally:
        CURRENT.reset(token)


def _result(result: Any) -> Tracked:
    if type(result) is Tracked:
        return read(result)
    if isinstance(result, Reference):
        raise Untracked("states the bound of another result")
    value = np.asarray(result)
    if value.dtype.kind in "fc" and CURRENT.get().has_released:
        raise Untracked("converts to a plain array, as np.asarray does")
    return Tracked(value)


def _reference(value: Any, error: Any, alternative: Any = None) -> Reference:
    is_lost = ~np.isfinite(error)
    slack = np.where(is_lost, 0, error) if is_lost.any() else error
    return Reference(value, slack=slack, unjudged=is_lost, alternative=alternative)


def _depends_on_one_choice(result: Tracked) -> Any:
    return np.abs(0 if result.choice is None else result.choice) > 0


def _with_both_outcomes(covered: Tracked, kept: Tracked, flipped: Tracked) -> Reference:
    """Give two narrow answers to each element that depends on one choice, and one wide answer to the rest."""
    has_two = _depends_on_one_choice(covered)
    if not has_two.any():
        return _reference(covered.value, errors(covered))
    value, alternative = covered.value, np.where(has_two, flipped.value, covered.value)
    error = np.where(has_two, np.maximum(errors(kept), errors(flipped)), errors(covered))
    # Beside a tie, the slack of a whole number reaches its neighbour.
    is_whole = (covered.choice < 0) & (value == np.rint(value)) if covered.is_float else True
    has_neighbour = is_whole & (np.abs(np.subtract(alternative, value, dtype=np.float64)) == 1)
    return _reference(value, np.where(has_neighbour, error + 1, error), alternative)
