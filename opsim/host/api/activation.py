"""Activation functions. Tanh has a host file of its own."""

from opsim.dtypes import CORE_FLOATS, INT8, INT32, INT64, UINT8
from opsim.host.api.elementwise import float_function
from opsim.host.api.untiled import untiled
from opsim.host.routing.movement import CONTIGUOUS, load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.elementwise import ElementwiseTiler
from opsim.nn.contract import check_contract
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import activation

_RELU_ON_CORE = (*CORE_FLOATS, INT8, INT32, INT64)
RELU = Route("Relu", _RELU_ON_CORE, tiler=ElementwiseTiler(_RELU_ON_CORE))

implements(activation.GELU, activation.SIGMOID, activation.SILU)(float_function)


@implements(activation.RELU)
def relu(plan: Plan, self: Tensor, out: Tensor) -> None:
    check_contract(plan)
    if out.size:
        route = CONTIGUOUS if self.dtype is UINT8 else RELU
        store(plan, route(plan, load(plan, self)), out)


implements(activation.GELU_BACKWARD_V2)(untiled)
