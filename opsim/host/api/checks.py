"""The checks of the hand-written host files. Each raises the status that CANN would return."""

from collections.abc import Collection

from opsim.dtypes import DType
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.promotion import can_cast
from opsim.runtime.errors import InvalidParam
from opsim.shapes import Shape, broadcast
from opsim.socs import Soc


def check_soc(plan: Plan, supported: Collection[Soc]) -> None:
    if plan.soc not in supported:
        names = ", ".join(map(str, supported))
        raise InvalidParam(f"{plan.signature.name} is not implemented on {plan.soc}, only on {names}.")


def check_dtype(operand: Tensor | Scalar, supported: Collection[DType], name: str = "") -> None:
    if operand.dtype not in supported:
        subject = f"Tensor {operand.name}" if isinstance(operand, Tensor) else f"Scalar {name}"
        names = "".join(f"{dtype}," for dtype in supported)
        raise InvalidParam(
            f"{subject} not implemented for {operand.dtype}, should be in dtype support list [{names}].",
            rule="dtype",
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
            f"The shape of {tensor.name} should be {list(expected)}, not {list(tensor.shape)}.",
            rule="output-shape",
        )


def check_contiguous(*tensors: Tensor) -> None:
    for tensor in tensors:
        if not tensor.is_contiguous:
            raise InvalidParam(f"{tensor.name} must be contiguous.")


def check_broadcast(*tensors: Tensor) -> None:
    """Check that the inputs broadcast to the shape of the last tensor, which is the output."""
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
    """Return the axis counted from 0. A rank-0 tensor has one axis here."""
    rank = len(tensor.shape) or 1
    if not -rank <= axis < rank:
        raise InvalidParam(
            f"Axis {axis} is outside [{-rank}, {rank - 1}], the range of {tensor.name}.", rule="axis"
        )
    return axis % rank


def check_axes(data: Tensor, axes: list[int]) -> list[int]:
    """Return the axes to reduce, in order; none means all."""
    chosen: set[int] = set()
    for axis in axes:
        position = check_axis(data, axis)
        if position in chosen:
            raise InvalidParam(f"Axis {position} appears more than once in axes.")
        chosen.add(position)
    return [axis for axis in range(len(data.shape)) if axis in chosen or not axes]
