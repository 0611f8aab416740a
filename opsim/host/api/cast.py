"""out = self, in another dtype."""

from opsim.dtypes import NUMERIC, DType
from opsim.formats import Format
from opsim.host.api import unary
from opsim.host.api.checks import check_dtype, check_shape
from opsim.host.routing.movement import CAST, load, store
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements


@implements("aclnnCast")
def cast(plan: Plan, self: Tensor, dtype: DType, out: Tensor) -> None:
    check_dtype(self, NUMERIC)
    check_dtype(out, NUMERIC)
    check_dtype(out, [dtype])
    if self.format is not Format.ND:
        unary.check_same_format(self, out)
    check_shape(out, self.shape)
    if out.size:
        store(plan, CAST(plan, load(plan, self), dtype=dtype), out)
