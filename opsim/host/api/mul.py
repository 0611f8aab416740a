"""out = self * other."""

from opsim.dtypes import BFLOAT16, BOOL, FLOAT32, FLOAT64, HALVES, number_array
from opsim.host.api import binary
from opsim.host.api.checks import check_cast
from opsim.host.routing.arithmetic import MUL, MULS
from opsim.host.routing.movement import load, store
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import multiplication


@implements(multiplication.MUL)
def mul(plan: Plan, self: Tensor, other: Tensor, out: Tensor) -> None:
    dtype = binary.check_tensors(self, other, out)
    if out.size == 0:
        return
    inputs = binary.as_kernel_inputs(plan, self, other, dtype)
    store(plan, MUL(plan, *inputs, shape=out.shape, dtype=dtype), out)


@implements(multiplication.MUL.form("aclnnMuls"))
def muls(plan: Plan, self: Tensor, other: Scalar, out: Tensor) -> None:
    dtype = binary.check_tensor_and_scalar(plan, self, other, out)
    if plan.soc.is_regbase:
        has_own_kernel = self.dtype in HALVES and other.dtype.kind == "float"
        dtype = binary.widen_for_scalars(plan, dtype, other)
    else:
        has_own_kernel = self.dtype is BFLOAT16 and other.dtype is FLOAT64
        is_bool_by_double = self.dtype is BOOL and other.dtype is FLOAT64
        if is_bool_by_double or binary.asks_for_float32(self, other, out) or self.dtype is dtype is BFLOAT16:
            dtype = FLOAT32
    check_cast(dtype, out)
    if out.size == 0:
        return
    if has_own_kernel:
        result = MULS(plan, load(plan, self), factor=number_array(other.value, FLOAT32))
    else:
        result = MUL(plan, load(plan, self, dtype), plan.constant(other.value, dtype))
    store(plan, result, out)


@implements(multiplication.MUL_KERNEL)
def mul_kernel(plan: Plan, x1: Tensor, x2: Tensor, y: Tensor) -> None:
    binary.launch_by_name(plan, MUL, x1, x2, y, mixes_halves=True)
