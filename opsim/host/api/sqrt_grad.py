"""z = dy * 0.5 / y, which has no aclnn entry point."""

from opsim.host.api import one_tensor
from opsim.host.routing.unary import SQRT_GRAD
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import unary


@implements(unary.SQRT_GRAD_KERNEL)
def sqrt_grad_kernel(plan: Plan, y: Tensor, dy: Tensor, z: Tensor) -> None:
    one_tensor.launch_by_name(plan, SQRT_GRAD, y, dy, z)
