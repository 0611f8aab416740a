"""Ways to disturb a launch, which many faults share."""

import dataclasses
from collections.abc import Callable
from typing import Any

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.launch import KernelFunction, Launch


def with_boxes(launch: Launch, **changes: Any) -> Launch:
    """Return the launch with some fields of its boxes changed."""
    boxes = dataclasses.replace(launch.boxes, **changes)
    return launch.but(tiling=dataclasses.replace(launch.tiling, payload=boxes))


def run_on(run: KernelFunction, launch: Launch, change: Callable[[Array], Array]) -> None:
    """Run the kernel on changed copies of its inputs."""
    run(launch.but(inputs=[change(source) for source in launch.inputs]))


def run_but_keep(run: KernelFunction, launch: Launch, unwritten: slice) -> None:
    """Run the kernel, leaving some elements of its last output as they were."""
    output = launch.outputs[-1]
    before = output.flat[unwritten]
    run(launch)
    output.flat[unwritten] = before


def through_float16(values: Array) -> Array:
    """Round the values to float16, and return them as float32."""
    return values.astype(np.float16).astype(np.float32)
