"""Kernels that need a whole axis at once, over an iteration space of (outer, axis_length, inner)."""

from collections.abc import Callable
from typing import Any, TypeVar

from opsim.kernels.launch import KernelFunction, Launch, kernel, widen

F = TypeVar("F", bound=Callable[..., Any])


def along_axis(compute: Callable[..., Any]) -> KernelFunction:
    """Make a kernel of `compute(rows, *factors, **attributes)`, which works along axis 1 of each tile."""

    def run(launch: Launch) -> None:
        outer, _, inner = launch.boxes.extent
        source, first = (array[0].reshape(outer, -1, inner) for array in (launch.inputs, launch.outputs))
        # Each further output takes one number for each row, from its start, whatever its shape.
        statistics = [array.reshape(-1)[: outer * inner] for array in launch.outputs[1:]]
        outputs = [first, *(array.reshape(outer, 1, inner) for array in statistics)]
        factors = [widen(factor).reshape(-1, 1) for factor in launch.inputs[1:]]
        attributes = {name: value for name, value in launch.attributes.items() if name != "axes"}
        for outer_part, _, inner_part in launch.tiles():
            for output, result in zip(
                outputs, compute(widen(source[outer_part, :, inner_part]), *factors, **attributes)
            ):
                output[outer_part, :, inner_part] = result

    return run


def axis_kernel(name: str) -> Callable[[F], F]:
    """Register such a function as the kernel of this name."""

    def register(compute: F) -> F:
        kernel(name)(along_axis(compute))
        return compute

    return register
