"""out = -self."""

from opsim.dtypes import COMPLEXES, CORE_FLOATS, FLOATS, INT8, INT32, INT64
from opsim.host.api import unary
from opsim.host.api.checks import check_cast, check_dtype
from opsim.host.routing.route import Route
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements

NEG = Route("Neg", (*CORE_FLOATS, INT8, INT32, INT64))
_DTYPES = (*FLOATS, INT8, INT32, INT64, *COMPLEXES)


@implements("aclnnNeg", "aclnnInplaceNeg")
def neg(plan: Plan, self: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    check_dtype(self, _DTYPES)
    check_dtype(out, _DTYPES)
    check_cast(self.dtype, out)
    unary.apply(plan, NEG, self, out, self.dtype)
