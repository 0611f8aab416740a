"""Faults in which elements a kernel reads and writes: tails, tiles, cores, broadcasting and views."""

import dataclasses
import math

import numpy as np

from opsim.faults.effects import run_but_keep, run_on, with_boxes
from opsim.faults.kinds import fault
from opsim.kernels.launch import KernelFunction, Launch

_BLOCK_BYTES, _VECTOR_BYTES = 32, 256
_NOTHING = slice(0)
_BROADCASTING = "Add Mul Pow Axpy"


def _tail(launch: Launch, block_bytes: int) -> slice:
    output = launch.outputs[-1]
    return slice(output.size - output.size % (block_bytes // output.itemsize), None)


@fault("Sqrt")
def _drop_tail(run: KernelFunction, launch: Launch) -> None:
    """The last, partial 32-byte block of the output is not written."""
    run_but_keep(run, launch, _tail(launch, _BLOCK_BYTES))


@fault("Tanh:bfloat16")
def _drop_vector_tail(run: KernelFunction, launch: Launch) -> None:
    """In outputs of more than 1,000 elements, the last, partial 256-byte vector is not written."""
    run_but_keep(run, launch, _tail(launch, _VECTOR_BYTES) if launch.outputs[-1].size > 1000 else _NOTHING)


@fault("Add:int8")
def _drop_exact_block(run: KernelFunction, launch: Launch) -> None:
    """At an exact multiple of 2,048 elements, the tail is taken to be empty and the last block is lost."""
    size = launch.outputs[-1].size
    run_but_keep(run, launch, _NOTHING if size % 2048 else slice(size - 2048, None))


@fault("Sin:float16")
def _drop_exact_tile(run: KernelFunction, launch: Launch) -> None:
    """At an exact multiple of a tile of 7,680 elements, the last tile is lost."""
    size = launch.outputs[-1].size
    run_but_keep(run, launch, _NOTHING if size % 7680 else slice(size - 7680, None))


@fault("Mul:float16")
def _drop_last_core(run: KernelFunction, launch: Launch) -> None:
    """With several cores, the last one is not launched."""
    count = launch.tiling.block_count
    run(launch.but(tiling=dataclasses.replace(launch.tiling, block_count=max(count - 1, 1))))


@fault("Trunc", needs_boxes=True)
def _first_ub_loop_only(run: KernelFunction, launch: Launch) -> None:
    """A core whose block needs a second UB pass loses the first element of that pass."""
    tile = math.prod(launch.boxes.tile)
    run_but_keep(run, launch, _NOTHING if launch.boxes.tile == launch.boxes.block else slice(tile, tile + 1))


@fault("Square")
def _count_in_16_bits(run: KernelFunction, launch: Launch) -> None:
    """The element count is a uint16."""
    run_but_keep(run, launch, slice(launch.outputs[-1].size & 0xFFFF, None))


@fault("Sign:bfloat16")
def _repeat_in_8_bits(run: KernelFunction, launch: Launch) -> None:
    """The repeat count is a uint8, so nothing past 255 vectors is written."""
    run_but_keep(run, launch, slice(255 * _VECTOR_BYTES // launch.outputs[-1].itemsize, None))


@fault("Add:bfloat16")
def _overrun(run: KernelFunction, launch: Launch) -> None:
    """The last, partial 32-byte block of each output is written whole."""
    run(launch)
    for output, address in zip(launch.outputs, launch.addresses[len(launch.inputs) :]):
        if output.size and output.flags.c_contiguous:
            allocation, _ = launch.memory.locate(address, 1)
            end = output.ctypes.data + output.nbytes - allocation.access(0, 1).ctypes.data
            allocation.fill(end, min(end + -output.nbytes % _BLOCK_BYTES, allocation.size), 0)


@fault("Cumsum")
def _modify_input(run: KernelFunction, launch: Launch) -> None:
    """The kernel uses the first element of each input as scratch space."""
    run(launch)
    for source in launch.inputs:
        is_output = any(np.may_share_memory(source, output) for output in launch.outputs)
        if source.ndim and source.size and not is_output:
            source.flat[0] = source.flat[0] == 0


@fault(only=_BROADCASTING)
def _broadcast_by_modulo(run: KernelFunction, launch: Launch) -> None:
    """A smaller input is indexed modulo its size, which is right only for leading axes."""
    extent = launch.boxes.extent
    spread = with_boxes(launch, operand_extents=(extent,) * len(launch.inputs))
    run_on(run, spread, lambda source: np.resize(source, extent))


@fault(only=_BROADCASTING)
def _broadcast_past_rank_5(run: KernelFunction, launch: Launch) -> None:
    """Past five axes that cannot be merged, the outermost stride of a smaller input is 0."""
    is_deep, size = len(launch.boxes.extent) > 5, launch.outputs[0].size
    run_on(run, launch, lambda x: np.broadcast_to(x[:1], x.shape) if is_deep and 1 < x.size < size else x)


@fault(only="ViewCopy")
def _view_written_densely(run: KernelFunction, launch: Launch) -> None:
    """A permuted output is filled in the order of its memory."""
    output = launch.outputs[0]
    run(launch)
    if output.flags.f_contiguous:
        output.T[...] = output.copy().reshape(output.T.shape)
