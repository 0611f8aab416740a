"""out = self, rounded toward zero."""

from opsim.dtypes import CORE_FLOATS, INT8, INT32, UINT8
from opsim.host.api import one_tensor
from opsim.host.routing.unary import TRUNC
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import unary


@implements(unary.TRUNC)
def trunc(plan: Plan, self: Tensor, out: Tensor) -> None:
    if plan.soc.is_regbase:
        one_tensor.check_keeps_dtype(self, out, (*CORE_FLOATS, INT8, UINT8, INT32))
    else:
        one_tensor.check_keeps_dtype(self, out, CORE_FLOATS)
    one_tensor.apply(plan, TRUNC, self, out, self.dtype)


@implements(unary.TRUNC_KERNEL)
def trunc_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    one_tensor.launch_by_name(plan, TRUNC, x, y)
