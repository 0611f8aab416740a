"""Instructions that move lanes within UB to other positions."""

import ctypes
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import FLOAT16, INT16, UINT16, Array, DType
from opsim.native.kernel.core import KernelFault, RunningCore, Unsupported
from opsim.native.kernel.events import BLOCK_BYTES, NO_BUFFER, Access, Flow, Instruction, Operation, Pipe
from opsim.native.kernel.forms import Mask, form, local_tensor
from opsim.native.kernel.instructions.lanes import (
    MASK,
    MOVABLE,
    TEMPLATE,
    Lanes,
    RepeatedLanes,
    announce_nothing,
    counted,
)
from opsim.native.kernel.instructions.selection import gathered

_GATHER = Operation("Gather", Flow.COPY, MOVABLE)
_BRCB = Operation("Brcb", Flow.COPY, MOVABLE)
_BROADCAST = Operation("Broadcast", Flow.COPY, is_library=True)
_TRANSPOSE = Operation("Transpose", Flow.COPY, (INT16, UINT16, FLOAT16))
_TO_5HD = Operation("TransDataTo5HD", Flow.COPY)
_OPERANDS = "LocalTensor<T> dst, LocalTensor<T> src"
_GATHERED = f"{_OPERANDS}, LocalTensor<uint32_t> srcOffset, uint32_t srcBaseAddr"


def _copy_from(
    core: RunningCore,
    operation: Operation,
    destination: Access,
    source: Access,
    offsets: Array,
    arguments: Mapping[str, Any],
    *other_reads: Access,
) -> None:
    """Give each lane of the destination the source's lane at its offset."""
    if not offsets.size:
        announce_nothing(core, operation, arguments)
        return
    source = gathered(core, operation.name, source, offsets.reshape(-1))
    core.announce(
        Instruction(operation, Pipe.V, core.place, (source, *other_reads), (destination,), arguments)
    )
    destination.put(source.values())


def _gather(
    core: RunningCore, lanes: Lanes, destination: Access, source: Access, index: Access, base: int
) -> None:
    index.role = "index"
    lanes.choose(index, 1)
    if lanes.count and (index.start < 0 or index.end > core.ub.size or index.buffer is NO_BUFFER):
        core.refuse("Gather", index, is_write=False)
    # Addresses have 32 bits, so a negative offset reaches back from the base.
    offsets = (index.values() + np.uint32(base)).view(np.int32).astype(np.int64) + source.origin
    _copy_from(core, _GATHER, lanes.choose(destination, 0), source, offsets, lanes.arguments, index)


@form("Gather", f"{_GATHERED}, uint32_t count", TEMPLATE)
def gather(
    core: RunningCore, destination: Access, source: Access, index: Access, base: int, count: int
) -> None:
    _gather(core, counted(core, count), destination, source, index, base)


@form("Gather", f"{_GATHERED}, {MASK}, uint16_t dstRepStride", TEMPLATE)
def gather_masked(
    core: RunningCore,
    destination: Access,
    source: Access,
    index: Access,
    base: int,
    mask: Mask,
    repeats: int,
    stride: int,
) -> None:
    size = source.dtype.size
    lanes = RepeatedLanes(core, mask, repeats, size, [(1, stride), (1, 8 * index.dtype.size // size)])
    _gather(core, lanes, destination, source, index, base)


@form("Brcb", f"{_OPERANDS}, uint8_t repeatTime, BrcbRepeatParams repeatParams", "typename T")
def broadcast_to_blocks(
    core: RunningCore, destination: Access, source: Access, repeats: int, parameters: Mapping[str, int]
) -> None:
    """Fill each of a repeat's eight blocks with one of the source's next eight lanes."""
    size, strides = source.dtype.size, (parameters["dstBlkStride"], parameters["dstRepStride"])
    core.is_counting = False
    lanes = RepeatedLanes(core, Mask(True, False, 128), repeats, max(2, size), [strides])
    offsets = source.origin + np.arange(lanes.count) // (BLOCK_BYTES // size) * size
    _copy_from(core, _BRCB, lanes.choose(destination, 0), source, offsets, {"repeatTime": repeats})


_SHAPES = "const uint32_t* dstShape, const uint32_t* srcShape, int64_t rank := dim"
_BROADCAST_TEMPLATE = "typename T, int32_t dim, int32_t axis, bool isReuseSource = false"


@form("Broadcast BroadCast", f"{_OPERANDS}, {_SHAPES}", _BROADCAST_TEMPLATE)
@form("Broadcast BroadCast", f"{_OPERANDS}, {_SHAPES}, const LocalTensor<uint8_t>& _tmp", _BROADCAST_TEMPLATE)
def broadcast(
    core: RunningCore, destination: Access, source: Access, wanted_at: int, given_at: int, rank: int
) -> None:
    wanted, given = (tuple((ctypes.c_uint32 * rank).from_address(each)) for each in (wanted_at, given_at))
    if any(length not in (1, target) for length, target in zip(given, wanted)):
        raise KernelFault(
            "argument", core.place, f"Broadcast cannot stretch {list(given)} to {list(wanted)}."
        )
    if destination.take(math.prod(wanted)).end > core.ub.size:
        core.refuse("Broadcast", destination, is_write=True)
    positions = np.broadcast_to(np.arange(math.prod(given)).reshape(given), wanted)
    lanes = counted(core, positions.size)
    _copy_from(
        core, _BROADCAST, destination, source, source.origin + positions * source.dtype.size, lanes.arguments
    )


@form("Transpose", _OPERANDS, "typename T")
def transpose(core: RunningCore, destination: Access, source: Access) -> None:
    """Transpose a matrix of 16 by 16 lanes."""
    positions = np.arange(256).reshape(16, 16).T
    _copy_from(
        core, _TRANSPOSE, destination.take(256), source, source.origin + positions * source.dtype.size, {}
    )


@form(
    "TransDataTo5HD",
    "const LocalTensor<T>* dst, const LocalTensor<T>* src, DType dtype := kDType<T>, "
    "TransDataTo5HDParams params, bool areTensors := true",
    "typename T",
)
@form(
    "TransDataTo5HD",
    "const uint64_t* dst, const uint64_t* src, DType dtype := kDType<T>, "
    "TransDataTo5HDParams params, bool areTensors := false",
    "typename T",
)
def transpose_blocks(
    core: RunningCore,
    targets_at: int,
    sources_at: int,
    dtype: DType,
    parameters: Mapping[str, int],
    are_tensors: bool,
) -> None:
    """Read 16 blocks as the rows of a matrix, and write its columns, one after another, to 16 blocks."""
    if dtype.size not in (1, 2, 4):
        raise Unsupported(f"TransDataTo5HD of {dtype}")
    targets, sources = (_block_list(core, each, dtype, are_tensors) for each in (targets_at, sources_at))
    repeats = parameters["repeatTimes"]
    # With a single repeat, the strides are applied once before it.
    steps = np.arange(repeats)[:, None, None] + (repeats == 1)
    in_block = np.arange(16 if dtype.size == 1 else BLOCK_BYTES // dtype.size) * dtype.size

    def offsets_of(blocks: Sequence[Access], stride: int, is_high: int) -> Array:
        origins = np.array([block.origin for block in blocks])[:, None]
        offsets: Array = origins + in_block + steps * stride * BLOCK_BYTES
        return offsets + (16 if is_high and dtype.size == 1 else 0)

    read = offsets_of(sources, parameters["srcRepStride"], parameters["srcHighHalf"]).transpose(0, 2, 1)
    written = offsets_of(targets, parameters["dstRepStride"], parameters["dstHighHalf"]).reshape(-1)
    destination = gathered(core, _TO_5HD.name, _common(targets), written) if repeats else targets[0]
    _copy_from(core, _TO_5HD, destination, _common(sources), read, parameters)


def _block_list(core: RunningCore, address: int, dtype: DType, are_tensors: bool) -> list[Access]:
    # A LocalTensor is three words, of which the first two are its origin and its lease.
    words = list((ctypes.c_int64 * (48 if are_tensors else 16)).from_address(address))
    if are_tensors:
        return [local_tensor(core, [words[at], words[at + 1], dtype.code], 0) for at in range(0, 48, 3)]
    return [local_tensor(core, [word - core.ub.address, 1, dtype.code], 0) for word in words]


def _common(blocks: Sequence[Access]) -> Access:
    """Return an operand that stands for them all. It has a buffer only if they all have the same."""
    first = min(blocks, key=lambda block: block.origin)
    if any(block.buffer is not first.buffer for block in blocks):
        first.buffer = None
    return first
