"""aclTensor, aclScalar and their lists."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from opsim.dtypes import Array, DType
from opsim.formats import Format
from opsim.runtime.errors import AclError
from opsim.runtime.streams import Handle
from opsim.shapes import Shape, contiguous_strides, is_contiguous, span
from opsim.status import Status


class Tensor(Handle):
    """A view of device memory. Inside a plan it may instead be a constant, or a piece of the workspace."""

    constant: Array | None = None
    is_temporary = False
    shows_strides = False  # Real kernels and tilings take any other tensor for a contiguous one.
    base: "Tensor | None" = None  # the tensor whose storage this one views, if it has none of its own
    moved_to: "Tensor | None" = None  # A temporary may be laid where a contiguous output begins.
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

    def view(
        self,
        shape: Shape,
        dtype: DType,
        strides: Shape | None = None,
        offset: int = 0,
        layout: Format = Format.ND,
        storage_shape: Shape | None = None,
    ) -> "Tensor":
        """Describe the same storage in another way, wherever it lies at the launch.

        The offset counts from the start of the storage, and not from this tensor's own offset.
        """
        tensor = Tensor(shape, dtype, strides, offset, layout, storage_shape)
        tensor.base, tensor.name, tensor.is_temporary = self.base or self, self.name, self.is_temporary
        if tensor.base.constant is not None:
            tensor.constant = _part_of_constant(tensor.base.constant, tensor)
        return tensor

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def _part_of_constant(values: Array, part: Tensor) -> Array:
    width = part.dtype.size
    first, stop = part.span
    if first < 0 or stop * width > values.nbytes:
        raise AclError(Status.ACLNN_ERR_INNER, f"The view {part} leaves the constant that it is made of.")
    data = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
    strides = [stride * width for stride in part.strides]
    return np.ndarray(part.shape, part.dtype.numpy, data, part.offset * width, strides)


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
