"""Hazards between the pipes of one core, which run at the same time unless something orders them.

Instructions are numbered in program order. Each pipe has a vector clock: for every pipe, the number up to
which that pipe's instructions have surely finished before this one starts its next.
"""

from collections import deque
from collections.abc import Sequence

import numpy as np

from opsim.native.kernel.checks.reporting import (
    Check,
    Reporter,
    Rule,
    bytes_text,
    owner_name,
    scalar_call,
    short,
    verb,
)
from opsim.native.kernel.checks.spans import shared_bytes
from opsim.native.kernel.events import Access, Buffer, Core, Flow, Instruction, Memory, Pipe, Queue

S, V, MTE2, MTE3 = Pipe.S, Pipe.V, Pipe.MTE2, Pipe.MTE3
_PIPES = (S, V, MTE2, MTE3)
_MOST_REMEMBERED = 64  # accesses of one pipe to one buffer

Clock = list[int]


class _Trail:
    """The last reads, or the last writes, of one pipe to one buffer or tensor."""

    __slots__ = ("accesses", "is_write", "last", "pipe")

    def __init__(self, pipe: Pipe, is_write: bool) -> None:
        self.pipe, self.is_write, self.last = pipe, is_write, 0
        # Each has its instruction's number, name and place, and whether it accumulates.
        self.accesses: deque[tuple[int, Access, str, str, bool]] = deque(maxlen=_MOST_REMEMBERED)


class _Pipes:
    """The state of one core."""

    def __init__(self) -> None:
        self.now = 0
        self.clocks: list[Clock] = [[0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]]
        # By where a buffer starts, or else by the memory; then by the pipe and whether it writes.
        self.trails: dict[int | Memory, dict[tuple[Pipe, bool], _Trail]] = {}
        # What has been set and not yet awaited: by a flag, or by the buffer of an EnQue or a FreeTensor.
        self.signals: dict[object, tuple[Pipe, Clock]] = {}

    def signal(self, key: object, source: Pipe, destination: Pipe) -> None:
        clock = self.clocks[source].copy()
        clock[source] = self.now
        self.signals[key] = destination, clock

    def wait(self, key: object) -> None:
        if key in self.signals:
            destination, clock = self.signals.pop(key)
            # The scalar unit issues every instruction, so when it waits, all later ones do.
            for pipe in _PIPES if destination is S else (destination,):
                self.clocks[pipe] = list(map(max, self.clocks[pipe], clock))

    def order(self, source: Pipe, destination: Pipe) -> None:
        self.signal(None, source, destination)
        self.wait(None)

    def drain(self) -> None:
        self.clocks = [[self.now] * len(_PIPES) for _ in _PIPES]
        self.trails.clear()


class PipeHazards(Check):
    """With `auto_sync`, the compiler orders the vector unit with itself, and the scalar unit with all."""

    def __init__(self, reporter: Reporter, auto_sync: bool) -> None:
        super().__init__(reporter)
        self._auto_sync = auto_sync
        self._cores: dict[Core, _Pipes] = {}

    def core_started(self, core: Core) -> None:
        self._cores[core] = _Pipes()

    def core_ended(self, core: Core) -> None:
        del self._cores[core]

    def tensor_enqueued(
        self, core: Core, place: str, queue: Queue, buffer: Buffer | None, serial: int
    ) -> None:
        producer, consumer = _ends_of(queue)
        self._cores[core].signal(buffer, producer, consumer)

    def tensor_dequeued(self, core: Core, place: str, queue: Queue, buffer: Buffer | None) -> None:
        self._cores[core].wait(buffer)

    def tensor_freed(self, core: Core, place: str, queue: Queue, buffer: Buffer | None, serial: int) -> None:
        producer, consumer = _ends_of(queue)
        self._cores[core].signal(buffer, consumer, producer)

    def tensor_allocated(self, core: Core, place: str, queue: Queue, buffer: Buffer | None) -> None:
        self._cores[core].wait(buffer)

    def flag_set(self, core: Core, place: str, source: Pipe, destination: Pipe, event_id: int) -> None:
        if source in _PIPES and destination in _PIPES:
            self._cores[core].signal((source, destination, event_id), source, destination)

    def flag_awaited(self, core: Core, place: str, source: Pipe, destination: Pipe, event_id: int) -> None:
        self._cores[core].wait((source, destination, event_id))

    def pipes_ordered(self, core: Core, place: str, source: Pipe, destination: Pipe) -> None:
        self._cores[core].order(source, destination)

    def barrier(self, core: Core, place: str, pipe: Pipe) -> None:
        pipes = self._cores[core]
        if pipe is Pipe.ALL:
            pipes.drain()
        elif pipe in _PIPES:
            pipes.clocks[pipe][pipe] = pipes.now

    def buffers_released(self, core: Core, place: str, queues: Sequence[Queue]) -> None:
        self._cores[core].drain()

    def instruction(self, core: Core, instruction: Instruction) -> None:
        pipes, pipe, operation = self._cores[core], instruction.pipe, instruction.operation
        if pipe is V and (self._auto_sync or _starts_with_a_barrier(instruction)):
            pipes.clocks[V][V] = pipes.now
        pipes.now += 1
        for access in instruction.reads:
            if access.memory.kind != "input":
                self._touch(pipes, pipe, access, False, operation.name, instruction.place, instruction)
        for access in instruction.writes:
            self._touch(pipes, pipe, access, True, operation.name, instruction.place, instruction)
        if operation.is_library:
            pipes.clocks[pipe][pipe] = pipes.now  # It has barriers between its own steps.

    def scalar_accesses(self, core: Core, place: str, access: Access, is_write: bool) -> None:
        if is_write or access.memory.kind != "input":
            pipes = self._cores[core]
            pipes.clocks[S][S] = pipes.now
            pipes.now += 1
            self._touch(pipes, S, access, is_write, scalar_call(is_write), place, None)

    def _touch(
        self,
        pipes: _Pipes,
        pipe: Pipe,
        access: Access,
        is_write: bool,
        name: str,
        place: str,
        instruction: Instruction | None,
    ) -> None:
        key = access.memory if access.buffer is None else access.buffer.start
        trails = pipes.trails.get(key)
        if trails is None:
            trails = pipes.trails[key] = {}
        clock = pipes.clocks[pipe]
        for trail in trails.values():
            if trail.last > clock[trail.pipe] and trail.pipe is not pipe and (is_write or trail.is_write):
                self._compare(pipes, pipe, access, is_write, name, place, instruction, trail)
        # Its own pipe comes last, since a flag that is missing between two pipes leaves this unordered too.
        # Only writes count here: a pipe takes its operands in order, so a write cannot overtake a read.
        own = trails.get((pipe, True))
        if own is not None and own.last > clock[pipe]:
            self._compare(pipes, pipe, access, is_write, name, place, instruction, own)
        if pipe is S and not is_write:
            return  # A scalar read has its value before the next instruction is issued.
        if not is_write:
            own = trails.get((pipe, False))
        if own is None:
            own = trails[pipe, is_write] = _Trail(pipe, is_write)
        own.last = pipes.now
        own.accesses.append((pipes.now, access, name, place, bool(instruction and instruction.atomic)))

    def _compare(
        self,
        pipes: _Pipes,
        pipe: Pipe,
        access: Access,
        is_write: bool,
        name: str,
        place: str,
        instruction: Instruction | None,
        trail: _Trail,
    ) -> None:
        """Look for an unfinished access in the trail that touches the same bytes."""
        finished = pipes.clocks[pipe][trail.pipe]
        for number, earlier, earlier_name, earlier_place, was_atomic in reversed(trail.accesses):
            if number <= finished:
                return
            if earlier.end <= access.start or access.end <= earlier.start or number == pipes.now:
                continue
            if self._auto_sync and S in (pipe, trail.pipe):
                pipes.order(trail.pipe, pipe)
                return
            if self.reporter.has_given(Rule.PIPE_HAZARD, place):
                return
            is_same_pipe = instruction is not None and pipe is trail.pipe is not V
            if instruction and is_same_pipe and _order_is_immaterial(instruction, earlier, was_atomic):
                continue
            if shared := shared_bytes(access, earlier):
                done = "read" if not trail.is_write else "written" if is_write else "filled"
                self.reporter.finding(
                    Rule.PIPE_HAZARD,
                    place,
                    f"{name} {verb(is_write)} {bytes_text(shared)} of {owner_name(access)} before the "
                    f"{earlier_name} at {short(earlier_place)} has {done} them.",
                    _remedy(trail.pipe, pipe, access),
                    earlier_place,
                )
                return


def _ends_of(queue: Queue) -> tuple[Pipe, Pipe]:
    """Return the pipe that a queue takes to fill its tensors, and the one that it takes to use them."""
    if queue.source == "GM":
        return MTE2, V
    if queue.destination == "GM":
        return V, MTE3
    return MTE2, MTE3


def _starts_with_a_barrier(instruction: Instruction) -> bool:
    """Select first stores its scalar or the address of its bits, and waits for that."""
    return (
        instruction.operation.flow is Flow.SELECT and instruction.arguments["selMode"] != "VSEL_CMPMASK_SPR"
    )


def _order_is_immaterial(copy: Instruction, earlier: Access, was_atomic: bool) -> bool:
    """Tell whether two copies accumulate, or write the same values, as a last tile that steps back does."""
    if copy.atomic or was_atomic:
        return bool(copy.atomic) and was_atomic
    source, destination = copy.reads[0] if copy.reads else None, copy.writes[0]
    if source is None or any(each.offsets is not None for each in (source, destination, earlier)):
        return False
    memory = destination.memory
    low, high = max(destination.start, earlier.start), min(destination.end, earlier.end, memory.size)
    shift = source.start - destination.start
    return low >= high or np.array_equal(
        memory.bytes[low:high], source.memory.bytes[low + shift : high + shift]
    )


def _remedy(earlier: Pipe, later: Pipe, access: Access) -> str:
    if earlier is later:
        return f"Put PipeBarrier<PIPE_{later.name}>() between them."
    flags = f"SetFlag and WaitFlag of HardEvent::{earlier.name}_{later.name}"
    queue = access.buffer.queue if access.buffer else None
    if queue is None or queue.kind == "TBuf" or S in (earlier, later):
        return f"Put {flags} between them."
    producer, consumer = _ends_of(queue)
    if (earlier, later) == (producer, consumer):
        return "Pass the tensor through EnQue and DeQue."
    if (later, earlier) == (producer, consumer):
        return f"Free the tensor and allocate it again, or put {flags} between them."
    return f"This queue orders only {producer.name} and {consumer.name}. Put {flags} between them."
