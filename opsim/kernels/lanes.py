"""Kernels that need a whole axis at once, over an iteration space of (outer, along, inner)."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.launch import KernelFunction, Launch, kernel, widen

F = TypeVar("F", bound=Callable[..., Any])


def over_lanes(compute: Callable[..., Any]) -> KernelFunction:
    """`compute(lanes, *factors, **attributes)` works along axis 1, and returns a tile of each output."""

    def run(launch: Launch) -> None:
        outer, _, inner = launch.tiling.extent
        source, first = (array[0].reshape(outer, -1, inner) for array in (launch.inputs, launch.outputs))
        # Each further output takes one number for each lane, from its start, whatever its shape.
        statistics = [array.reshape(-1)[: outer * inner] for array in launch.outputs[1:]]
        outputs = [first, *(array.reshape(outer, 1, inner) for array in statistics)]
        factors = [widen(factor).reshape(-1, 1) for factor in launch.inputs[1:]]
        attributes = {name: value for name, value in launch.attributes.items() if name != "axes"}
        for rows, _, lanes in launch.tiling.tiles():
            for output, result in zip(
                outputs, compute(widen(source[rows, :, lanes]), *factors, **attributes)
            ):
                output[rows, :, lanes] = result

    return run


def _lanes(name: str) -> Callable[[F], F]:
    def register(compute: F) -> F:
        kernel(name)(over_lanes(compute))
        return compute

    return register


@_lanes("ArgMaxV2")
def arg_max(lanes: Array) -> list[Array]:
    return [lanes.argmax(axis=1, keepdims=True)]


@_lanes("SoftmaxV2")
def softmax(lanes: Array) -> list[Array]:
    powers = np.exp(lanes - lanes.max(axis=1, keepdims=True))
    return [powers / powers.sum(axis=1, keepdims=True)]


@_lanes("LayerNormV4")
def layer_norm(lanes: Array, weight: Array, bias: Array, eps: float) -> list[Array]:
    mean = lanes.mean(axis=1, keepdims=True)
    scaled, rstd = rms_norm(lanes - mean, weight, eps)
    return [scaled + bias, mean, rstd]


@_lanes("RmsNorm")
def rms_norm(lanes: Array, gamma: Array, eps: float) -> list[Array]:
    rstd = 1 / np.sqrt(np.square(lanes).mean(axis=1, keepdims=True) + eps)
    return [lanes * rstd * gamma, rstd]
