"""The host function of an elementwise operator that needs nothing but its declaration and a route."""

from opsim.dtypes import CORE_FLOATS
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import FLOAT_FUNCTION_TILER
from opsim.nn.contract import check_contract
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan


def elementwise(plan: Plan, route: Route, *tensors: Tensor) -> None:
    """Send the inputs through the route's kernel, in the dtype that the operator's rule gives."""
    natural, (*inputs, out) = check_contract(plan), tensors
    if out.size:
        operands = [load(plan, tensor, natural.cast_from) for tensor in inputs]
        store(plan, route(plan, *operands, shape=out.shape, dtype=natural.cast_from or out.dtype), out)


def float_function(plan: Plan, self: Tensor, out: Tensor) -> None:
    """Launch the kernel that has the operator's name, which the AI Core has for floats."""
    name = plan.signature.name.removeprefix("aclnn").removeprefix("Inplace")
    elementwise(plan, Route(name, CORE_FLOATS, tiler=FLOAT_FUNCTION_TILER), self, out)
