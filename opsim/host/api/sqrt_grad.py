"""z = dy * 0.5 / y, which has no aclnn entry point."""

from opsim.host.api import unary
from opsim.host.routing.unary import SQRT_GRAD
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements


@implements("SqrtGrad")
def sqrt_grad_kernel(plan: Plan, y: Tensor, dy: Tensor, z: Tensor) -> None:
    unary.launch_by_name(plan, SQRT_GRAD, y, dy, z)
