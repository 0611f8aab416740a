"""out = |self|."""

from opsim.dtypes import BOOL, COMPLEX64, CORE_FLOATS, FLOAT32, FLOATS, INT8, INT32, INT64, INTEGERS
from opsim.host.api import unary
from opsim.host.api.checks import check_dtype, check_shape
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.socs import NEWER_ARCHS

ABS = Route("Abs", (*CORE_FLOATS, INT8, INT32, INT64))


@implements("aclnnAbs")
def absolute(plan: Plan, self: Tensor, out: Tensor) -> None:
    check_dtype(self, (*FLOATS, *INTEGERS, BOOL, *([COMPLEX64] if plan.soc.arch in NEWER_ARCHS else [])))
    check_dtype(out, [FLOAT32 if self.dtype is COMPLEX64 else self.dtype])
    unary.check_same_format(self, out)
    check_shape(out, self.shape)
    if out.size:
        store(plan, ABS(plan, load(plan, self), dtype=out.dtype), out)
