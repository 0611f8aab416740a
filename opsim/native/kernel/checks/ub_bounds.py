"""The capacity of UB, and the bounds of each buffer in it."""

from collections.abc import Sequence

from opsim.native.kernel.checks.reporting import (
    Check,
    Reporter,
    Rule,
    buffer_name,
    bytes_text,
    queue_name,
    scalar_call,
    short,
    verb,
)
from opsim.native.kernel.events import NO_BUFFER, Access, Core, Instruction, Queue

_MOST_BUFFERS = 64
_SELECT_SCRATCH_START = 184 * 1024
_SELECT_WITHOUT_SCRATCH = "VSEL_CMPMASK_SPR"


class UbBounds(Check):
    def __init__(self, reporter: Reporter) -> None:
        super().__init__(reporter)
        self._buffer_counts: dict[Core, int] = {}
        self._select_place = ""  # of a Select that needs the top of UB
        self._top_user: Access | None = None  # an operand that lies there

    def buffers_initialized(self, core: Core, queue: Queue) -> None:
        count = self._buffer_counts[core] = self._buffer_counts.get(core, 0) + len(queue.buffers)
        if count > _MOST_BUFFERS >= count - len(queue.buffers):
            self.reporter.finding(
                Rule.BUFFER_COUNT,
                queue.place,
                f"InitBuffer brings the number of buffers to {count}, but a TPipe holds {_MOST_BUFFERS}.",
                "Take several tensors from one larger TBuf.",
            )
        if queue.buffers and queue.buffers[0].start <= core.ub.size < queue.buffers[-1].end:
            self.reporter.finding(
                Rule.UB_CAPACITY,
                queue.place,
                f"InitBuffer of {queue_name(queue)} brings the buffers to {queue.buffers[-1].end:,} bytes, "
                f"but UB has {core.ub.size:,}.",
                "Make the tiles smaller: the tiling must count every buffer, at its widest dtype.",
            )

    def buffers_released(self, core: Core, place: str, queues: Sequence[Queue]) -> None:
        released = sum(len(queue.buffers) for queue in queues)
        self._buffer_counts[core] = self._buffer_counts.get(core, 0) - released

    def instruction(self, core: Core, instruction: Instruction) -> None:
        name, place = instruction.operation.name, instruction.place
        for is_write, accesses in ((True, instruction.writes), (False, instruction.reads)):
            for access in accesses:
                buffer = access.buffer
                if buffer is None:
                    if access.memory is core.ub:
                        self._check(name, place, access, is_write)
                elif not buffer.start <= access.start < access.end <= buffer.end <= _SELECT_SCRATCH_START:
                    self._check(name, place, access, is_write)
        if name == "Select" and instruction.arguments["selMode"] != _SELECT_WITHOUT_SCRATCH:
            self._select_place = self._select_place or place
            self._check_select_scratch()

    def scalar_accesses(self, core: Core, place: str, access: Access, is_write: bool) -> None:
        if access.memory is core.ub:
            self._check(scalar_call(is_write), place, access, is_write)

    def impossible_access(self, core: Core, name: str, place: str, access: Access, is_write: bool) -> None:
        if access.buffer is NO_BUFFER:
            self.reporter.finding(
                Rule.NO_BUFFER,
                place,
                f"{name} {verb(is_write)} a LocalTensor that has no memory: "
                "its TBuf has had no InitBuffer, or it was never assigned.",
                "Call InitBuffer for the TBuf on every path and for every dtype that uses it.",
            )
        elif access.memory is core.ub:
            self._check(name, place, access, is_write)

    def _check(self, name: str, place: str, access: Access, is_write: bool) -> None:
        buffer = access.buffer
        start, end = (0, access.memory.size) if buffer is None else (buffer.start, buffer.end)
        if access.start < start or access.end > end:
            self._report_bounds(name, place, access, is_write)
        elif access.end > _SELECT_SCRATCH_START and self._top_user is None:
            self._top_user = access
            self._check_select_scratch()

    def _report_bounds(self, name: str, place: str, access: Access, is_write: bool) -> None:
        if self.reporter.has_given(Rule.UB_BOUNDS, place):
            return
        buffer = access.buffer
        if buffer is None:
            start, end, owner = 0, access.memory.size, "UB"
        else:
            start, end = buffer.start, buffer.end
            owner = (
                f"{buffer_name(buffer)}, to which {short(buffer.queue.place)} gives {bytes_text(end - start)}"
            )
        if access.start < start:
            where = f"{bytes_text(start - access.start)} before the start"
        else:
            where = f"up to {bytes_text(access.end - end)} past the end"
        self.reporter.finding(
            Rule.UB_BOUNDS,
            place,
            f"{name} {verb(is_write)} {where} of {owner}.",
            f"Check the count and the offset, or size the buffer for that many {access.dtype} elements.",
            buffer.queue.place if buffer else "",
        )

    def _check_select_scratch(self) -> None:
        """Report only once data lies at the top, since many tilings hand out room that is never used."""
        if self._select_place and self._top_user is not None:
            buffer = self._top_user.buffer
            self.reporter.finding(
                Rule.SELECT_SCRATCH,
                self._select_place,
                "Select needs the top 8 KiB of UB as scratch in this mode, "
                f"but {buffer_name(buffer) if buffer else 'a tensor'} holds data there.",
                "Take 8,192 bytes off the size of UB in the tiling.",
                buffer.queue.place if buffer else "",
            )
