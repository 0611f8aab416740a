"""Broken rules. Each has a name, so that a case can be made to break that one and no other."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, TypeVar

from opsim.answers import REFUSED, Answer

T = TypeVar("T")
_COLLECTED: ContextVar[list["Violation"] | None] = ContextVar("violations", default=None)


class Violation(Exception):
    """A rule raises this itself where the outputs have no meaning, and otherwise calls `require`."""

    def __init__(self, rule: str, message: str, answer: Answer = REFUSED) -> None:
        super().__init__(message)
        self.rule, self.answer = rule, answer


def require(condition: object, rule: str, message: str, answer: Answer = REFUSED) -> None:
    """Refuse the call unless the condition holds. `rule` is a short name, such as `k-range`."""
    if not condition:
        refuse(rule, message, answer)


def refuse(rule: str, message: str, answer: Answer = REFUSED) -> None:
    """Raise a Violation, unless all of a call's are being collected."""
    collected = _COLLECTED.get()
    if collected is None:
        raise Violation(rule, message, answer)
    collected.append(Violation(rule, message, answer))


def collect(check: Callable[..., T], *arguments: Any) -> tuple[T | None, list[Violation]]:
    """Run a check past each broken rule for as long as it can go on. Return its result and those rules."""
    collected: list[Violation] = []
    token = _COLLECTED.set(collected)
    try:
        return check(*arguments), collected
    except Violation as broken:
        collected.append(broken)
    except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
        # A later step may count on a rule that is broken.
        if not collected:
            raise
    finally:
        _COLLECTED.reset(token)
    return None, collected
