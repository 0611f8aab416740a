"""out = self * self."""

from opsim.dtypes import CORE_FLOATS, INT32, INT64
from opsim.host.api import one_tensor
from opsim.host.api.checks import check_soc
from opsim.host.routing.unary import SQUARE
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import unary
from opsim.socs import ASCEND950


@implements(unary.SQUARE)
def square(plan: Plan, self: Tensor, out: Tensor) -> None:
    check_soc(plan, [ASCEND950])
    one_tensor.check_keeps_dtype(self, out, (*CORE_FLOATS, INT32, INT64))
    one_tensor.check_same_format(self, out)
    one_tensor.apply(plan, SQUARE, self, out, self.dtype)


@implements(unary.SQUARE_KERNEL)
def square_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    one_tensor.launch_by_name(plan, SQUARE, x, y)
