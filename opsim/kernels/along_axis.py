"""Kernels that need a whole axis at once, over an iteration space of (outer, axis_length, inner)."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from opsim.dtypes import Array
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


def _along_axis(name: str) -> Callable[[F], F]:
    def register(compute: F) -> F:
        kernel(name)(along_axis(compute))
        return compute

    return register


@_along_axis("ArgMaxV2")
def arg_max(rows: Array) -> list[Array]:
    return [rows.argmax(axis=1, keepdims=True)]


@_along_axis("SoftmaxV2")
def softmax(rows: Array) -> list[Array]:
    powers = np.exp(rows - rows.max(axis=1, keepdims=True))
    return [powers / powers.sum(axis=1, keepdims=True)]


@_along_axis("LayerNormV4")
def layer_norm(rows: Array, weight: Array, bias: Array, eps: float) -> list[Array]:
    mean = rows.mean(axis=1, keepdims=True)
    scaled, rstd = rms_norm(rows - mean, weight, eps)
    return [scaled + bias, mean, rstd]


@_along_axis("RmsNorm")
def rms_norm(rows: Array, gamma: Array, eps: float) -> list[Array]:
    rstd = 1 / np.sqrt(np.square(rows).mean(axis=1, keepdims=True) + eps)
    return [rows * rstd * gamma, rstd]
