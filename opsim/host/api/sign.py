"""out = -1, 0 or 1; for a complex number, itself over its modulus."""

from opsim.dtypes import BOOL, COMPLEXES, FLOATS, INT32, INT64
from opsim.host.api import unary
from opsim.host.routing.unary import SIGN
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements


@implements("aclnnSign")
def sign(plan: Plan, self: Tensor, result: Tensor) -> None:
    unary.check_keeps_dtype(self, result, (*FLOATS, INT32, INT64, BOOL, *COMPLEXES))
    unary.apply(plan, SIGN, self, result, INT32 if self.dtype is BOOL else self.dtype)


@implements("Sign")
def sign_kernel(plan: Plan, x: Tensor, y: Tensor) -> None:
    unary.launch_by_name(plan, SIGN, x, y)
