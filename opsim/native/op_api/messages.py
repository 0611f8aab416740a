"""What the runtime asks of Python. runtime/bridge.cpp writes this JSON."""

import enum
from typing import Any, TypedDict, TypeVar

import msgspec

from opsim.native.nodes import Attribute

T = TypeVar("T")

# An entry point is called as if it took so many reals and then so many words.
REAL_REGISTERS, MOST_WORDS = 8, 96


class Request(enum.IntEnum):
    LAUNCH = 0
    INFER_SHAPES = 1
    WORKSPACE_SIZE = 2
    RUN = 3
    MOVE = 4
    FORBID_REPEATS = 5
    COPY = 6
    GAP = 7
    EXCEPTION = 8


class TensorMessage(msgspec.Struct, array_like=True, gc=False):
    """An aclTensor as it is now. The codes are the graph engine's, and the offsets count elements."""

    pointer: int
    shape: tuple[int, ...]
    dtype: int
    strides: tuple[int, ...]
    offset: int
    format: int
    storage_shape: tuple[int, ...]
    shows_strides: bool
    storage_id: int
    address: int
    storage_offset: int
    is_from_workspace: bool
    host_memory: int
    host_size: int


class ListMessage(TypedDict, total=False):
    tensors: list[TensorMessage | None]
    real: float | str  # A random generator takes plain numbers among its inputs.


class LaunchMessage(msgspec.Struct, array_like=True, gc=False):
    op_type: str
    is_for_aicpu: bool
    place: str
    inputs: list[TensorMessage | ListMessage | int | None]
    outputs: list[TensorMessage | ListMessage | None]
    attributes: list[Any]
    attribute_names: list[str]
    shapes_outputs: list[TensorMessage | None]


def decode(details: bytes, kind: type[T]) -> T:
    return msgspec.json.decode(details.decode(errors="replace"), type=kind)


def attribute_of(value: Any) -> Attribute:
    """A real comes inside an object, since JSON can give infinity and NaN only as text."""
    if isinstance(value, dict):
        return float(value["real"]) if "real" in value else None
    attribute: Any = tuple(map(attribute_of, value)) if isinstance(value, list) else value
    return attribute  # type: ignore[no-any-return]
