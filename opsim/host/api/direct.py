"""Kernels launched by name on the AI Core, through their tiling, with no casts or copies around them."""

from opsim.dtypes import FLOAT32, HALVES
from opsim.host.api.checks import check_broadcast
from opsim.host.routing.arithmetic import ADD, MUL, POW
from opsim.host.routing.route import Route
from opsim.host.routing.unary import SIGN, SIN, SQRT, SQRT_GRAD, SQUARE, TANH, TRUNC
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.runtime.errors import InvalidParam

_UNARY = {route.kernel: route for route in (SIGN, SIN, SQRT, SQRT_GRAD, SQUARE, TANH, TRUNC)}
_BINARY = {route.kernel: route for route in (ADD, MUL, POW)}
_MIXED_PAIRS = [{FLOAT32, half} for half in HALVES]


@implements(*_UNARY)
def launch_elementwise(plan: Plan, *tensors: Tensor) -> None:
    _launch(plan, _UNARY[plan.signature.name], tensors)


@implements(*_BINARY)
def launch_broadcasting(plan: Plan, first: Tensor, second: Tensor, out: Tensor) -> None:
    route = _BINARY[plan.signature.name]
    check_broadcast(first, second, out)
    dtypes = {first.dtype, second.dtype}
    is_mixed = route is not POW and dtypes in _MIXED_PAIRS and out.dtype is FLOAT32
    if not route.runs_on_core(plan, out.dtype) or not (is_mixed or dtypes == {out.dtype}):
        raise InvalidParam(f"{route.kernel} has no form ({first.dtype}, {second.dtype}) -> {out.dtype}.")
    if out.size == 0:
        return
    _launch(plan, route, (first, second, out))


def _launch(plan: Plan, route: Route, tensors: tuple[Tensor, ...]) -> None:
    for tensor in tensors:
        if not tensor.is_contiguous:
            raise InvalidParam(f"{tensor.name} must be contiguous when a kernel is launched by name.")
    route.queue(plan, tensors[:-1], tensors[-1:], {}, force_core=True)
