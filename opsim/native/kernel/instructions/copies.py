"""Copies between GM and UB, and within UB."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from opsim.dtypes import UINT8, Array, DType
from opsim.native.kernel.core import RunningCore
from opsim.native.kernel.events import BLOCK_BYTES, POISON, Access, Flow, Instruction, Operation, Pipe, Role
from opsim.native.kernel.forms import Mask, bits_of, form, scalar_from_bits
from opsim.native.kernel.instructions.lanes import (
    MASK,
    MOVABLE,
    TEMPLATE,
    RepeatedLanes,
    compute,
    counted,
    strides_in,
)
from opsim.shapes import round_up

_DATA_COPY = Operation("DataCopy", Flow.COPY)
_DATA_COPY_PAD = Operation("DataCopyPad", Flow.COPY)
_COPY = Operation("Copy", Flow.COPY, MOVABLE)
_ACCUMULATIONS = {"add": np.add, "max": np.maximum, "min": np.minimum}
_INTO_UB = "LocalTensor<T> dst, GlobalTensor<T> src"
_OUT_OF_UB = "GlobalTensor<T> dst, LocalTensor<T> src"
_WITHIN_UB = "LocalTensor<T> dst, LocalTensor<T> src"


def _rows(
    operand: Access, count: int, length: int, pitch: int, skipped: int = 0, role: Role = "data"
) -> Access:
    """Return so many rows of `length` bytes, which begin `pitch` bytes apart."""
    start = operand.origin + skipped
    rows = operand.part(start, start + (count - 1) * pitch + length, None, role)
    if length % rows.dtype.size:
        rows.dtype = UINT8
    if count > 1 and pitch != length and rows.end - start <= len(rows.memory.bytes):
        in_row = np.arange(start, start + length, rows.dtype.size)
        rows.offsets = np.add.outer(np.arange(count) * pitch, in_row).reshape(-1)
    return rows


def _move(core: RunningCore, instruction: Instruction, destination: Access, source: Access) -> None:
    """Announce a copy and make it. Its pipe follows from where the operands lie."""
    is_outward = destination.memory is not core.ub
    if is_outward:
        instruction.pipe, instruction.atomic = Pipe.MTE3, core.atomic
    elif source.memory is not core.ub:
        instruction.pipe = Pipe.MTE2
    core.announce(instruction)
    if not instruction.reads:
        return
    (source,), destination = instruction.reads, instruction.writes[0]
    if source.offsets is None:
        data = source.memory.bytes[source.start : source.end]
    else:
        data = source.load(source.memory.bytes).view(np.uint8)
    if is_outward:
        core.usage.bytes_out += len(data)
        if core.atomic:
            data = _accumulated(core, destination.load(destination.memory.bytes).view(np.uint8), data)
    elif source.memory is not core.ub:
        core.usage.bytes_in += len(data)
    if destination.offsets is None:
        destination.memory.bytes[destination.start : destination.end] = data
    else:
        destination.store(destination.memory.bytes, data.view(f"u{destination.dtype.size}"))


def _accumulated(core: RunningCore, held: Array, data: Array) -> Array:
    """Combine them as the type that the atomic mode was set for, whatever the tensors' own is."""
    whole = len(data) - len(data) % core.atomic_dtype.size
    operands = (each[:whole].view(core.atomic_dtype.numpy) for each in (held, data))
    return np.concatenate([_ACCUMULATIONS[core.atomic](*operands).view(np.uint8), data[whole:]])


def _copy_rows(
    core: RunningCore,
    operation: Operation,
    destination: Access,
    source: Access,
    parameters: Mapping[str, int],
    length: int,
    pitches: tuple[int, int],
) -> None:
    count = parameters["blockCount"]
    instruction = Instruction(operation, Pipe.V, core.place, (), (), {**parameters, "dtype": source.dtype})
    if count and length:
        instruction.writes = (_rows(destination, count, length, pitches[0]),)
        instruction.reads = (_rows(source, count, length, pitches[1]),)
    _move(core, instruction, destination, source)


@form("DataCopy", f"{_INTO_UB}, uint32_t count", "typename T")
@form("DataCopy", f"{_OUT_OF_UB}, uint32_t count", "typename T")
@form("DataCopy", f"{_WITHIN_UB}, uint32_t count", "typename T")
def copy_elements(core: RunningCore, destination: Access, source: Access, count: int) -> None:
    asked = count * source.dtype.bits // 8
    length = asked - asked % BLOCK_BYTES
    instruction = Instruction(_DATA_COPY, Pipe.V, core.place, (), (), {"count": count, "dtype": source.dtype})
    destination.end, source.end = destination.start + length, source.start + length
    if length:
        instruction.reads, instruction.writes = (source,), (destination,)
    if length < asked:
        instruction.skipped = (asked - length) * 8 // source.dtype.bits
        instruction.left_out = destination.part(destination.end, destination.start + asked)
    _move(core, instruction, destination, source)


@form("DataCopy", f"{_INTO_UB}, DataCopyParams params", "typename T")
@form("DataCopy", f"{_OUT_OF_UB}, DataCopyParams params", "typename T")
@form("DataCopy", f"{_WITHIN_UB}, DataCopyParams params", "typename T")
def copy_blocks(
    core: RunningCore, destination: Access, source: Access, parameters: Mapping[str, int]
) -> None:
    length = parameters["blockLen"] * BLOCK_BYTES
    pitches = length + parameters["dstStride"] * BLOCK_BYTES, length + parameters["srcStride"] * BLOCK_BYTES
    _copy_rows(core, _DATA_COPY, destination, source, parameters, length, pitches)


@form("DataCopyPad", f"{_OUT_OF_UB}, DataCopyExtParams params", "typename T")
@form("DataCopyPad", f"{_OUT_OF_UB}, DataCopyParams params", "typename T")
def copy_bytes_out(
    core: RunningCore, destination: Access, source: Access, parameters: Mapping[str, int]
) -> None:
    length = parameters["blockLen"]
    pitches = (
        length + parameters["dstStride"],
        round_up(length, BLOCK_BYTES) + parameters["srcStride"] * BLOCK_BYTES,
    )
    _copy_rows(core, _DATA_COPY_PAD, destination, source, parameters, length, pitches)


@form("DataCopyPad", f"{_INTO_UB}, DataCopyExtParams params, DataCopyPadExtParams<T> padding", "typename T")
@form("DataCopyPad", f"{_INTO_UB}, DataCopyParams params, DataCopyPadParams padding", "typename T")
def copy_bytes_in(
    core: RunningCore,
    destination: Access,
    source: Access,
    parameters: Mapping[str, int],
    padding: Mapping[str, int],
) -> None:
    count, length, size = parameters["blockCount"], parameters["blockLen"], source.dtype.size
    arguments = {**parameters, **padding, "dtype": source.dtype}
    instruction = Instruction(_DATA_COPY_PAD, Pipe.MTE2, core.place, (), (), arguments)
    if not count or not length:
        core.announce(instruction)
        return
    left, right = padding["leftPadding"] * size, padding["rightPadding"] * size
    filled = round_up(left + length + right, BLOCK_BYTES)
    pitch = filled + parameters["dstStride"] * BLOCK_BYTES
    data = _rows(destination, count, length, pitch, left)
    instruction.reads = (_rows(source, count, length, length + parameters["srcStride"]),)
    if filled == length:
        instruction.writes = (data,)
        _move(core, instruction, destination, source)
        return
    # The value counts only if some padding is asked for. Otherwise each row's first element fills its block.
    bits = padding["paddingValue"] if padding["isPad"] else core.padding_bits
    role: Role = "padding" if (left or right) and bits is not None else "filler"
    sides = ((0, left), (left + length, filled - left - length))
    margins = [_rows(destination, count, width, pitch, start, role) for start, width in sides if width]
    instruction.writes = (data, *margins)
    _move(core, instruction, destination, source)
    for margin in margins:
        if margin.dtype is not source.dtype or (role == "filler" and (left or right)):
            _as_bytes(margin).store(core.ub.bytes, POISON if bits is None else bits & 0xFF)
        elif role == "padding":
            margin.put(scalar_from_bits(bits, source.dtype))
        else:
            margin.put(np.repeat(data.values()[:: length // size], (filled - length) // size))


def _as_bytes(access: Access) -> Access:
    offsets = access.offsets
    if offsets is not None:
        offsets = np.add.outer(offsets, np.arange(access.dtype.size)).reshape(-1)
    return Access(access.memory, UINT8, access.start, access.end, access.origin, offsets=offsets)


@form("SetPadValue", "Scalar<T> value := _given, T _given", "typename T, TPosition = TPosition::MAX")
def set_padding_value(core: RunningCore, value: Any) -> None:
    core.padding_bits = bits_of(value)


@form("Copy", f"{_WITHIN_UB}, {MASK}, CopyRepeatParams repeatParams", TEMPLATE)
def copy_masked(
    core: RunningCore,
    destination: Access,
    source: Access,
    mask: Mask,
    repeats: int,
    parameters: Mapping[str, int],
) -> None:
    lanes = RepeatedLanes(core, mask, repeats, source.dtype.size, strides_in(parameters))
    if core.is_counting:
        lanes.count_each_repeat(repeats)
    compute(core, _COPY, lanes, lanes.choose(destination, 0), (lanes.choose(source, 1),), np.copy)


@form("Copy", f"{_WITHIN_UB}, uint32_t count", TEMPLATE)
def copy_lanes(core: RunningCore, destination: Access, source: Access, count: int) -> None:
    compute(core, _COPY, counted(core, count), destination.take(count), (source.take(count),), np.copy)


def _add_atomic_mode(name: str, mode: str) -> None:
    @form(name, "DType dtype := kDType<T>", "typename T")
    def set_mode(core: RunningCore, dtype: DType) -> None:
        core.tell("atomic_mode_set", mode)
        core.atomic, core.atomic_dtype = mode, dtype


for _mode in _ACCUMULATIONS:
    _add_atomic_mode(f"SetAtomic{_mode.title()}", _mode)


@form("SetAtomicType", "DType dtype := kDType<T>", "typename T")
def set_atomic_type(core: RunningCore, dtype: DType) -> None:
    core.atomic_dtype = dtype


@form("SetAtomicNone DisableDmaAtomic ::set_atomic_none")
def end_atomic_mode(core: RunningCore) -> None:
    core.tell("atomic_mode_set", "")
    core.atomic = ""


@form(
    "InitGlobalMemory Fill",
    "GlobalTensor<T> dst, int64_t count, Scalar<T> value, bool waits := true",
    "typename T",
)
@form(
    "InitOutput",
    "GlobalTensor<T> dst, uint32_t count, Scalar<T> value = 0, bool waits := false",
    "typename T",
)
def fill_global(core: RunningCore, destination: Access, count: int, value: Any, waits: bool) -> None:
    operation = Operation("InitGlobalMemory" if waits else "InitOutput", Flow.FILL, is_library=True)
    writes = (destination.take(count),) if count > 0 else ()
    core.announce(Instruction(operation, Pipe.MTE3, core.place, (), writes, {"count": count, "fill": value}))
    if writes:
        destination.put(value)
        core.usage.bytes_out += destination.end - destination.start
    if waits:
        core.tell("barrier", Pipe.MTE3)
