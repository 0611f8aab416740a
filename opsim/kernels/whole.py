"""Kernels written as one numpy function of whole tensors, as a plugin's usually is."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from opsim.kernels.launch import Launch, kernel, widen

F = TypeVar("F", bound=Callable[..., Any])


def array_kernel(name: str) -> Callable[[F], F]:
    """The function gets the inputs in order, 16-bit ones as float32, and returns the outputs in order."""

    def register(compute: F) -> F:
        @kernel(name)
        def run(launch: Launch) -> None:
            arguments = list(launch.attributes["arguments"])
            for position, source in zip(launch.attributes["inputs"], launch.inputs):
                arguments[position] = widen(source).copy()
            results = compute(*arguments)
            results = results if isinstance(results, tuple | list) else [results]
            for position, output in zip(launch.attributes["outputs"], launch.outputs):
                output[...] = np.reshape(getattr(results[position], "value", results[position]), output.shape)

        return compute

    return register
