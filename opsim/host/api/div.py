"""out = self / other, a true division."""

from opsim.dtypes import BFLOAT16, CORE_FLOATS, FLOAT16, FLOAT32, FLOAT64, HALVES, STANDARD
from opsim.host.api import binary
from opsim.host.api.checks import check_cast, check_dtype, check_promoted
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.promotion import promote
from opsim.socs import Arch

DIV = Route("RealDiv", CORE_FLOATS)
# The pairs of tensor and scalar for which DAV_2201 has a kernel that takes the scalar unrounded.
_MIXED_PAIRS = {
    (FLOAT16, FLOAT32),
    (FLOAT16, BFLOAT16),
    (BFLOAT16, FLOAT32),
    (BFLOAT16, FLOAT16),
    (BFLOAT16, FLOAT64),
}


@implements("aclnnDiv", "aclnnInplaceDiv")
def div(plan: Plan, self: Tensor, other: Tensor, out: Tensor | None = None) -> None:
    out = out or self
    promoted = binary.check_tensors(self, other, out)
    dtype = FLOAT32 if promoted.is_integral else promoted
    check_cast(dtype, out)
    if out.size:
        store(plan, DIV(plan, load(plan, self, dtype), load(plan, other, dtype), shape=out.shape), out)


@implements("aclnnDivs", "aclnnInplaceDivs")
def divs(plan: Plan, self: Tensor, other: Scalar, out: Tensor | None = None) -> None:
    out = out or self
    check_dtype(other, [each for each in STANDARD if each is not BFLOAT16 or plan.soc.has_bfloat16], "other")
    binary.check_tensor_and_scalar(plan, self, other, out)
    dtype = self.dtype
    if dtype.is_integral or (plan.soc.is_regbase and dtype in HALVES):
        dtype = FLOAT32
    if other.dtype.kind == "complex":
        dtype = check_promoted(promote(dtype, other.dtype), self, other)
    check_cast(dtype, out)
    if out.size:
        is_mixed = plan.soc.arch is Arch.DAV_2201 and (self.dtype, other.dtype) in _MIXED_PAIRS
        divisor = plan.constant(other.value, FLOAT32 if is_mixed else dtype)
        store(plan, DIV(plan, load(plan, self, dtype), divisor), out)
