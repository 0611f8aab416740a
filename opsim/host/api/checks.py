"""The argument checks that operators share. Each raises the status that CANN would return."""

from collections.abc import Collection

from opsim.dtypes import BFLOAT16, DType
from opsim.formats import MAX_RANK
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.params import ParamKind
from opsim.promotion import can_cast
from opsim.runtime.errors import AclError, InvalidParam
from opsim.shapes import Shape, broadcast, may_overlap_itself
from opsim.socs import Soc
from opsim.status import Status

_NOUNS = {
    ParamKind.TENSOR: "Tensor",
    ParamKind.TENSOR_LIST: "TensorList",
    ParamKind.SCALAR: "Scalar",
    ParamKind.INT_ARRAY: "IntArray",
}
_FLATTEN_ANY_RANK = ("aclnnSilu",)


def check_arguments(plan: Plan) -> None:
    """What holds for every entry point: no null pointer, and only tensors that this SoC can address."""
    params, values = plan.signature.params, plan.arguments
    for param, value in zip(params, values):
        if value is None and not param.is_optional:
            message = f"Expected a proper {_NOUNS[param.kind]} but got null for argument {param.name}."
            raise AclError(Status.ACLNN_ERR_PARAM_NULLPTR, message)
    for param, value in zip(params, values):
        if param.kind is ParamKind.TENSOR and value is not None:
            _check_tensor(plan, value, param.is_written)
        elif param.kind is ParamKind.TENSOR_LIST:
            for index, tensor in enumerate(value or ()):
                if tensor is None:
                    raise InvalidParam(f"{param.name}[{index}] is null.")
                _check_tensor(plan, tensor, param.is_written)


def _check_tensor(plan: Plan, tensor: Tensor, is_written: bool) -> None:
    if len(tensor.shape) > MAX_RANK and plan.signature.name not in _FLATTEN_ANY_RANK:
        raise InvalidParam(f"{tensor.name} has {len(tensor.shape)} dimensions; the limit is {MAX_RANK}.")
    if tensor.format.is_private:
        raise InvalidParam(f"{tensor.name} has the private format {tensor.format}; use ND.")
    if tensor.dtype is BFLOAT16 and not plan.soc.has_bfloat16:
        raise InvalidParam(f"{tensor.name} is bfloat16, which {plan.soc} does not have.")
    if is_written and not tensor.is_contiguous and may_overlap_itself(tensor.shape, tensor.strides):
        raise InvalidParam(f"{tensor.name} is written to, so its elements must not share memory.")


def check_soc(plan: Plan, supported: Collection[Soc]) -> None:
    if plan.soc not in supported:
        names = ", ".join(map(str, supported))
        raise InvalidParam(f"{plan.signature.name} is not implemented on {plan.soc}, only on {names}.")


def check_dtype(operand: Tensor | Scalar, supported: Collection[DType], name: str = "") -> None:
    if operand.dtype not in supported:
        subject = f"Tensor {operand.name}" if isinstance(operand, Tensor) else f"Scalar {name}"
        names = "".join(f"{dtype}," for dtype in supported)
        raise InvalidParam(
            f"{subject} not implemented for {operand.dtype}, should be in dtype support list [{names}]."
        )


def check_same_dtype(first: Tensor, second: Tensor) -> None:
    if first.dtype is not second.dtype:
        raise InvalidParam(f"{second.name} must be {first.dtype} like {first.name}, not {second.dtype}.")


def check_promoted(dtype: DType | None, first: Tensor | Scalar, second: Tensor | Scalar) -> DType:
    if dtype is None:
        raise InvalidParam(f"{first.dtype} and {second.dtype} cannot be promoted to one dtype.")
    return dtype


def check_cast(dtype: DType, out: Tensor) -> None:
    if not can_cast(dtype, out.dtype):
        raise InvalidParam(f"The result is {dtype}, which cannot be cast to {out.name}'s {out.dtype}.")


def check_shape(tensor: Tensor, expected: Shape) -> None:
    if tensor.shape != expected:
        raise InvalidParam(
            f"The shape of {tensor.name} should be {list(expected)}, not {list(tensor.shape)}."
        )


def check_contiguous(*tensors: Tensor) -> None:
    for tensor in tensors:
        if not tensor.is_contiguous:
            raise InvalidParam(f"{tensor.name} must be contiguous.")


def check_broadcast(*tensors: Tensor) -> None:
    """The last is the output."""
    first, *others, out = tensors
    shape = first.shape
    for other in others:
        if (wider := broadcast(shape, other.shape)) is None:
            raise InvalidParam(
                f"{first.name} {list(first.shape)} and {other.name} {list(other.shape)} cannot be broadcast."
            )
        shape = wider
    check_shape(out, shape)


def check_axis(tensor: Tensor, axis: int) -> int:
    """The axis counted from 0. A rank-0 tensor has one axis here."""
    rank = len(tensor.shape) or 1
    if not -rank <= axis < rank:
        raise InvalidParam(f"Axis {axis} is outside [{-rank}, {rank - 1}], the range of {tensor.name}.")
    return axis % rank


def check_axes(data: Tensor, axes: list[int]) -> list[int]:
    """The axes to reduce, in order; none means all."""
    chosen: set[int] = set()
    for axis in axes:
        position = check_axis(data, axis)
        if position in chosen:
            raise InvalidParam(f"Axis {position} appears more than once in axes.")
        chosen.add(position)
    return [axis for axis in range(len(data.shape)) if axis in chosen or not axes]
