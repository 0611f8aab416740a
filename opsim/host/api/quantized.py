"""Operators that make or take quantized values."""

from opsim.host.routing.untiled import launch
from opsim.nn.contract import check_contract
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import quantized


@implements(quantized.DYNAMIC_QUANT)
def dynamic_quant(plan: Plan, x: Tensor, smooth: Tensor | None, y: Tensor, scale: Tensor) -> None:
    check_contract(plan)
    launch(plan, "DynamicQuant", target=y.dtype)
