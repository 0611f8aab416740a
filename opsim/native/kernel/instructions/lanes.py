"""Which lanes a vector instruction works on: the first `count`, or those that a mask picks in each repeat."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import FLOAT16, FLOAT32, INT16, INT32, UINT16, UINT32, Array, DType
from opsim.native.kernel.core import FULL_MASK, RunningCore
from opsim.native.kernel.events import BLOCK_BYTES, REPEAT_BYTES, Access, Instruction, Operation, Pipe
from opsim.native.kernel.forms import Mask, form
from opsim.shapes import ceil_div

FLOATS = (FLOAT16, FLOAT32)
NUMBERS = (*FLOATS, INT16, INT32)
MOVABLE = (*NUMBERS, UINT16, UINT32, DType.BFLOAT16)  # the types of 16 and 32 bits
TEMPLATE = "typename T, bool isSetMask = true"
MASK = "Mask<isSetMask> mask, uint8_t repeatTime"

# More lanes than this overrun UB in any layout, and are not worth listing.
_MOST_LANES = 1 << 20
# An operand's stride between the blocks of a repeat, and between repeats. Both count blocks.
Strides = tuple[int, int]


class Lanes:
    """The first `count` lanes of each operand."""

    __slots__ = ("arguments", "count")

    def __init__(self, count: int) -> None:
        self.count = count
        self.arguments: dict[str, Any] = {"count": count}

    def choose(self, operand: Access, slot: int) -> Access:
        """Give the operand its lanes. Slot 0 is the destination's, and the sources' follow."""
        operand.end = operand.start + self.count * operand.dtype.size
        return operand

    def numbers(self) -> Array | slice:
        """Return each lane's position among all lanes of all repeats."""
        return slice(0, self.count)

    def repeats_read_each_other(self, destination: Access, sources: Sequence[Access]) -> bool:
        return False


class RepeatedLanes(Lanes):
    __slots__ = ("bits", "per_repeat", "repeats", "strides")

    def __init__(
        self, core: RunningCore, mask: Mask, repeats: int, width: int, strides: Sequence[Strides]
    ) -> None:
        """`width` is the size of the widest operand's lane. A mask that is given is set in the core."""
        self.per_repeat, self.strides = REPEAT_BYTES // width, strides
        self.arguments = {"repeatTime": repeats}
        if mask.is_given:
            is_length = not mask.is_bits and not core.is_counting
            core.mask = (1 << min(mask.value, 128)) - 1 if is_length else mask.value
            if is_length:
                self.arguments["mask"] = mask.value
        every_lane = (1 << self.per_repeat) - 1
        if core.is_counting:
            self.count, self.bits = core.mask & 0xFFFFFFFF, every_lane
            self.repeats = ceil_div(self.count, self.per_repeat)
            self.arguments = {"count": self.count}
        else:
            self.bits, self.repeats = core.mask & every_lane, repeats
            self.count = self.bits.bit_count() * repeats

    def count_each_repeat(self, repeats: int) -> None:
        """Take the counter for the lanes of each repeat, as Copy does, and not for those of all."""
        self.per_repeat, self.repeats = min(self.count, _MOST_LANES), repeats
        self.bits, self.count = (1 << self.per_repeat) - 1, self.count * repeats

    def choose(self, operand: Access, slot: int) -> Access:
        if not 0 < self.count <= _MOST_LANES:
            return operand.take(self.count)
        offsets, start, end = _layout(
            self.bits, self.repeats, self.count, operand.dtype.size, *self.strides[slot]
        )
        operand.start, operand.end = operand.origin + start, operand.origin + end
        if offsets is not None:
            operand.offsets = offsets + operand.origin
        return operand

    def numbers(self) -> Array | slice:
        if self.bits.bit_count() == self.per_repeat:
            return slice(0, self.count)
        numbers: Array = np.add.outer(np.arange(self.repeats) * self.per_repeat, set_bits(self.bits))
        return numbers.reshape(-1)

    def repeats_read_each_other(self, destination: Access, sources: Sequence[Access]) -> bool:
        """Tell whether a repeat may read what an earlier one wrote, as in a sum with a stride of 0."""
        if self.repeats < 2:
            return False
        for source in sources:
            if source.start < destination.end and destination.start < source.end:
                if source.offsets is None and destination.offsets is None:
                    if source.start < destination.start or source.dtype.size < destination.dtype.size:
                        return True
                elif not _are_same_distinct_lanes(source, destination):
                    return True
        return False

    def one_repeat(self, operand: Access, repeat: int) -> Access:
        offsets = operand.offsets
        if offsets is None:
            offsets = np.arange(operand.start, operand.end, operand.dtype.size)
        step = self.bits.bit_count()
        return operand.part(operand.start, operand.end, offsets[repeat * step : (repeat + 1) * step])


def _are_same_distinct_lanes(left: Access, right: Access) -> bool:
    if left.offsets is None or right.offsets is None or not np.array_equal(left.offsets, right.offsets):
        return False
    return bool((left.offsets[1:] > left.offsets[:-1]).all())


@functools.lru_cache(256)
def set_bits(bits: int) -> Array:
    packed = np.frombuffer(bits.to_bytes(ceil_div(bits.bit_length(), 8), "little"), np.uint8)
    return np.flatnonzero(np.unpackbits(packed, bitorder="little"))


@functools.lru_cache(256)
def _layout(
    bits: int, repeats: int, count: int, size: int, block_stride: int, repeat_stride: int
) -> tuple[Array | None, int, int]:
    """Return the offsets of the lanes, unless they are in a row, and the bytes that they span."""
    blocks, within_block = np.divmod(set_bits(bits) * size, BLOCK_BYTES)
    in_repeat = blocks * block_stride * BLOCK_BYTES + within_block
    offsets = np.add.outer(np.arange(repeats) * repeat_stride * BLOCK_BYTES, in_repeat).reshape(-1)[:count]
    is_in_a_row = bool((np.diff(offsets) == size).all())
    return None if is_in_a_row else offsets, int(offsets.min()), int(offsets.max()) + size


def counted(core: RunningCore, count: int, is_given: bool = True) -> Lanes:
    """Return the lanes of a call with a count, which leaves the mask as it is at the start of a kernel."""
    if not is_given:
        return Lanes(core.mask & 0xFFFFFFFF if core.is_counting else count)
    core.mask, core.is_counting = FULL_MASK, False
    return Lanes(count)


def strides_in(parameters: Mapping[str, int]) -> list[Strides]:
    """Pair up the members of a struct that lists the strides of blocks, and then those of repeats."""
    values = list(parameters.values())
    return list(zip(values, values[len(values) // 2 :]))


def vector_forms(
    names: str, operands: str, repeat_parameters: str, run: Callable[..., None], template: str = TEMPLATE
) -> None:
    """Add the count form and the mask forms. `run` gets the core, the lanes and the operands."""

    @form(names, f"{operands}, uint32_t count, bool isGiven := isSetMask", template)
    def with_count(core: RunningCore, *arguments: Any) -> None:
        run(core, counted(core, arguments[-2], arguments[-1]), *arguments[:-2])

    @form(names, f"{operands}, {MASK}, {repeat_parameters} repeatParams", template)
    def with_mask(core: RunningCore, *arguments: Any) -> None:
        *given, mask, repeats, parameters = arguments
        width = max(each.dtype.size for each in given if isinstance(each, Access))
        run(core, RepeatedLanes(core, mask, repeats, width, strides_in(parameters)), *given)


def announce_nothing(core: RunningCore, operation: Operation, arguments: Mapping[str, Any]) -> None:
    core.announce(Instruction(operation, Pipe.V, core.place, (), (), arguments))


def either(takes_first: Array, first: Array, second: Any) -> Array:
    """Choose lanes by their bits. np.where branches on each lane, and takes three times as long."""
    bits = f"u{first.itemsize}"
    otherwise = np.asarray(second, first.dtype).view(bits)
    chosen: Array = (first.view(bits) ^ otherwise) * takes_first ^ otherwise
    return chosen.view(first.dtype)


def compute(
    core: RunningCore,
    operation: Operation,
    lanes: Lanes,
    destination: Access,
    sources: Sequence[Access],
    function: Callable[..., Any],
) -> None:
    """Announce and run an instruction whose operands have their lanes. `function` gets their values."""
    if not lanes.count:
        announce_nothing(core, operation, lanes.arguments)
        return
    core.announce(Instruction(operation, Pipe.V, core.place, sources, (destination,), lanes.arguments))
    if operation.is_approximated:
        core.run.approximated.add(operation.name)
    if not lanes.repeats_read_each_other(destination, sources):
        destination.put(function(*[source.values() for source in sources]))
        return
    assert isinstance(lanes, RepeatedLanes)
    for repeat in range(lanes.repeats):
        values = [lanes.one_repeat(source, repeat).values() for source in sources]
        lanes.one_repeat(destination, repeat).put(function(*values))


@form("SetMaskCount ::set_mask_count")
def set_mask_count(core: RunningCore) -> None:
    core.is_counting = True


@form("SetMaskNorm ::set_mask_norm")
def set_mask_normal(core: RunningCore) -> None:
    core.is_counting = False


@form("ResetMask")
def reset_mask(core: RunningCore) -> None:
    core.mask = FULL_MASK


@form("::set_vector_mask", "uint64_t high, uint64_t low")
@form("SetVectorMask", "uint64_t high, uint64_t low", "typename T, MaskMode mode = MaskMode::NORMAL")
def set_mask_bits(core: RunningCore, high: int, low: int) -> None:
    core.mask = (high << 64 | low % (1 << 64)) & FULL_MASK


@form(
    "SetVectorMask", "uint32_t length, MaskMode given := mode", "typename T, MaskMode mode = MaskMode::NORMAL"
)
def set_mask_length(core: RunningCore, length: int, mode: str) -> None:
    core.mask = length if mode == "COUNTER" or core.is_counting else (1 << min(length, 128)) - 1
