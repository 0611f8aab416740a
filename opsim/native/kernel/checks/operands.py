"""What an instruction's encoding asks of its arguments: alignment, the range of each field, and overlap."""

import functools
from collections.abc import Mapping
from typing import Any

from opsim.native.kernel.checks.reporting import Check, Rule, bytes_text, owner_name
from opsim.native.kernel.events import (
    BLOCK_BYTES,
    REPEAT_BYTES,
    Access,
    Core,
    Flow,
    Instruction,
    Pipe,
    Truncation,
)

_MOST_ROWS = 4095
_LONGEST_PADDED_ROW = 2_097_151
_IN_STEP = (Flow.LANEWISE, Flow.BITWISE, Flow.SELECT)


class Operands(Check):
    def instruction(self, core: Core, instruction: Instruction) -> None:
        for field in instruction.truncations:
            if _is_used(field.name, instruction.arguments):
                self._report_truncation(instruction, field)
        if "blockLen" in instruction.arguments:
            self._check_rows(instruction)
        elif "mask" in instruction.arguments:
            self._check_mask(instruction)
        if not instruction.writes:
            return
        destination, ub = instruction.writes[0], core.ub
        if destination.origin % BLOCK_BYTES and destination.memory is ub:
            self._check_unaligned_destination(instruction, destination)
        for source in instruction.reads:
            if source.memory is not ub:
                continue
            if source.origin % BLOCK_BYTES:
                self._report_alignment(instruction, source, "A source")
            elif source.start < destination.end and destination.start < source.end:
                self._check_overlap(instruction, source, destination)

    def _report_truncation(self, instruction: Instruction, field: Truncation) -> None:
        self.reporter.finding(
            Rule.FIELD_RANGE,
            instruction.place,
            f"{instruction.operation.name} is given a {field.name} of {field.given:,}, "
            f"which does not fit its field and becomes {field.kept:,}.",
            "Split the work into several calls."
            if field.name in ("repeatTime", "count")
            else "Split the work into several calls, or use DataCopyPad with DataCopyExtParams.",
        )

    def _check_rows(self, instruction: Instruction) -> None:
        arguments = instruction.arguments
        if arguments["blockCount"] > _MOST_ROWS:
            self._report_range(instruction, "blockCount", _MOST_ROWS, "Split the copy into several.")
        if instruction.operation.name != "DataCopyPad":
            return
        length, element = arguments["blockLen"], arguments["dtype"].size
        if length > _LONGEST_PADDED_ROW:
            self._report_range(instruction, "blockLen", _LONGEST_PADDED_ROW, "Split the copy into several.")
        elif length % element:
            self.reporter.finding(
                Rule.FIELD_RANGE,
                instruction.place,
                f"DataCopyPad is given a blockLen of {length:,}, "
                f"which is no whole number of {element}-byte elements.",
                "Give blockLen in bytes: multiply the number of elements by their size.",
            )
        for side in ("leftPadding", "rightPadding"):
            if arguments.get(side, 0) * element > BLOCK_BYTES:
                remedy = "Padding counts elements, and may fill 32 bytes. Write any more with Duplicate."
                self._report_range(instruction, side, BLOCK_BYTES // element, remedy)

    def _check_mask(self, instruction: Instruction) -> None:
        mask, accesses = instruction.arguments["mask"], (*instruction.reads, *instruction.writes)
        if isinstance(mask, int) and accesses and instruction.pipe is Pipe.V:
            lanes = REPEAT_BYTES // max(access.dtype.size for access in accesses if access.role == "data")
            if mask > lanes:
                remedy = (
                    "A mask counts the elements of one repeat. Use more repeats, or the form with a count."
                )
                self._report_range(instruction, "mask", lanes, remedy)

    def _report_range(self, instruction: Instruction, name: str, most: int, remedy: str) -> None:
        self.reporter.finding(
            Rule.FIELD_RANGE,
            instruction.place,
            f"{instruction.operation.name} is given a {name} of {instruction.arguments[name]:,}, "
            f"but takes at most {most:,}.",
            remedy,
        )

    def _check_unaligned_destination(self, instruction: Instruction, destination: Access) -> None:
        is_a_reduction = instruction.operation.flow is Flow.REDUCE
        if not is_a_reduction or destination.origin % destination.dtype.size:
            self._report_alignment(instruction, destination, "The destination")

    def _report_alignment(self, instruction: Instruction, access: Access, operand: str) -> None:
        offset = access.origin - (access.buffer.start if access.buffer else 0)
        self.reporter.finding(
            Rule.ALIGNMENT,
            instruction.place,
            f"{operand} of {instruction.operation.name} starts {bytes_text(offset)} into "
            f"{owner_name(access)}, but an operand in UB must start on a multiple of 32 bytes.",
            f"Round the tensor's offset to a multiple of {BLOCK_BYTES // access.dtype.size} elements.",
        )

    def _check_overlap(self, instruction: Instruction, source: Access, destination: Access) -> None:
        if instruction.operation.flow not in _IN_STEP or source.role != "data":
            return
        if source.buffer is not destination.buffer:
            return  # One of them has left its buffer, which is a finding of its own.
        if source.offsets is not None or destination.offsets is not None:
            return  # The documents allow several patterns of strides that feed one repeat into the next.
        shift, lanes = destination.start - source.start, (source.end - source.start) // source.dtype.size
        written_lanes = (destination.end - destination.start) // destination.dtype.size
        if lanes == written_lanes and _is_spoilt(shift, source.dtype.size, destination.dtype.size, lanes):
            self.reporter.finding(
                Rule.OVERLAP,
                instruction.place,
                f"{instruction.operation.name} writes over a part of its own source in {owner_name(source)}.",
                "Give the destination a buffer of its own, or make it cover exactly the same bytes.",
            )


def _is_used(field: str, arguments: Mapping[str, Any]) -> bool:
    """A stride between rows or repeats may hold anything if there is only one of them."""
    if field in ("srcStride", "dstStride"):
        return bool(arguments.get("blockCount", 2) > 1)
    if "Rep" in field and field.endswith("Stride"):
        return bool(arguments.get("repeatTime", 2) > 1)
    return field not in ("paddingValue", "rsv")


@functools.lru_cache(maxsize=256)
def _is_spoilt(shift: int, source_size: int, destination_size: int, lanes: int) -> bool:
    """Tell whether a repeat overlaps its source in part, or reads what an earlier repeat has written.

    The source starts at byte 0, and the destination at `shift`.
    """
    if source_size == destination_size and 0 < abs(shift) < min(REPEAT_BYTES, lanes * source_size):
        return True
    per_repeat = REPEAT_BYTES // max(source_size, destination_size)
    for done in range(per_repeat, lanes, per_repeat):
        read_start, read_end = done * source_size, min(done + per_repeat, lanes) * source_size
        if read_start < shift + done * destination_size and shift < read_end:
            return True
    return False
