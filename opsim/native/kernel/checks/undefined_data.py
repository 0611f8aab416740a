"""Undefined data that reaches an output or a scalar.

Most kernels compute on undefined lanes, such as the padding of a last tile, and never use the results. So a
mark follows each undefined bit, and only its arrival is reported.
"""

from typing import NamedTuple

import numpy as np

from opsim.dtypes import Array
from opsim.native.kernel.checks.reporting import Check, Reporter, Rule, owner_name, short
from opsim.native.kernel.checks.shadows import Shadow, all_bits, passed_on
from opsim.native.kernel.events import POISON, Access, Buffer, Core, Instruction, Launch, Memory

_UNDEFINED = 0xFF


class _Cause(NamedTuple):
    place: str
    text: str  # It follows "It comes from".
    remedy: str


class _Stain(NamedTuple):
    """A stretch of a buffer or a tensor into which undefined data went."""

    start: int
    end: int
    cause: _Cause
    name: str  # of the instruction that put it there
    place: str


# The shadow of a UB is too large to allocate for each core.
_spare_shadows: list[Shadow] = []


class UndefinedData(Check):
    def __init__(self, reporter: Reporter) -> None:
        super().__init__(reporter)
        self._shadows: dict[Memory, Shadow] = {}  # A tensor in GM gets one when it first needs it.
        self._stains: dict[Buffer | Memory, dict[str, _Stain]] = {}  # by place, with the latest last
        self._behind_raw_pointers: set[Buffer | Memory] = set()

    def core_started(self, core: Core) -> None:
        shadow = _spare_shadows.pop() if _spare_shadows else Shadow(len(core.ub.bytes))
        shadow.bits.fill(_UNDEFINED)
        self._shadows[core.ub] = shadow

    def core_ended(self, core: Core) -> None:
        _spare_shadows.append(self._shadows.pop(core.ub))

    def raw_pointer_taken(self, core: Core, place: str, buffer: Buffer | None) -> None:
        self._behind_raw_pointers.add(buffer or core.ub)

    def instruction(self, core: Core, instruction: Instruction) -> None:
        if instruction.left_out is not None:
            self._stain(instruction.left_out, _left_out_by(instruction), instruction)
        for access in instruction.reads:
            if not self._is_defined(access):
                self._pass_on(instruction)
                return
        for access in instruction.writes:
            self._overwrite(instruction, access)

    def scalar_accesses(self, core: Core, place: str, access: Access, is_write: bool) -> None:
        if is_write:
            self._define(access)
        elif not self._is_defined(access) and not self.reporter.has_given(Rule.UNDEFINED_SCALAR, place):
            # A word of comparison results may hold a few undefined bits that the kernel never tests.
            is_undefined = self._undefined_bits(access) == all_bits(access)
            if is_undefined.any():
                cause = self._cause(access, int(is_undefined.argmax()), "GetValue", place)
                self.reporter.finding(
                    Rule.UNDEFINED_SCALAR,
                    place,
                    f"GetValue reads undefined data from {owner_name(access)}. It comes from {cause.text}.",
                    cause.remedy,
                    cause.place,
                )

    def launch_ended(self, launch: Launch, was_stopped: bool) -> None:
        """Judge the outputs only now, since a later copy may have covered an earlier one's padding."""
        for memory in () if was_stopped else launch.memories:
            shadow = self._shadows.get(memory)
            if memory.kind in ("output", "in-place") and shadow and not shadow.is_defined(0, memory.size):
                self._report_output(memory, shadow.bits[: memory.size])

    def _report_output(self, memory: Memory, bits: Array) -> None:
        positions = np.flatnonzero(bits)
        first, count = int(positions[0]), len(np.unique(positions // memory.dtype.size))
        stain = self._stain_at(memory, first)
        assert stain is not None, "only a stain makes an output undefined"
        self.reporter.finding(
            Rule.UNDEFINED_OUTPUT,
            stain.place,
            f"{stain.name} leaves undefined data in {count:,} element(s) of {memory.name}, from element "
            f"{first // memory.dtype.size:,} on. It comes from {stain.cause.text}.",
            stain.cause.remedy,
            stain.cause.place,
        )

    def _is_defined(self, access: Access) -> bool:
        """Tell quickly that a read is wholly defined. For scattered lanes the answer may be too gloomy."""
        memory = access.memory
        if memory in self._shadows:
            return self._shadows[memory].is_defined(access.start, access.end)
        return access.end <= memory.size and memory.kind != "workspace"

    def _shadow(self, memory: Memory) -> Shadow:
        if memory not in self._shadows:
            shadow = self._shadows[memory] = Shadow(len(memory.bytes))
            # An output counts as defined, since an earlier launch may have filled it.
            shadow.bits[0 if memory.kind == "workspace" else memory.size :] = _UNDEFINED
        return self._shadows[memory]

    def _undefined_bits(self, access: Access) -> Array:
        memory, shadow = access.memory, self._shadow(access.memory)
        bits = access.load(shadow.bits)
        if (access.buffer or memory) in self._behind_raw_pointers:
            return np.zeros_like(bits)
        if memory.kind == "workspace" and memory not in self._stains:
            # No instruction has put undefined data here, so any change came through a raw pointer.
            poison = int.from_bytes(bytes([POISON]) * access.dtype.size)
            return bits * (access.load(memory.bytes) == poison)  # type: ignore[no-any-return]
        return bits

    def _define(self, access: Access) -> None:
        if access.memory in self._shadows or access.memory.kind == "workspace":
            self._shadow(access.memory).define(access)

    def _overwrite(self, instruction: Instruction, access: Access) -> None:
        """Record a write that takes nothing undefined from the instruction's reads."""
        if access.role in ("filler", "scratch"):
            access.store(self._shadow(access.memory).bits, all_bits(access))
            self._stain(access, _put_there_by(instruction, access), instruction)
        elif not instruction.atomic:
            self._define(access)
        elif access.memory.kind == "workspace" and not self._is_defined(access):
            cause = self._cause(access, 0, instruction.operation.name, instruction.place)
            access.store(self._shadow(access.memory).bits, self._undefined_bits(access))
            self._stain(access, cause, instruction)

    def _pass_on(self, instruction: Instruction) -> None:
        undefined = [self._undefined_bits(access) for access in instruction.reads]
        cause = self._first_cause(instruction, undefined)
        # All results are found before any is stored, since a destination may be a source too.
        results = []
        for access in instruction.writes:
            if cause is not None and access.role == "data":
                before = access.load(self._shadow(access.memory).bits)
                bits = passed_on(instruction, undefined, access, before).reshape(before.shape)
                results.append((access, bits | before if instruction.atomic else bits.copy()))
        for access in instruction.writes:
            if cause is None or access.role != "data":
                self._overwrite(instruction, access)
        for access, bits in results:
            access.store(self._shadow(access.memory).bits, bits)
            if cause is not None and bits.any():
                self._stain(access, cause, instruction)

    def _first_cause(self, instruction: Instruction, undefined: list[Array]) -> _Cause | None:
        """Blame the read that is undefined earliest, since padding at the end is seldom what matters."""
        earliest: tuple[float, int, Access] | None = None
        for access, bits in zip(instruction.reads, undefined):
            lane = int(bits.astype(bool).argmax())
            if bits.flat[lane] and (earliest is None or lane / bits.size < earliest[0]):
                earliest = lane / bits.size, lane, access
        if earliest is None:
            return None
        return self._cause(earliest[2], earliest[1], instruction.operation.name, instruction.place)

    def _cause(self, access: Access, lane: int, name: str, place: str) -> _Cause:
        position = access.start + lane * access.dtype.size
        if access.offsets is not None:
            position = int(access.offsets.flat[lane])
        if stain := self._stain_at(access.buffer or access.memory, position):
            return stain.cause
        reader = f"the {name} at {short(place)}"
        if access.memory.kind != "ub" and position >= access.memory.size:
            text = f"past the end of {owner_name(access)}, where {reader} reads"
            return _Cause(place, text, "Leave the elements past the end out of the computation.")
        text = f"a part of {owner_name(access)} that nothing has written when {reader} reads it"
        return _Cause(place, text, "Write that part first, or check the counts and the offsets.")

    def _stain(self, access: Access, cause: _Cause, instruction: Instruction) -> None:
        stains, place = self._stains.setdefault(access.buffer or access.memory, {}), instruction.place
        start, end = access.start, access.end
        if earlier := stains.pop(place, None):
            start, end = min(start, earlier.start), max(end, earlier.end)
            if earlier.start < access.start:
                cause = earlier.cause
        stains[place] = _Stain(start, end, cause, instruction.operation.name, place)

    def _stain_at(self, owner: Buffer | Memory, position: int) -> _Stain | None:
        stains = reversed(self._stains.get(owner, {}).values())
        return next((stain for stain in stains if stain.start <= position < stain.end), None)


def _left_out_by(instruction: Instruction) -> _Cause:
    name, count = instruction.operation.name, instruction.arguments["count"]
    text = (
        f"the {name} at {short(instruction.place)}, which rounds its count down "
        f"and so leaves out {instruction.skipped:,} of {count:,} elements"
    )
    if name == "DataCopy":
        return _Cause(instruction.place, text, "Copy with DataCopyPad, which takes any length.")
    return _Cause(instruction.place, text, "Round the count up to a multiple of 256 bytes.")


def _put_there_by(instruction: Instruction, access: Access) -> _Cause:
    call = f"the {instruction.operation.name} at {short(instruction.place)}"
    if access.role == "filler":
        remedy = "Leave those lanes out, or give them a value with isPad, rightPadding and paddingValue."
        return _Cause(instruction.place, f"the lanes with which {call} fills its last block", remedy)
    remedy = "Keep no data in a tensor that is passed as scratch."
    return _Cause(instruction.place, f"{owner_name(access)}, which {call} has used as scratch", remedy)
