"""What a kernel is, and what it is handed."""

import enum
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from opsim.dtypes import BFLOAT16, FLOAT16, Array, decode
from opsim.kernels.tiling import Boxes, Tile, Tiling
from opsim.runtime.errors import AclError
from opsim.runtime.memory import DeviceMemory
from opsim.shapes import Shape
from opsim.status import Status

_HALVES = frozenset((FLOAT16.numpy, BFLOAT16.numpy))


class Engine(enum.Enum):
    VECTOR = "aicore", "AI Core", Status.ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
    CUBE = "aicore", "AI Core (cube)", Status.ACL_ERROR_RT_AICORE_EXCEPTION
    AICPU = "aicpu", "AI CPU", Status.ACL_ERROR_RT_AICPU_EXCEPTION

    def __init__(self, label: str, title: str, exception_status: int) -> None:
        self.label, self.title, self.exception_status = label, title, exception_status


class KernelException(AclError):
    """A core stops. The executor reports this with the status of the kernel's engine."""

    def __init__(self, message: str) -> None:
        super().__init__(Status.ACL_ERROR_RT_INTERNAL_ERROR, message)


class Launch(msgspec.Struct, gc=False):
    inputs: list[Array]
    outputs: list[Array]
    tiling: Tiling
    attributes: dict[str, Any]
    memory: DeviceMemory
    addresses: Sequence[int]  # of the inputs' storage, then the outputs'
    scratch_address: int
    output_shapes: dict[int, Shape]  # those that the kernel has set, by the output's index

    @property
    def boxes(self) -> Boxes:
        """Return the payload of a kernel that walks boxes."""
        if not isinstance(self.tiling.payload, Boxes):
            raise KernelException("Its tiling data is not the kind that it reads.")
        return self.tiling.payload

    def tiles(self) -> Iterator[Tile]:
        """Yield the tiles of the blocks that were launched."""
        return self.boxes.tiles(self.tiling.block_count)

    def resize(self, output_index: int, shape: Shape) -> Array:
        """Set the shape of an output that the values size, and return its leading elements in that shape."""
        output, size = self.outputs[output_index], math.prod(shape)
        if size > output.size:
            raise KernelException(
                f"Output {output_index} needs the shape {list(shape)}, "
                f"but has room for only {output.size} element(s)."
            )
        self.output_shapes[output_index] = tuple(map(int, shape))
        return output.reshape(-1)[:size].reshape(shape)

    def but(self, **changes: Any) -> "Launch":
        return msgspec.structs.replace(self, **changes)

    def scratch(self, shape: Shape, dtype: np.dtype[Any]) -> Array:
        """Return the kernel's own part of the workspace, holding whatever was there before."""
        return np.ndarray(
            shape, dtype, self.memory.access(self.scratch_address, math.prod(shape) * dtype.itemsize)
        )


KernelFunction = Callable[[Launch], None]


class Kernel(NamedTuple):
    name: str
    run: KernelFunction
    is_helper: bool  # a cast or a copy, which a route does not list
    is_elementwise: bool  # it reads an element before it writes it, so an input may be its output


KERNELS: dict[str, Kernel] = {}
# A plugin may give its kernel any name, without changing what a built-in operator launches.
PLUGIN_KERNELS: dict[str, Kernel] = {}


def kernel(
    *names: str, is_helper: bool = False, is_elementwise: bool = False
) -> Callable[[KernelFunction], KernelFunction]:
    def register(run: KernelFunction) -> KernelFunction:
        for name in names:
            if name in KERNELS:
                raise ValueError(f"there are two kernels called {name}")
            KERNELS[name] = Kernel(name, run, is_helper, is_elementwise)
        return run

    return register


def widen(values: Array) -> Array:
    """Turn int4 into int8, and narrow floats into float32, in which the cores compute and then round once."""
    return values.astype(np.float32) if values.dtype in _HALVES else decode(values)


def working_dtype(values: Array) -> np.dtype[Any]:
    return np.dtype(np.float32) if values.dtype in _HALVES else values.dtype
