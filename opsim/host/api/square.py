"""out = self * self."""

from opsim.dtypes import CORE_FLOATS, INT32, INT64
from opsim.host.api import unary
from opsim.host.api.checks import check_soc
from opsim.host.routing.unary import SQUARE
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.socs import ASCEND950


@implements("aclnnSquare")
def square(plan: Plan, self: Tensor, out: Tensor) -> None:
    check_soc(plan, [ASCEND950])
    unary.check_keeps_dtype(self, out, (*CORE_FLOATS, INT32, INT64))
    unary.check_same_format(self, out)
    unary.apply(plan, SQUARE, self, out, self.dtype)


@implements("Square")
def square_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    unary.launch_by_name(plan, SQUARE, x, y)
