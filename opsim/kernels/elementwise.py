"""The loop that all elementwise kernels share."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from opsim.dtypes import Array
from opsim.kernels.launch import KernelFunction, Launch, kernel, widen

F = TypeVar("F", bound=Callable[..., Array])
_WHOLE = slice(None)


def operand_tiles(launch: Launch) -> Iterator[tuple[Array, list[Array]]]:
    """Yield each tile of the output, with the matching part of every input."""
    boxes = launch.boxes
    extent = boxes.extent
    output = launch.outputs[0].reshape(extent)
    inputs = [array.reshape(shape) for array, shape in zip(launch.inputs, boxes.operand_extents)]
    if boxes.tile == extent and launch.tiling.block_count == 1 and boxes.block >= extent:
        yield output, inputs
        return
    for tile in launch.tiles():
        yield (
            output[tile],
            [
                array[tile]
                if array.shape == extent
                else array[tuple([cut if length > 1 else _WHOLE for cut, length in zip(tile, array.shape)])]
                for array in inputs
            ],
        )


def over_tiles(compute: Callable[..., Array]) -> KernelFunction:
    def run(launch: Launch) -> None:
        for output, inputs in operand_tiles(launch):
            output[...] = compute(*map(widen, inputs), **launch.attributes)

    return run


def elementwise(*names: str) -> Callable[[F], F]:
    """Make a kernel of `compute(*tiles, **attributes)`."""

    def register(compute: F) -> F:
        kernel(*names, is_elementwise=True)(over_tiles(compute))
        return compute

    return register
