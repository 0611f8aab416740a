"""out = -1, 0 or 1; for a complex number, itself over its modulus."""

from opsim.dtypes import BOOL, COMPLEXES, FLOATS, INT32, INT64
from opsim.host.api import one_tensor
from opsim.host.routing.unary import SIGN
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import unary


@implements(unary.SIGN)
def sign(plan: Plan, self: Tensor, result: Tensor) -> None:
    one_tensor.check_keeps_dtype(self, result, (*FLOATS, INT32, INT64, BOOL, *COMPLEXES))
    one_tensor.apply(plan, SIGN, self, result, INT32 if self.dtype is BOOL else self.dtype)


@implements(unary.SIGN_KERNEL)
def sign_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    one_tensor.launch_by_name(plan, SIGN, x, y)
