"""Which host function stands behind each entry point."""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

F = TypeVar("F", bound=Callable[..., None])


class HostFunction(NamedTuple):
    function: Callable[..., None]
    check_first: Callable[..., None] | None  # runs before the checks that all entry points share


HOST_FUNCTIONS: dict[str, HostFunction] = {}


def implements(*names: str, check_first: Callable[..., None] | None = None) -> Callable[[F], F]:
    """Register `function(plan, *arguments)` as the first phase of the named entry points."""

    def register(function: F) -> F:
        for name in names:
            HOST_FUNCTIONS[name] = HostFunction(function, check_first)
        return function

    return register
