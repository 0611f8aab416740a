"""out = sqrt(self)."""

from opsim.dtypes import FLOAT64, INT64, STANDARD
from opsim.host.api import unary
from opsim.host.routing.unary import SQRT
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements


@implements("aclnnSqrt", "aclnnInplaceSqrt")
def sqrt(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    dtype = unary.check_inexact(self, out, STANDARD)
    unary.apply(plan, SQRT, self, out, FLOAT64 if self.dtype is INT64 else dtype)


@implements("Sqrt")
def sqrt_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    unary.launch_by_name(plan, SQRT, x, y)
