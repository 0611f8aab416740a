"""What a kernel is, and what it is handed."""

import enum
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import msgspec
import numpy as np

from opsim.dtypes import BFLOAT16, FLOAT16, Array
from opsim.runtime.memory import DeviceMemory
from opsim.shapes import Shape
from opsim.status import Status

Tile = tuple[slice, ...]
_HALVES = frozenset((FLOAT16.numpy, BFLOAT16.numpy))


class Engine(enum.Enum):
    VECTOR = "aicore", "AI Core", Status.ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
    CUBE = "aicore", "AI Core (cube)", Status.ACL_ERROR_RT_AICORE_EXCEPTION
    AICPU = "aicpu", "AI CPU", Status.ACL_ERROR_RT_AICPU_EXCEPTION

    def __init__(self, label: str, title: str, exception_status: int) -> None:
        self.label, self.title, self.exception_status = label, title, exception_status


@dataclass(slots=True)
class Tiling:
    """An iteration space cut into one block for each core, and each block into tiles that fit the UB."""

    extent: Shape
    block: Shape
    tile: Shape
    block_count: int  # cores launched; blocks past this count never run
    ub_bytes: int
    key: int = 0
    workspace: int = 0
    operand_extents: tuple[Shape, ...] = ()  # each input in the iteration space; 1 where it is broadcast

    def tiles(self) -> Iterator[Tile]:
        corners = itertools.product(*[range(0, size, step) for size, step in zip(self.extent, self.block)])
        for corner in itertools.islice(corners, self.block_count):
            cuts = []
            for start, size, block, tile in zip(corner, self.extent, self.block, self.tile):
                stop = min(start + block, size)
                cuts.append([slice(at, min(at + tile, stop)) for at in range(start, stop, tile)])
            yield from itertools.product(*cuts)

    def __str__(self) -> str:
        loops = math.prod(-(-block // tile) for block, tile in zip(self.block, self.tile))
        return (
            f"tiling key {self.key}, {self.block_count} block(s) of {list(self.block)}, "
            f"{loops} UB loop(s) of {list(self.tile)} in {self.ub_bytes} bytes, workspace {self.workspace}"
        )


class Launch(msgspec.Struct, gc=False):
    inputs: list[Array]
    outputs: list[Array]
    tiling: Tiling
    attributes: dict[str, Any]
    memory: DeviceMemory
    addresses: Sequence[int]  # of the inputs' storage, then the outputs'
    scratch_address: int

    def but(self, **changes: Any) -> "Launch":
        return msgspec.structs.replace(self, **changes)

    def scratch(self, shape: Shape, dtype: np.dtype[Any]) -> Array:
        """The kernel's own part of the workspace, holding whatever was there before."""
        return np.ndarray(
            shape, dtype, self.memory.access(self.scratch_address, math.prod(shape) * dtype.itemsize)
        )


KernelFunction = Callable[[Launch], None]


class Kernel(NamedTuple):
    name: str
    run: KernelFunction
    is_helper: bool  # a cast or a copy, which a route does not list
    takes_lists: bool


KERNELS: dict[str, Kernel] = {}


def kernel(
    *names: str, is_helper: bool = False, takes_lists: bool = False
) -> Callable[[KernelFunction], KernelFunction]:
    def register(run: KernelFunction) -> KernelFunction:
        for name in names:
            KERNELS[name] = Kernel(name, run, is_helper, takes_lists)
        return run

    return register


def widen(values: Array) -> Array:
    """The cores compute 16-bit floats in float32, and round once when they store."""
    return values.astype(np.float32) if values.dtype in _HALVES else values


def working_dtype(values: Array) -> np.dtype[Any]:
    return np.dtype(np.float32) if values.dtype in _HALVES else values.dtype
