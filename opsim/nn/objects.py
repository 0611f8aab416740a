"""aclTensor, aclScalar and their lists."""

import math
from dataclasses import dataclass
from typing import Any

from opsim.dtypes import Array, DType
from opsim.formats import Format
from opsim.runtime.streams import Handle
from opsim.shapes import Shape, contiguous_strides, is_contiguous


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

    def dense(self, shape: Shape) -> "Tensor":
        """Describe the contiguous elements that begin where this view does."""
        tensor = Tensor(shape, self.dtype, offset=self.offset, layout=self.format, address=self.address)
        tensor.name = self.name
        return tensor

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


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
