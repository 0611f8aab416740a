"""Tensors and scalars as a rule sees them: their types, without their memory."""

import math
from typing import Any, Self

import msgspec

from opsim.dtypes import DType
from opsim.formats import Format
from opsim.shapes import Shape, contiguous_strides, is_contiguous, span

# None is a null pointer, and a tuple is a list or an array. The parameter's kind says of what.
Argument = Any


class TensorType(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    dtype: DType
    shape: Shape
    strides: Shape | None = None
    offset: int = 0
    storage_shape: Shape | None = None
    format: Format = Format.ND

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def view_strides(self) -> Shape:
        return contiguous_strides(self.shape) if self.strides is None else self.strides

    @property
    def is_contiguous(self) -> bool:
        return self.strides is None or is_contiguous(self.shape, self.strides)

    @property
    def is_whole_storage(self) -> bool:
        return self.strides is None and not self.offset and self.storage_shape is None

    @property
    def storage(self) -> Shape:
        if self.storage_shape is not None:
            return self.storage_shape
        if self.strides is None and not self.offset:
            return self.shape
        return (span(self.shape, self.view_strides, self.offset)[1],)

    def but(self, **changes: Any) -> Self:
        return msgspec.structs.replace(self, **changes)


class ScalarSpec(msgspec.Struct, frozen=True, gc=False):
    dtype: DType
    value: Any  # a Python number, already rounded to `dtype`


def tensors_in(*arguments: Argument) -> list[Any]:
    """List the tensors among some arguments, those in lists included."""
    tensors = []
    for argument in arguments:
        if isinstance(argument, TensorType):
            tensors.append(argument)
        elif type(argument) is tuple:
            tensors += [item for item in argument if isinstance(item, TensorType)]
    return tensors


def first_tensor(*arguments: Argument) -> Any:
    """Find the first tensor among some arguments, or None."""
    for argument in arguments:
        if isinstance(argument, TensorType):
            return argument
        if type(argument) is tuple and (tensor := first_tensor(*argument)):
            return tensor
    return None
