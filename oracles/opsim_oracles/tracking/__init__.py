"""A bound for each element of any formula: followed step by step where possible, and measured otherwise."""

import traceback
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from opsim_oracles.precision import FLOAT32
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.tracking.evaluation import Untracked
from opsim_oracles.tracking.following import follow
from opsim_oracles.tracking.formula import Formula, as_tuple, call_on_copies
from opsim_oracles.tracking.measuring import measure

__all__ = ["as_tuple", "bounded", "evaluate"]
_CALLS_TORCH = "calls torch"


def evaluate(formula: Formula, arithmetic: Arithmetic, *operands: Any) -> list[Reference]:
    """Return a Reference for each array that the formula returns, those in lists included.

    The formula may return a Reference itself, to state its own bound. It cannot change `operands`.
    """
    if not arithmetic.unit:
        # An integer output has no precision of its own, but the steps before it are in float32.
        arithmetic = replace(arithmetic, unit=FLOAT32.unit)
    with np.errstate(all="ignore"):
        try:
            return follow(formula, arithmetic, operands)
        except Exception as error:
            obstacle = _describe(error)
        # An error that is the formula's own is raised here.
        results = call_on_copies(formula, operands)
        if all(isinstance(each, Reference) for each in results):
            return results
        if obstacle != _CALLS_TORCH:
            try:
                return follow(formula, arithmetic, operands, makes_buffers=True)
            except Exception as error:
                obstacle = _describe(error)
        return measure(formula, arithmetic, operands, results, obstacle)


def bounded(formula: Formula) -> Callable[..., Reference]:
    """Make the oracle of an operator with one output from its formula."""
    return lambda arithmetic, *operands: evaluate(formula, arithmetic, *operands)[0]


def _describe(error: Exception) -> str:
    """Say what the formula does that cannot be followed."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if "torch" in frame.f_code.co_names or "torch" in frame.f_locals:
            return _CALLS_TORCH
    for cause in (error, error.__cause__):
        if isinstance(cause, Untracked):
            return str(cause)
    return "has a step that cannot be followed"
