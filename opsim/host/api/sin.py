"""out = sin(self)."""

from opsim.dtypes import STANDARD
from opsim.host.api import unary
from opsim.host.routing.unary import SIN
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements


@implements("aclnnSin", "aclnnInplaceSin")
def sin(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    unary.apply(plan, SIN, self, out, unary.check_inexact(self, out, STANDARD))


@implements("Sin")
def sin_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    unary.launch_by_name(plan, SIN, x, y)
