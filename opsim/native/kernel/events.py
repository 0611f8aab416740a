"""What the core announces while it runs a kernel, and the listeners that hear it.

The core only executes. Each rule of the hardware is a listener. An event comes before its effect, so memory
and queues are still as the event found them. A listener ends the launch by raising `StopKernel`.

Cores run one at a time, each in program order, until it ends or waits for the others. A place is the user's
file and line, as in `/path/add.h:88`.
"""

import enum
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np

from opsim.dtypes import Array, DType
from opsim.socs import Soc

BLOCK_BYTES = 32
REPEAT_BYTES = 256
POISON = 0xCD  # what UB, the workspace and the bytes past a tensor hold until they are written

_UNSIGNED = {size: np.dtype(f"u{size}") for size in (1, 2, 4, 8)}


class StopKernel(Exception):
    """Ends the launch on every core. The message says why."""


class Pipe(enum.IntEnum):
    S = 0
    V = 1
    MTE2 = 2
    MTE3 = 3
    ALL = 4  # Only a barrier names this.
    OTHER = 5  # a pipe of the cube core


class Flow(enum.Enum):
    """How the lanes that an instruction writes as `data` depend on those that it reads as `data`."""

    FILL = enum.auto()  # They depend on none.
    COPY = enum.auto()  # Lane i is lane i of the one read, bit for bit. Gathers and broadcasts are copies.
    LANEWISE = enum.auto()  # Lane i depends on lane i of every read, whatever their widths.
    BITWISE = enum.auto()  # Each bit depends on the same bit of every read.
    COMPARE = enum.auto()  # Lane i of the reads decides bit `bit_numbers[i]` of the written bytes.
    # Lane i is that of the first read if bit `bit_numbers[i]` of the selector is set. Otherwise it is that of
    # the second read, or a scalar if there is no second.
    SELECT = enum.auto()
    REDUCE = enum.auto()  # Lane j of each write depends on the read lanes from `group_starts[j]` to the next.


@dataclass(slots=True, eq=False)
class Memory:
    """One core's UB, or one allocation in GM. Operands that share storage share a memory."""

    name: str  # `UB`, `workspace`, or the operand's name in the OpDef
    kind: Literal["ub", "input", "output", "in-place", "workspace"]
    size: int  # of UB, of the tensor, or of the user's part of the workspace
    # In GM this goes on past `size`, so that a kernel that overruns can still finish.
    bytes: Array
    address: int
    dtype: DType = DType.UINT8


@dataclass(slots=True, eq=False)
class Queue:
    """A TQue, a TQueBind or a TBuf. Positions are spelled as in TPosition."""

    kind: Literal["TQue", "TQueBind", "TBuf"]
    source: str  # `GM` for a TQue<VECIN>
    destination: str  # `GM` for a TQue<VECOUT>
    depth: int
    place: str  # of its InitBuffer; empty if it has had none
    buffers: list["Buffer"] = field(default_factory=list)
    enqueued: deque[Any] = field(default_factory=deque)  # one entry for each EnQue that awaits its DeQue


@dataclass(slots=True, eq=False)
class Buffer:
    """One of the pieces of UB that an InitBuffer gave out."""

    queue: Queue
    start: int
    end: int  # after rounding up to a block
    asked_bytes: int
    is_allocated: bool = False  # true from AllocTensor to FreeTensor
    serial: int = 0  # how many times AllocTensor has given it out


# A tensor has this if it was never assigned, or if it came from a TBuf that had no InitBuffer.
NO_BUFFER = Buffer(Queue("TBuf", "VECCALC", "VECCALC", 0, ""), 0, 0, 0)

# `selector` holds the bits of a Select or a GatherMask, and `index` the offsets of a Gather. `padding` gets
# a value that the kernel asked for. `filler` and `scratch` get values that no kernel may rely on.
Role = Literal["data", "selector", "index", "padding", "filler", "scratch"]


@dataclass(slots=True, eq=False)
class Access:
    """The lanes of one operand that an instruction touches. Positions count bytes from the memory's start."""

    memory: Memory
    dtype: DType  # of a lane; bits and 4-bit values are in lanes of uint8
    start: int
    end: int  # past the last byte touched; always more than `start`
    origin: int  # where the tensor that was passed begins
    buffer: Buffer | None = None  # where that tensor came from; None in GM, or if it was made from an address
    serial: int = 0  # the buffer's serial when AllocTensor gave out that tensor
    offsets: Array | None = None  # where each lane begins; None if the lanes run from `start` to `end`
    role: Role = "data"

    def take(self, count: int) -> "Access":
        """Make it so many lanes in a row."""
        self.end = self.start + count * self.dtype.size
        return self

    def part(self, start: int, end: int, offsets: Array | None = None, role: Role = "data") -> "Access":
        """Return other lanes of the same tensor."""
        return Access(
            self.memory, self.dtype, start, end, self.origin, self.buffer, self.serial, offsets, role
        )

    def values(self) -> Array:
        """Return what the lanes hold. If they are in a row, it is a view of the memory."""
        if self.offsets is None:
            return self.memory.bytes[self.start : self.end].view(self.dtype.numpy)
        return self.load(self.memory.bytes).view(self.dtype.numpy)

    def put(self, values: Any) -> None:
        """Write an array or a scalar of the lanes' dtype to the memory."""
        if self.offsets is None:
            self.memory.bytes[self.start : self.end].view(self.dtype.numpy)[:] = values
        else:
            lanes = np.asarray(values, self.dtype.numpy)
            self.store(self.memory.bytes, lanes.view(_UNSIGNED[self.dtype.size]))

    def load(self, image: Array) -> Array:
        """Return the lanes as unsigned integers, from any array of bytes that is laid out like the memory."""
        unsigned = _UNSIGNED[self.dtype.size]
        if self.offsets is None:
            return image[self.start : self.end].view(unsigned)
        return _at_every_byte(image, unsigned)[self.offsets]

    def store(self, image: Array, lanes: Array | int) -> None:
        """Put unsigned integers into the lanes of such an array."""
        unsigned = _UNSIGNED[self.dtype.size]
        if self.offsets is None:
            image[self.start : self.end].view(unsigned)[:] = lanes
        else:
            _at_every_byte(image, unsigned)[self.offsets] = lanes


def _at_every_byte(image: Array, unsigned: np.dtype[Any]) -> Array:
    """View the bytes as overlapping lanes, since a lane in GM need not be aligned."""
    return np.ndarray((len(image) - unsigned.itemsize + 1,), unsigned, image, strides=(1,))


@dataclass(frozen=True, slots=True, eq=False)
class Operation:
    """What the documents say of an instruction, whatever its arguments."""

    name: str
    flow: Flow
    dtypes: tuple[DType, ...] = ()  # those that the chip takes for its first `data` read, or else its write
    is_library: bool = False  # The device builds it from several instructions, and so needs scratch in UB.
    is_approximated: bool = False  # The device's values differ from numpy's by more than rounding.


@dataclass(frozen=True, slots=True)
class Truncation:
    """A value that did not fit its field."""

    name: str
    given: int
    kept: int


@dataclass(slots=True, eq=False)
class Instruction:
    """If a count, a mask or a repeat of zero leaves it nothing to do, it has no reads and no writes."""

    operation: Operation
    pipe: Pipe
    place: str
    reads: Sequence[Access]
    writes: Sequence[Access]  # The destination is first.
    # Under the documents' names, after truncation: count; mask, repeatTime; blockCount, blockLen, srcStride,
    # dstStride, leftPadding, rightPadding; roundMode, cmpMode and selMode, by name. A copy and a Cast also
    # have `dtype`, and a Cast `dstDtype`.
    arguments: Mapping[str, Any]
    truncations: Sequence[Truncation] = ()
    # The elements of `count` that the hardware leaves out, since it rounds down to a block or a repeat.
    skipped: int = 0
    left_out: Access | None = None  # the destination's lanes for those elements; it may reach past `bytes`
    atomic: str = ""  # `add`, `max` or `min`, if a write to GM accumulates
    bit_numbers: Array | slice | None = None  # see Flow; bits count from the lowest of the first byte
    group_starts: Array | None = None  # see Flow


@dataclass(slots=True, eq=False)
class Core:
    index: int
    ub: Memory  # Nothing in it is defined when the core starts.


@dataclass(slots=True, eq=False, kw_only=True)
class Launch:
    soc: Soc
    vector_cores: int
    block_count: int
    memories: Sequence[Memory]  # those in GM
    place: str  # of the kernel's entry


class Listener:
    """Override the events that matter; the core calls no others. A listener serves one launch."""

    def launch_started(self, launch: Launch) -> None: ...

    def launch_ended(self, launch: Launch, was_stopped: bool) -> None:
        """Hear of the end, which comes even if the kernel was stopped."""

    def core_started(self, core: Core) -> None: ...

    def core_resumed(self, core: Core) -> None:
        """Hear that a core that waited for the others goes on."""

    def core_ended(self, core: Core) -> None:
        """Hear that the entry has returned. A core that is stopped never ends."""

    def instruction(self, core: Core, instruction: Instruction) -> None:
        """Hear of an instruction whose accesses all lie within the `bytes` of their memories."""

    def scalar_accesses(self, core: Core, place: str, access: Access, is_write: bool) -> None:
        """Hear of the GetValue or SetValue calls of one line since the last event, after they happened.

        All reads come before all writes. A read of what an earlier one of those calls wrote is left out.
        """

    def impossible_access(self, core: Core, name: str, place: str, access: Access, is_write: bool) -> None:
        """Hear of an access outside its memory's `bytes`, or with NO_BUFFER. The kernel then stops.

        An address that is near no allocation, such as a null pointer, has an empty memory with no name.
        """

    def buffers_initialized(self, core: Core, queue: Queue) -> None:
        """Hear of an InitBuffer. Its buffers may lie past the end of UB."""

    def buffers_released(self, core: Core, place: str, queues: Sequence[Queue]) -> None:
        """Hear of a Reset or a Destroy, after which the UB of these queues is given out again."""

    def tensor_allocated(self, core: Core, place: str, queue: Queue, buffer: Buffer | None) -> None:
        """Hear of an AllocTensor. With no free buffer the kernel then stops."""

    def tensor_enqueued(
        self, core: Core, place: str, queue: Queue, buffer: Buffer | None, serial: int
    ) -> None:
        """Hear of an EnQue. The buffer and the serial are the tensor's, as in Access.

        During an EnQue or a DeQue that names two positions, the queue has those.
        """

    def tensor_dequeued(self, core: Core, place: str, queue: Queue, buffer: Buffer | None) -> None:
        """Hear of a DeQue. With an empty queue the buffer is None, and the kernel then stops."""

    def tensor_freed(self, core: Core, place: str, queue: Queue, buffer: Buffer | None, serial: int) -> None:
        """Hear of a FreeTensor. As on the device, it frees the tensor's buffer whichever queue is asked."""

    def flag_set(self, core: Core, place: str, source: Pipe, destination: Pipe, event_id: int) -> None: ...

    def flag_awaited(self, core: Core, place: str, source: Pipe, destination: Pipe, event_id: int) -> None:
        """Hear of a WaitFlag. The core goes on whether or not the flag was set."""

    def pipes_ordered(self, core: Core, place: str, source: Pipe, destination: Pipe) -> None:
        """Hear of a flag that a library function sets and awaits within itself."""

    def raw_pointer_taken(self, core: Core, place: str, buffer: Buffer | None) -> None:
        """Hear of GetPhyAddr on a LocalTensor. What is done through the pointer is never announced."""

    def barrier(self, core: Core, place: str, pipe: Pipe) -> None: ...

    def atomic_mode_set(self, core: Core, place: str, mode: str) -> None:
        """Hear of SetAtomicAdd and its kin. The mode is empty for SetAtomicNone."""

    def cache_cleaned(self, core: Core, place: str, memory: Memory | None, offset: int | None) -> None:
        """Hear of a DataCacheCleanAndInvalid. The offset is None if it is for the whole cache."""

    def sync_reached(self, core: Core, place: str) -> None:
        """Hear that a core waits in SyncAll."""

    def sync_passed(self, launch: Launch) -> None:
        """Hear that every core has reached SyncAll, before any goes on."""

    def sync_deadlocked(self, launch: Launch, waiting: Mapping[int, str]) -> None:
        """Hear that these cores wait at these places for one that has ended. The kernel then stops."""
