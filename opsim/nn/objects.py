"""aclTensor, aclScalar and their lists."""

import math
from dataclasses import dataclass
from typing import Any

from opsim.dtypes import Array, DType
from opsim.formats import Format
from opsim.runtime.streams import Handle
from opsim.shapes import Shape, contiguous_strides, is_contiguous, span


class Tensor(Handle):
    """A view of device memory. Inside a plan it may instead be a constant, or a piece of the workspace."""

    constant: Array | None = None
    is_temporary = False
    name = "an intermediate tensor"

    def __init__(
        self,
        shape: Shape,
        dtype: DType,
        strides: Shape | None = None,
        offset: int = 0,
        layout: Format = Format.ND,
        storage_shape: Shape | None = None,
        address: int = 0,
    ) -> None:
        self.shape = shape
        self.dtype = dtype
        self.size = math.prod(shape)
        self.is_contiguous = strides is None or not self.size or is_contiguous(shape, strides)
        self._strides = strides
        self.offset = offset
        self.format = layout
        self.storage_shape = shape if storage_shape is None else storage_shape
        self.address = address

    @property
    def strides(self) -> Shape:
        return contiguous_strides(self.shape) if self._strides is None else self._strides

    @property
    def span(self) -> tuple[int, int]:
        """Return the first element of the storage that the view reaches, and the one after its last."""
        if self.is_contiguous:
            return self.offset, self.offset + self.size
        return span(self.shape, self.strides, self.offset)

    def dense(self, shape: Shape) -> "Tensor":
        """Describe the contiguous elements that begin where this view does."""
        tensor = Tensor(shape, self.dtype, offset=self.offset, layout=self.format, address=self.address)
        tensor.name = self.name
        return tensor

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


class NamedTensor(Tensor):
    """A caller's tensor under the name of one parameter. It may be passed for others too.

    All but the name is shared, so a plan sees a later change of address, and the caller sees a new shape.
    Two of these are equal if they stand for the same tensor.
    """

    __slots__ = ("name",)

    def __init__(self, name: str, tensor: Tensor) -> None:
        self.__dict__ = tensor.__dict__
        self.name = name

    def __eq__(self, other: object) -> bool:
        return type(other) is NamedTensor and other.__dict__ is self.__dict__

    def __hash__(self) -> int:
        return id(self.__dict__)


@dataclass(eq=False)
class Scalar(Handle):
    value: Any  # a Python number that `dtype` holds exactly
    dtype: DType


@dataclass(eq=False)
class TensorList(Handle):
    items: list[Any]


@dataclass(eq=False)
class ScalarList(Handle):
    items: list[Any]


@dataclass(eq=False)
class IntArray(Handle):
    items: list[int]


@dataclass(eq=False)
class FloatArray(Handle):
    items: list[float]


@dataclass(eq=False)
class BoolArray(Handle):
    items: list[bool]
