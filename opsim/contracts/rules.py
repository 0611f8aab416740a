"""What a rule returns, and the steps that many rules share."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

import msgspec

from opsim.answers import NOT_OFFERED, OVERLOOKED, REFUSED, Answer
from opsim.contracts.call import Call
from opsim.contracts.operands import Argument, ScalarSpec, TensorType, tensors_in
from opsim.contracts.violations import Violation, refuse, require
from opsim.dtypes import BFLOAT16, DType
from opsim.formats import Format
from opsim.promotion import can_cast, promote, promote_with_scalar
from opsim.shapes import Shape, broadcast, chosen_axes
from opsim.socs import Soc


class Out(msgspec.Struct, frozen=True, gc=False):
    """The output that a call should have. For one that is sized by its values, `shape` is the largest."""

    dtype: DType
    shape: Shape
    format: Format = Format.ND
    # The result is computed in this dtype, and the output may have any that it can be cast to.
    cast_from: DType | None = None
    has_any_dtype: bool = False  # The output may have any dtype that the operator's table lists for it.
    also_fits: Callable[[TensorType], bool] | None = None  # It may tell that another shape will do.
    wrong_shape: Answer = REFUSED
    is_guessed: bool = False  # Nothing vouches for the shape.


def like(tensor: TensorType) -> Out:
    return Out(tensor.dtype, tensor.shape, tensor.format)


def like_first(call: Call, first: TensorType, *others: Argument) -> Out:
    """Be the rule of an operator whose tensors all have one dtype and shape."""
    require_alike(call, first, *tensors_in(*others))
    return like(first)


def require_alike(call: Call, first: TensorType, *others: TensorType) -> None:
    for other in others:
        require_same_dtype(call, first, other)
        if other.shape != first.shape:
            refuse("same-shape", f"{call.name_of(other)} must have the shape of {call.name_of(first)}")


def require_same_dtype(call: Call, first: TensorType, *others: TensorType) -> None:
    for other in others:
        if other.dtype is not first.dtype:
            refuse("same-dtype", f"{call.name_of(other)} must be {first.dtype}, like {call.name_of(first)}")


def require_dtype(call: Call, operand: TensorType | ScalarSpec, supported: Collection[DType]) -> None:
    if operand.dtype not in supported:
        name, listed = call.name_of(operand), ", ".join(map(str, supported))
        message = f"{call.signature.name} on {call.soc} does not take {operand.dtype} for {name}"
        refuse("dtype", f"{message}; it takes {listed}", NOT_OFFERED)


def require_contiguous_outputs(call: Call) -> None:
    for out in tensors_in(*call.outputs):
        require(out.is_contiguous, "strided-output", "outputs must be contiguous", OVERLOOKED)


def require_on_soc(soc: Soc, dtype: DType) -> None:
    if dtype is BFLOAT16 and not soc.has_bfloat16:
        refuse("no-bf16", f"{soc} has no bfloat16", NOT_OFFERED)


def require_cast(source: DType, target: DType, answer: Answer = REFUSED) -> None:
    if not can_cast(source, target):
        refuse("cast", f"a {source} result cannot be cast to {target}", answer)


def require_axis(tensor: TensorType, axis: int) -> int:
    """Return the axis counted from 0. A rank-0 tensor has one axis here."""
    rank = max(len(tensor.shape), 1)
    if not -rank <= axis < rank:
        raise Violation("axis", f"axis {axis} is outside [{-rank}, {rank - 1}]")
    return axis % rank


def require_axes(tensor: TensorType, given: Sequence[int]) -> list[int]:
    """Return the axes in order, counted from 0. Giving none means all."""
    axes = [require_axis(tensor, axis) for axis in given]
    require(len(set(axes)) == len(axes), "repeated-axis", "no axis may be given twice")
    return chosen_axes(tensor.shape, given)


def promoted(*tensors: TensorType) -> DType:
    """Return the dtype in which some tensors meet."""
    dtype = tensors[0].dtype
    for tensor in tensors[1:]:
        dtype = _met(promote(dtype, tensor.dtype), dtype, tensor.dtype)
    return dtype


def promoted_pair(soc: Soc, first: Any, second: Any) -> DType:
    """Return the dtype in which two operands meet, either of which may be a scalar."""
    if type(first) is ScalarSpec:
        first, second = second, first
    if type(second) is ScalarSpec:
        return _met(promote_with_scalar(first.dtype, second.dtype, soc), first.dtype, second.dtype)
    return _met(promote(first.dtype, second.dtype), first.dtype, second.dtype)


def broadcast_shape(*arguments: Argument) -> Shape:
    shape: Shape | None = None
    for tensor in tensors_in(*arguments):
        wider = tensor.shape if shape is None else broadcast(shape, tensor.shape)
        if wider is None:
            raise Violation("broadcast", f"{list(shape or ())} and {list(tensor.shape)} cannot be broadcast")
        shape = wider
    return shape or ()


def with_length(shape: Shape, axis: int, length: int) -> Shape:
    return tuple(length if at == axis else old for at, old in enumerate(shape))


def is_one_element(shape: Shape) -> Callable[[TensorType], bool] | None:
    """Make an `also_fits` for CANN's final copy, to which one element is one element at any rank."""
    return _has_one_element if all(length == 1 for length in shape) else None


def _has_one_element(tensor: TensorType) -> bool:
    return tensor.size == 1


def _met(dtype: DType | None, first: DType, second: DType) -> DType:
    if dtype is None:
        raise Violation("promotion", f"{first} and {second} cannot be promoted to one dtype", NOT_OFFERED)
    return dtype
