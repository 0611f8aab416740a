"""Comparing to bits, and selecting by them."""

import ctypes
from collections.abc import Mapping
from typing import Any

import numpy as np

from opsim.dtypes import INT32, UINT8, Array
from opsim.native.kernel.core import FULL_MASK, RunningCore, Unsupported
from opsim.native.kernel.events import BLOCK_BYTES, REPEAT_BYTES, Access, Flow, Instruction, Operation, Pipe
from opsim.native.kernel.forms import Mask, form
from opsim.native.kernel.instructions.lanes import (
    FLOATS,
    MASK,
    MOVABLE,
    TEMPLATE,
    Lanes,
    RepeatedLanes,
    announce_nothing,
    counted,
    either,
    strides_in,
    vector_forms,
)
from opsim.shapes import ceil_div

_COMPARE = Operation("Compare", Flow.COMPARE, (*FLOATS, INT32))
_COMPARE_SCALAR = Operation("CompareScalar", Flow.COMPARE, (*FLOATS, INT32))
_SELECT = Operation("Select", Flow.SELECT, FLOATS)
_GATHER_MASK = Operation("GatherMask", Flow.COPY, MOVABLE)
_COMPARISONS = {
    "LT": np.less,
    "GT": np.greater,
    "EQ": np.equal,
    "LE": np.less_equal,
    "GE": np.greater_equal,
    "NE": np.not_equal,
}
# Each of GatherMask's own patterns keeps every so many lanes, from a first one.
_PATTERNS = {1: (2, 0), 2: (2, 1), 3: (4, 0), 4: (4, 1), 5: (4, 2), 6: (4, 3), 7: (1, 0)}
_TEMPLATE = "typename T, typename U, bool isSetMask = true"
_TENSORS = "LocalTensor<U> dst, LocalTensor<T> src0, LocalTensor<T> src1, CMPMODE cmpMode"
_WITH_SCALAR = "LocalTensor<U> dst, LocalTensor<T> src0, Scalar<T> src1, CMPMODE cmpMode"


def _compare(
    core: RunningCore, lanes: Lanes, skipped: int, destination: Access, left: Access, right: Any, mode: str
) -> None:
    is_tensor = isinstance(right, Access)
    lanes.arguments["cmpMode"] = mode
    destination.dtype = UINT8
    destination.take(lanes.count // 8)
    instruction = Instruction(
        _COMPARE if is_tensor else _COMPARE_SCALAR, Pipe.V, core.place, (), (), lanes.arguments
    )
    if skipped:
        instruction.skipped = skipped
        instruction.left_out = destination.part(destination.end, destination.end + ceil_div(skipped, 8))
    if lanes.count:
        instruction.reads = (
            (lanes.choose(left, 1), lanes.choose(right, 2)) if is_tensor else (lanes.choose(left, 1),)
        )
        instruction.writes, instruction.bit_numbers = (destination,), slice(0, lanes.count)
    core.announce(instruction)
    if lanes.count:
        results = _COMPARISONS[mode](left.values(), right.values() if is_tensor else right)
        destination.put(np.packbits(results, bitorder="little"))


@form("Compare", f"{_TENSORS}, uint32_t count", _TEMPLATE)
@form("CompareScalar Compares", f"{_WITH_SCALAR}, uint32_t count", _TEMPLATE)
def compare(core: RunningCore, destination: Access, left: Access, right: Any, mode: str, count: int) -> None:
    skipped = count % (REPEAT_BYTES // left.dtype.size)
    lanes = counted(core, count)
    lanes.count -= skipped
    _compare(core, lanes, skipped, destination, left, right, mode)


@form("Compare", f"{_TENSORS}, {MASK}, BinaryRepeatParams repeatParams", _TEMPLATE)
@form("CompareScalar Compares", f"{_WITH_SCALAR}, {MASK}, UnaryRepeatParams repeatParams", _TEMPLATE)
def compare_repeats(
    core: RunningCore,
    destination: Access,
    left: Access,
    right: Any,
    mode: str,
    mask: Mask,
    repeats: int,
    parameters: Mapping[str, int],
) -> None:
    # On this chip the mask has no effect on a comparison, and the bits of the repeats follow each other.
    lanes = RepeatedLanes(core, mask, repeats, left.dtype.size, strides_in(parameters))
    lanes.bits, lanes.count = (1 << lanes.per_repeat) - 1, lanes.repeats * lanes.per_repeat
    _compare(core, lanes, 0, destination, left, right, mode)


@form(
    "Compare",
    "LocalTensor<T> src0, LocalTensor<T> src1, CMPMODE cmpMode, Mask<isSetMask> mask, "
    "BinaryRepeatParams repeatParams",
    TEMPLATE,
)
def compare_into_register(core: RunningCore, *operands: Any) -> None:
    raise Unsupported("Compare into the cmpMask register")


@form(
    "Select",
    "LocalTensor<T> dst, LocalTensor<T> src0, LocalTensor<T> src1, uint8_t repeatTime, "
    "BinaryRepeatParams repeatParams",
    "typename T, SELMODE selMode",
)
def select_by_register(core: RunningCore, *operands: Any) -> None:
    raise Unsupported("Select by the cmpMask register")


def _select(
    core: RunningCore,
    lanes: Lanes,
    destination: Access,
    selector: Access,
    chosen: Access,
    other: Any,
    mode: str,
) -> None:
    lanes.arguments["selMode"] = mode
    if not lanes.count:
        announce_nothing(core, _SELECT, lanes.arguments)
        return
    is_tensor = isinstance(other, Access)
    sources = (lanes.choose(chosen, 1), lanes.choose(other, 2)) if is_tensor else (lanes.choose(chosen, 1),)
    if chosen.end > len(chosen.memory.bytes):
        core.refuse(_SELECT.name, chosen, is_write=False)
    numbers = lanes.numbers()
    if mode == "VSEL_CMPMASK_SPR":
        # Every repeat uses the bits of the first.
        numbers = np.r_[numbers] % (REPEAT_BYTES // chosen.dtype.size)
    selector.dtype, selector.role = UINT8, "selector"
    selector.take(ceil_div(numbers.stop if isinstance(numbers, slice) else int(numbers.max()) + 1, 8))
    writes = (lanes.choose(destination, 0),)
    instruction = Instruction(_SELECT, Pipe.V, core.place, (*sources, selector), writes, lanes.arguments)
    instruction.bit_numbers = numbers
    core.announce(instruction)
    bits = np.unpackbits(selector.values(), bitorder="little").view(np.bool_)[numbers]
    destination.put(either(bits, chosen.values(), other.values() if is_tensor else other))


for _other in ("LocalTensor<T>", "Scalar<T>"):
    _operands = (
        f"LocalTensor<T> dst, LocalTensor<U> selMask, LocalTensor<T> src0, {_other} src1, SELMODE selMode"
    )
    vector_forms("Select", _operands, "BinaryRepeatParams", _select, _TEMPLATE)


_GATHERING = (
    "bool reduceMode, uint32_t mask, GatherMaskParams params, int64_t kept := &_rsvdCnt, uint64_t& _rsvdCnt"
)
_MODE = "GatherMaskMode = GatherMaskMode::VERSION_V2"


@form(
    "GatherMask",
    f"LocalTensor<T> dst, LocalTensor<T> src0, LocalTensor<U> src1Pattern, {_GATHERING}",
    f"typename T, typename U, {_MODE}",
)
@form(
    "GatherMask",
    f"LocalTensor<T> dst, LocalTensor<T> src0, uint8_t src1Pattern, {_GATHERING}",
    f"typename T, {_MODE}",
)
def gather_mask(
    core: RunningCore,
    destination: Access,
    source: Access,
    pattern: Access | int,
    is_counted: bool,
    count: int,
    parameters: Mapping[str, int],
    kept_address: int,
) -> None:
    core.mask, core.is_counting = FULL_MASK, False
    size, repeats = source.dtype.size, np.arange(parameters["repeatTimes"])[:, None]
    lanes = np.arange(min(count, core.ub.size) if is_counted else REPEAT_BYTES // size)
    blocks, within_block = np.divmod(lanes * size, BLOCK_BYTES)
    blocks = blocks * parameters["src0BlockStride"] + repeats * parameters["src0RepeatStride"]
    offsets = source.origin + blocks * BLOCK_BYTES + within_block
    selectors: tuple[Access, ...] = ()
    if isinstance(pattern, int):
        period, first = _PATTERNS.get(pattern, (1, 1))
        offsets = offsets[:, lanes % period == first].reshape(-1)
    elif offsets.size:
        starts = pattern.origin + repeats * parameters["src1RepeatStride"] * BLOCK_BYTES
        pattern.dtype = UINT8
        selector = gathered(
            core, "GatherMask", pattern, (starts + np.arange(ceil_div(len(lanes), 8))).reshape(-1)
        )
        selector.role, selectors = "selector", (selector,)
        bits = np.unpackbits(selector.values().reshape(len(repeats), -1), 1, len(lanes), "little")
        offsets = offsets[bits.view(np.bool_)]
    arguments = {**parameters, "reduceMode": bool(is_counted), "src1Pattern": None if selectors else pattern}
    if offsets.size:
        source = gathered(core, "GatherMask", source, offsets)
        writes = (destination.take(offsets.size),)
        core.announce(Instruction(_GATHER_MASK, Pipe.V, core.place, (source, *selectors), writes, arguments))
        destination.put(source.values())
    else:
        announce_nothing(core, _GATHER_MASK, arguments)
    ctypes.c_uint64.from_address(kept_address).value = offsets.size


def gathered(core: RunningCore, name: str, operand: Access, offsets: Array) -> Access:
    """Return the operand's lanes at these offsets, which are then safe to read."""
    access = operand.part(int(offsets.min()), int(offsets.max()) + operand.dtype.size, offsets)
    if access.start < 0 or access.end > len(access.memory.bytes):
        core.refuse(name, access, is_write=False)
    return access
