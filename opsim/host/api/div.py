"""out = self / other, a true division."""

from opsim.dtypes import CORE_FLOATS, FLOAT32, DType
from opsim.host.api import binary
from opsim.host.api.checks import check_cast, check_soc
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.socs import ASCEND310B, ASCEND310P, all_but

DIV = Route("RealDiv", CORE_FLOATS)


@implements("aclnnDiv", "aclnnInplaceDiv")
def div(plan: Plan, self: Tensor, other: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    check_soc(plan, all_but(ASCEND310P))
    _divide(plan, self, other, out, binary.check_tensors(self, other, out))


@implements("aclnnDivs", "aclnnInplaceDivs")
def divs(plan: Plan, self: Tensor, other: Scalar, out: Tensor | None = None) -> None:
    out = out or self
    check_soc(plan, all_but(ASCEND310B, ASCEND310P))
    _divide(plan, self, other, out, binary.check_tensor_and_scalar(plan, self, other, out))


def _divide(plan: Plan, self: Tensor, other: binary.Operand, out: Tensor, promoted: DType) -> None:
    dtype = FLOAT32 if promoted.is_integral else promoted
    check_cast(dtype, out)
    if out.size:
        store(
            plan,
            DIV(plan, load(plan, self, dtype), binary.as_tensor(plan, other, dtype), shape=out.shape),
            out,
        )
