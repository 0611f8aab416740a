"""out = sqrt(self)."""

from opsim.dtypes import FLOAT64, INT64, STANDARD
from opsim.host.api import one_tensor
from opsim.host.routing.unary import SQRT
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import unary


@implements(unary.SQRT)
def sqrt(plan: Plan, self: Tensor, out: Tensor) -> None:
    dtype = one_tensor.check_inexact(self, out, STANDARD)
    one_tensor.apply(plan, SQRT, self, out, FLOAT64 if self.dtype is INT64 else dtype)


@implements(unary.SQRT_KERNEL)
def sqrt_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    one_tensor.launch_by_name(plan, SQRT, x, y)
