"""out = tanh(self)."""

from opsim.dtypes import BOOL, CORE_FLOATS, INTEGERS
from opsim.host.api import one_tensor
from opsim.host.routing.unary import TANH
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import activation


@implements(activation.TANH)
def tanh(plan: Plan, self: Tensor, out: Tensor) -> None:
    dtype = one_tensor.check_inexact(self, out, (*CORE_FLOATS, *INTEGERS, BOOL))
    one_tensor.check_same_format(self, out)
    one_tensor.apply(plan, TANH, self, out, dtype)


@implements(activation.TANH_KERNEL)
def tanh_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    one_tensor.launch_by_name(plan, TANH, x, y)
