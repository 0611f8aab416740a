"""Outputs that stay unwritten because DataCopy rounds its length down to a whole block."""

from typing import NamedTuple

import numpy as np

from opsim.native.kernel.checks.reporting import Check, Reporter, Rule
from opsim.native.kernel.checks.spans import Spans, contains
from opsim.native.kernel.events import Access, Core, Instruction, Launch, Memory, Pipe

_MOST_TAILS = 256  # that are kept of one line


class _Tail(NamedTuple):
    memory: Memory
    start: int
    content: bytes  # as the copy left it
    wanted: int
    skipped: int


class DroppedTails(Check):
    """A tail is dropped only if nothing else writes it, before or after, so the verdict waits for the end."""

    def __init__(self, reporter: Reporter) -> None:
        super().__init__(reporter)
        self._written: dict[Memory, Spans] = {}
        self._tails: dict[str, list[_Tail]] = {}

    def launch_started(self, launch: Launch) -> None:
        outputs = [memory for memory in launch.memories if memory.kind in ("output", "in-place")]
        self._written = {memory: Spans() for memory in outputs}

    def instruction(self, core: Core, instruction: Instruction) -> None:
        if instruction.pipe is not Pipe.MTE3:
            return
        for access in instruction.writes:
            if access.memory in self._written:
                self._written[access.memory].add(access)
        left_out = instruction.left_out
        if left_out is not None and left_out.memory in self._written and left_out.start >= 0:
            memory, tails = left_out.memory, self._tails.setdefault(instruction.place, [])
            content = memory.bytes[left_out.start : min(left_out.end, memory.size)].tobytes()
            if content and len(tails) < _MOST_TAILS:
                count = instruction.arguments["count"]
                tails.append(_Tail(memory, left_out.start, content, count, instruction.skipped))

    def scalar_accesses(self, core: Core, place: str, access: Access, is_write: bool) -> None:
        if is_write and access.memory in self._written:
            self._written[access.memory].add(access)

    def launch_ended(self, launch: Launch, was_stopped: bool) -> None:
        if was_stopped or not self._tails:
            return
        written = {memory: spans.merged() for memory, spans in self._written.items()}
        for place, tails in self._tails.items():
            for tail in tails:
                positions = np.arange(tail.start, tail.start + len(tail.content))
                # A write through a raw pointer shows only as a change.
                is_unchanged = tail.memory.bytes[positions].tobytes() == tail.content
                if not contains(written[tail.memory], positions).all() and is_unchanged:
                    self._report(place, tail)
                    break

    def _report(self, place: str, tail: _Tail) -> None:
        self.reporter.finding(
            Rule.DROPPED_TAIL,
            place,
            f"DataCopy rounds its length down to 32 bytes, so it copies {tail.wanted - tail.skipped:,} of "
            f"{tail.wanted:,} elements, and nothing else writes the rest of them to {tail.memory.name}.",
            "Copy with DataCopyPad, which takes any length.",
        )
