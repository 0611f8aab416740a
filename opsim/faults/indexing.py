"""Faults in kernels that gather or join slices."""

import numpy as np

from opsim.faults.kinds import fault
from opsim.kernels.launch import KernelFunction, Launch


@fault(only="ConcatD")
def _concat_past_32(run: KernelFunction, launch: Launch) -> None:
    """Tensors past the 32nd of a list arrive as zeros."""
    run(launch.but(inputs=[*launch.inputs[:32], *map(np.zeros_like, launch.inputs[32:])]))


@fault(only="GatherV2")
def _index_in_16_bits(run: KernelFunction, launch: Launch) -> None:
    """An index is a uint16."""
    run(launch.but(inputs=[launch.inputs[0], launch.inputs[1] & 0xFFFF]))
