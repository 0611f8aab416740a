"""The state of one run of a formula on tracked arrays."""

import enum
from contextvars import ContextVar
from dataclasses import dataclass, field

from opsim_oracles.precision import FLOAT32, FLOAT64, Precision
from opsim_oracles.reference import Arithmetic


class Untracked(Exception):
    """The formula cannot be followed. The message completes the words "since the formula"."""


class Undecided(Exception):
    """A quick run met a choice, such as a comparison, that rounding errors could turn either way."""


class Choices(enum.Enum):
    """What a run does with a choice that could go either way."""

    STOP = enum.auto()  # Raise Undecided. Most data has no such choice, and this run is the quickest.
    COVER = enum.auto()  # Widen the error to cover both outcomes.
    KEEP = enum.auto()  # Take the outcome that float64 gives.
    FLIP = enum.auto()  # Take the other one.


class Overflow(enum.Enum):
    """What a run does with a step that may leave the working range."""

    IGNORE = enum.auto()  # Go on with the true value.
    CERTAIN = enum.auto()  # Overflow where the true value is out of range.
    # These also overflow where only an error, or some order of adding, leads to +inf, to -inf or to NaN.
    RISE = enum.auto()
    FALL = enum.auto()
    BOTH = enum.auto()


@dataclass(slots=True)
class Findings:
    """What the runs of a formula have met that calls for further runs."""

    long_sum: bool = False
    overflow: bool = False


@dataclass(slots=True)
class Evaluation:
    arithmetic: Arithmetic
    choices: Choices
    overflow: Overflow
    looks_closely: bool  # Long sums get their final bound, not the first estimate.
    findings: Findings
    choices_numbered: int = 0
    has_written: bool = False  # Some array has been changed in place.
    has_released: bool = False  # Some exact integers have left as plain ones.
    range: Precision = field(init=False)  # The device's intermediate values have this format's range.

    def __post_init__(self) -> None:
        self.range = FLOAT32 if self.arithmetic.unit >= FLOAT32.unit else FLOAT64


CURRENT: ContextVar[Evaluation] = ContextVar("evaluation")
