"""out = self, rounded toward zero."""

from opsim.dtypes import CORE_FLOATS, INT8, INT32, UINT8
from opsim.host.api import unary
from opsim.host.routing.unary import TRUNC
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements


@implements("aclnnTrunc", "aclnnInplaceTrunc")
def trunc(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    if plan.soc.is_regbase:
        unary.check_keeps_dtype(self, out, (*CORE_FLOATS, INT8, UINT8, INT32))
    else:
        unary.check_keeps_dtype(self, out, CORE_FLOATS)
    unary.apply(plan, TRUNC, self, out, self.dtype)


@implements("Trunc")
def trunc_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    unary.launch_by_name(plan, TRUNC, x, y)
