"""Kernels written as one numpy function of whole tensors, as a plugin's usually is."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from opsim.dtypes import BY_NUMPY, Array, convert
from opsim.kernels.launch import KernelException, KernelFunction, Launch, kernel, widen

F = TypeVar("F", bound=Callable[..., Any])
_SLAB_ELEMENTS = 1 << 16


class InputAt(NamedTuple):
    """Stands among the function's arguments for one of the launch's inputs."""

    position: int


class ResultAt(NamedTuple):
    """Says which of the function's results goes to one of the launch's outputs."""

    name: str
    position: int
    entry: int | None  # its place in a tensor list
    is_sized_by_values: bool


def array_kernel(name: str, is_elementwise: bool = False) -> Callable[[F], F]:
    """Register a function as a built-in kernel on whole tensors."""

    def register(compute: F) -> F:
        run = on_whole_arrays(compute)
        kernel(name)(_in_slabs(run) if is_elementwise else run)
        return compute

    return register


def _in_slabs(run: KernelFunction) -> KernelFunction:
    """Cut a large launch along its longest axis, so that the function's temporaries stay in the cache."""

    def run_slabs(launch: Launch) -> None:
        shape, size = launch.outputs[0].shape, launch.outputs[0].size
        operands = (*launch.inputs, *launch.outputs)
        if size <= _SLAB_ELEMENTS or any(each.shape != shape and each.size != 1 for each in operands):
            run(launch)
            return
        length = max(shape)
        step = max(_SLAB_ELEMENTS * length // size, 1)
        for start in range(0, length, step):
            slab = (*[slice(None)] * shape.index(length), slice(start, start + step))
            inputs = [each[slab] if each.shape == shape else each for each in launch.inputs]
            run(launch.but(inputs=inputs, outputs=[each[slab] for each in launch.outputs]))

    return run_slabs


def on_whole_arrays(compute: Callable[..., Any]) -> KernelFunction:
    """Make a kernel of a function that gets the arguments in order, and returns the outputs in order.

    Narrow floats arrive as float32, and int4 as int8. A tensor list is a list of arrays, both ways.
    """

    def run(launch: Launch) -> None:
        arguments = [_argument(each, launch.inputs) for each in launch.attributes["arguments"]]
        returned = compute(*arguments, **launch.attributes["keywords"])
        results = _by_output(returned, launch.attributes["writes_one_list"])
        for index, place in enumerate(launch.attributes["results"]):
            values = _result(results, place)
            output = launch.outputs[index]
            if place.is_sized_by_values:
                output = launch.resize(index, values.shape)
            if values.size != output.size:
                raise KernelException(
                    f"The result for {place.name} has the shape {list(values.shape)}, "
                    f"not {list(output.shape)}."
                )
            output[...] = convert(values.reshape(output.shape), BY_NUMPY[output.dtype])

    return run


def _argument(given: Any, inputs: Sequence[Array]) -> Any:
    """Give the function copies, which it is free to change."""
    if isinstance(given, list):
        return [_argument(entry, inputs) for entry in given]
    if isinstance(given, InputAt):
        given = inputs[given.position]
    if isinstance(given, np.ndarray):
        widened = widen(given)
        return given.copy() if widened is given else np.asarray(widened, order="C")
    return given


def _by_output(returned: Any, writes_one_list: bool) -> Sequence[Any]:
    """Wrap a lone result, so that there is one item for each output parameter."""
    if not isinstance(returned, tuple | list):
        return [returned]
    is_wrapped = len(returned) == 1 and isinstance(returned[0], tuple | list)
    return [returned] if writes_one_list and not is_wrapped else returned


def _result(results: Sequence[Any], place: ResultAt) -> Array:
    try:
        result = results[place.position] if place.entry is None else results[place.position][place.entry]
    except IndexError:
        raise KernelException(f"The function returned no result for {place.name}.") from None
    # A plugin may use its oracle as its kernel, and an oracle returns a value with its bound.
    return np.asarray(getattr(result, "value", result))
