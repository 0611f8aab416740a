"""What the oracle of an undeclared operator offers, wherever it came from."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opsim.contracts.call import Call
from opsim.shapes import Shape
from opsim_cases.model import Argument
from opsim_cases.splits import output_results
from opsim_oracles.reference import Arithmetic, Reference

Shapes = dict[str, list[Shape]]  # by an output's name, with one shape for each of its tensors


class Answers:
    """This base class stands for having no oracle: it judges no element, and knows no shape."""

    origin = ""  # as in "the built-in aclnnSqrt"
    fixed_attributes: Sequence[str] = ()  # It does not know of these, so they must keep their defaults.
    host_function: Callable[..., None] | None = None  # It gives values where no kernel does.
    is_elementwise = False
    is_named_by_user = False
    last_failure = ""  # why it last gave no shapes

    def shapes(self, call: Call) -> Shapes | None:
        """Return the outputs' shapes, or None if it cannot tell. Raise Violation if the inputs do not fit."""
        return None

    def oracle(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference | list[Reference]:
        return unjudged(call)

    def options(self) -> dict[str, Any]:
        """Return further arguments for the Op."""
        # Two runs on different fills are the only sign of an element that was never written.
        return {"is_deterministic": True}

    def examples(self) -> list[dict[str, Argument]]:
        return []


def unjudged(call: Call, method: str = "") -> list[Reference]:
    count = max((result for result, _ in output_results(call)), default=0) + 1
    return [Reference(np.zeros(()), unjudged=np.ones((), bool), method=method) for _ in range(count)]
