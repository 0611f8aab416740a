"""out = sin(self)."""

from opsim.dtypes import STANDARD
from opsim.host.api import one_tensor
from opsim.host.routing.unary import SIN
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import unary


@implements(unary.SIN)
def sin(plan: Plan, self: Tensor, out: Tensor) -> None:
    one_tensor.apply(plan, SIN, self, out, one_tensor.check_inexact(self, out, STANDARD))


@implements(unary.SIN_KERNEL)
def sin_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    one_tensor.launch_by_name(plan, SIN, x, y)
