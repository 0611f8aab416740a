"""out = tanh(self)."""

from opsim.dtypes import BOOL, CORE_FLOATS, INTEGERS
from opsim.host.api import unary
from opsim.host.routing.unary import TANH
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements


@implements("aclnnTanh", "aclnnInplaceTanh")
def tanh(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    dtype = unary.check_inexact(self, out, (*CORE_FLOATS, *INTEGERS, BOOL))
    unary.check_same_format(self, out)
    unary.apply(plan, TANH, self, out, dtype)


@implements("Tanh")
def tanh_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    unary.launch_by_name(plan, TANH, x, y)
