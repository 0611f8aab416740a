"""What all CANN-named calls share: the lock, argument checks, and errors turned into statuses."""

import functools
import inspect
import operator
from collections.abc import Callable
from typing import Any, Concatenate, ParamSpec, TypeVar

from opsim.runtime import machine
from opsim.runtime.errors import AclError, report
from opsim.runtime.machine import Machine
from opsim.runtime.streams import Handle
from opsim.status import Status

P = ParamSpec("P")
H = TypeVar("H", bound=Handle)
SUCCESS = Status.ACL_SUCCESS


def acl_call(outputs: int = 0) -> Callable[[Callable[Concatenate[Machine, P], Any]], Callable[P, Any]]:
    """Make a public call, which returns `status` or, with C out-parameters, `(status, *outputs)`."""

    def decorate(body: Callable[Concatenate[Machine, P], Any]) -> Callable[P, Any]:
        @functools.wraps(body)
        def call(*args: P.args, **kwargs: P.kwargs) -> Any:
            state = machine.current()
            try:
                with state.lock:
                    result = body(state, *args, **kwargs)
            except AclError as error:
                status = report(error, body.__name__)
                return (status, *[None] * outputs) if outputs else status
            if outputs > 1:
                return (SUCCESS, *result)
            return (SUCCESS, result) if outputs else SUCCESS

        signature = inspect.signature(body)
        public = signature.replace(parameters=list(signature.parameters.values())[1:], return_annotation=Any)
        vars(call)["__signature__"] = public
        return call

    return decorate


def invalid_param(message: str) -> AclError:
    """Make the acl layer's answer. The runtime layer under it answers `rt_invalid_param`."""
    return AclError(Status.ACL_ERROR_INVALID_PARAM, message)


def rt_invalid_param(message: str) -> AclError:
    return AclError(Status.ACL_ERROR_RT_PARAM_INVALID, message)


def integer(name: str, value: Any, minimum: int | None = None, status: int = 100000) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise AclError(status, f"{name} must be an integer, not {type(value).__name__}.") from None
    if minimum is not None and number < minimum:
        raise AclError(status, f"{name} must be at least {minimum}, not {number}.")
    return number


def live(name: str, handle: object, kind: type[H], if_null: int = 100000, if_wrong: int = 107017) -> H:
    """`handle`, once it is known to be a `kind` that has not been destroyed."""
    if handle is None:
        raise AclError(if_null, f"{name} must not be null.")
    if not isinstance(handle, kind):
        raise AclError(if_wrong, f"{name} must be a {kind.__name__} handle, not {type(handle).__name__}.")
    if handle.is_destroyed:
        raise AclError(if_wrong, f"{name} has already been destroyed.")
    return handle
