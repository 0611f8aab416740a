"""Which bits of a memory are undefined, and how an instruction passes that on."""

import numpy as np

from opsim.dtypes import Array
from opsim.native.kernel.events import Access, Flow, Instruction

_ZEROS = memoryview(bytes(1 << 18))


class Shadow:
    """A bit is set where the memory's bit is undefined."""

    def __init__(self, length: int) -> None:
        self._bytes = bytearray(length)
        self.bits = np.frombuffer(self._bytes, np.uint8)

    def is_defined(self, start: int, end: int) -> bool:
        # This is a memcmp, which takes a fraction of the time of any call to numpy.
        if end - start <= len(_ZEROS):
            return self._bytes.startswith(_ZEROS[: end - start], start)
        return not self.bits[start:end].any()

    def define(self, access: Access) -> None:
        if self.is_defined(access.start, access.end):
            return
        if access.offsets is None:
            self.bits[access.start : access.end] = 0
        else:
            access.store(self.bits, 0)


def all_bits(access: Access) -> int:
    return (1 << 8 * access.dtype.size) - 1


def lane_count(access: Access) -> int:
    return (access.end - access.start) // access.dtype.size if access.offsets is None else access.offsets.size


def passed_on(instruction: Instruction, undefined: list[Array], destination: Access, before: Array) -> Array:
    """Return the undefined bits of a destination's lanes, from those of each read and its own `before`."""
    flow = instruction.operation.flow
    data = [bits.ravel() for bits, access in zip(undefined, instruction.reads) if access.role == "data"]
    steering = [bits.ravel() for bits, access in zip(undefined, instruction.reads) if access.role != "data"]
    if _clears_itself(instruction):
        return np.zeros_like(before)
    if instruction.operation.name in ("ShiftLeft", "ShiftRight"):
        return _shifted(instruction, data[0])
    if flow is Flow.COMPARE:
        return _compared(instruction, data, before)
    if flow is Flow.SELECT:
        return _selected(instruction, data, steering[0], destination)
    if flow is Flow.REDUCE:
        assert instruction.group_starts is not None
        is_undefined = np.logical_or.reduceat(data[0] != 0, instruction.group_starts)
        return _whole_lanes(is_undefined, destination)
    if flow is Flow.BITWISE:
        return _combined(instruction, data)
    if flow is Flow.COPY and data[0].dtype.itemsize == destination.dtype.size:
        bits = _fitted(data[0], lane_count(destination))
        if steering and len(steering[0]) == len(bits):
            return bits | _whole_lanes(steering[0] != 0, destination)
        return bits
    return _whole_lanes(_any_undefined(data, lane_count(destination)), destination)


def _clears_itself(instruction: Instruction) -> bool:
    """Kernels get integer zeros by taking a tensor from itself, or by multiplying it by 0."""
    name, first = instruction.operation.name, instruction.reads[0]
    if not first.dtype.is_integral:
        return False
    if name in ("Sub", "Xor"):
        second = instruction.reads[1]
        is_in_a_row = first.offsets is None and second.offsets is None
        return is_in_a_row and (first.start, first.end) == (second.start, second.end)
    return name == "Muls" and not instruction.arguments["scalar"]


def _shifted(instruction: Instruction, bits: Array) -> Array:
    """The marks move with their bits, as where a kernel shifts the results of a comparison."""
    places = min(int(instruction.arguments["scalar"]) & 0xFF, 32)
    wide = bits.view(instruction.writes[0].dtype.numpy).astype(np.int64)
    return (wide << places if instruction.operation.name == "ShiftLeft" else wide >> places).astype(
        bits.dtype
    )


def _any_undefined(operands: list[Array], count: int) -> Array:
    is_undefined = np.zeros(count, bool)
    for bits in operands:
        is_undefined |= _fitted(bits != 0, count)
    return is_undefined


def _fitted(lanes: Array, count: int) -> Array:
    """Stretch or fold lanes to another number of them, as between 4-bit values and whole ones."""
    if len(lanes) == count:
        return lanes
    if len(lanes) < count:
        return np.repeat(lanes, -(-count // len(lanes)))[:count]
    return np.maximum.reduceat(lanes, np.arange(count) * len(lanes) // count)


def _whole_lanes(is_undefined: Array, destination: Access) -> Array:
    unsigned = np.dtype(f"u{destination.dtype.size}").type
    bits: Array = _fitted(is_undefined, lane_count(destination)) * unsigned(all_bits(destination))
    return bits


def _compared(instruction: Instruction, data: list[Array], before: Array) -> Array:
    bits = np.unpackbits(np.ascontiguousarray(before).view(np.uint8), bitorder="little")
    bits[instruction.bit_numbers] = _any_undefined(data, len(data[0]))
    return np.packbits(bits, bitorder="little").view(before.dtype)


def _selected(
    instruction: Instruction, data: list[Array], selector_bits: Array, destination: Access
) -> Array:
    selector = next(access for access in instruction.reads if access.role == "selector")

    def bit_of_each_lane(lanes: Array) -> Array:
        bits = np.unpackbits(np.ascontiguousarray(lanes).view(np.uint8), bitorder="little")
        return bits[instruction.bit_numbers].astype(bool)

    takes_first = bit_of_each_lane(selector.load(selector.memory.bytes))
    chosen = np.where(takes_first, data[0], data[1] if len(data) > 1 else data[0].dtype.type(0))
    return chosen | _whole_lanes(bit_of_each_lane(selector_bits), destination)


def _combined(instruction: Instruction, data: list[Array]) -> Array:
    """A defined 0 decides a bit of And, and a defined 1 a bit of Or, whatever the other operand holds."""
    undefined: Array = np.bitwise_or.reduce(data)
    name = instruction.operation.name
    if name in ("And", "Or"):
        for bits, access in zip(data, instruction.reads):
            values = access.load(access.memory.bytes).ravel()
            undefined &= bits | (values if name == "And" else ~values)
    return undefined
