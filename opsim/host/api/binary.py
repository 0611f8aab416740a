"""What the hand-written host files of Add, Mul and Pow share. Either operand may be a scalar."""

from opsim.dtypes import FLOAT32, FLOAT64, HALVES, NUMERIC, STANDARD, DType, quantize
from opsim.host.api.checks import (
    check_broadcast,
    check_cast,
    check_contiguous,
    check_dtype,
    check_promoted,
    check_shape,
)
from opsim.host.routing.movement import load
from opsim.host.routing.route import Route
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.promotion import promote, promote_with_scalar
from opsim.runtime.errors import InvalidParam

Operand = Tensor | Scalar
_MIXED_PAIRS = {pair for half in HALVES for pair in ((FLOAT32, half), (half, FLOAT32))}
_FLOAT32_EPSILON = 2.0**-23


def launch_by_name(
    plan: Plan, route: Route, first: Tensor, second: Tensor, out: Tensor, mixes_halves: bool
) -> None:
    """Launch a kernel on the AI Core, with no casts or copies around it."""
    check_contiguous(first, second, out)
    check_broadcast(first, second, out)
    dtypes = first.dtype, second.dtype
    is_mixed = mixes_halves and dtypes in _MIXED_PAIRS and out.dtype is FLOAT32
    if not route.runs_on_core(plan, out.dtype) or not (is_mixed or dtypes == (out.dtype, out.dtype)):
        raise InvalidParam(f"{route.kernel} has no form ({first.dtype}, {second.dtype}) -> {out.dtype}.")
    if out.size:
        route.queue(plan, (first, second), (out,), {})


def check_tensors(first: Tensor, second: Tensor, out: Tensor) -> DType:
    """Check a tensor-with-tensor call, and return the dtype in which it computes."""
    for tensor in (first, second, out):
        check_dtype(tensor, STANDARD)
    dtype = check_promoted(promote(first.dtype, second.dtype), first, second)
    check_cast(dtype, out)
    check_broadcast(first, second, out)
    return dtype


def check_tensor_and_scalar(plan: Plan, tensor: Tensor, scalar: Scalar, out: Tensor) -> DType:
    """Check all but the cast of a tensor-with-scalar call, and return the dtype of the general rule."""
    check_dtype(tensor, STANDARD)
    check_dtype(out, STANDARD)
    check_dtype(scalar, NUMERIC, "operand")
    check_shape(out, tensor.shape)
    return check_promoted(promote_with_scalar(tensor.dtype, scalar.dtype, plan.soc), tensor, scalar)


def asks_for_float32(tensor: Tensor, scalar: Scalar, out: Tensor) -> bool:
    """A double scalar does not drag an integer tensor to float64 when the output is float32."""
    return tensor.dtype.is_integral and scalar.dtype is FLOAT64 and out.dtype is FLOAT32


def widen_for_scalars(plan: Plan, dtype: DType, *scalars: Scalar) -> DType:
    """DAV_3510 leaves a 16-bit type rather than round a scalar to it."""
    if plan.soc.is_regbase and dtype in HALVES:
        for scalar in scalars:
            value = scalar.value.real
            if not abs(quantize(value, dtype) - quantize(value, FLOAT32)) <= _FLOAT32_EPSILON:
                return FLOAT32
    return dtype


def as_tensor(plan: Plan, operand: Operand, dtype: DType) -> Tensor:
    if isinstance(operand, Scalar):
        return plan.constant(operand.value, dtype)
    return load(plan, operand, dtype)


def as_kernel_inputs(plan: Plan, first: Operand, second: Operand, dtype: DType) -> tuple[Tensor, Tensor]:
    """Add and Mul take a 16-bit tensor beside a float32 one as it is, without a Cast."""
    if (
        isinstance(first, Tensor)
        and isinstance(second, Tensor)
        and (first.dtype, second.dtype) in _MIXED_PAIRS
    ):
        return load(plan, first), load(plan, second)
    return as_tensor(plan, first, dtype), as_tensor(plan, second, dtype)
