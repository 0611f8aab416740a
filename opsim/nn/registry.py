"""Which host function stands behind each entry point."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from opsim.registry import Parts
from opsim.signatures import Signature

F = TypeVar("F", bound=Callable[..., None])


class HostFunction(NamedTuple):
    function: Callable[..., None]
    # For the in-place form, this runs before the checks that all entry points share.
    check_in_place_first: Callable[..., None] | None = None


HOST_FUNCTIONS: Parts[HostFunction] = Parts("opsim.host.api")


def implements(
    *forms: Signature, check_in_place_first: Callable[..., None] | None = None
) -> Callable[[F], F]:
    """Make `function(plan, *arguments)` the first phase of built-in entry points.

    It also serves the forms that are derived from them, unless those have a function of their own.
    """

    def register(function: F) -> F:
        for form in forms:
            HOST_FUNCTIONS.add(form, HostFunction(function, check_in_place_first))
        return function

    return register


def find_host_function(signature: Signature) -> tuple[HostFunction, Signature] | None:
    """Return an entry point's host function, and the form that it was written for."""
    form: Signature | None = signature
    while form is not None:
        if found := HOST_FUNCTIONS.of(form):
            return found, form
        form = form.source
    return None


def with_output(signature: Signature, plain: Signature, arguments: list[Any]) -> list[Any]:
    """Turn an in-place call's arguments into those of the plain form, whose output is the operand itself."""
    position = plain.params.index(plain.outputs[0])
    operand = arguments[signature.params.index(signature.outputs[0])]
    return [*arguments[:position], operand, *arguments[position:]]
