"""The state of a core while it runs, and how it announces what it does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from opsim.dtypes import DType
from opsim.native.kernel.events import (
    NO_BUFFER,
    Access,
    Buffer,
    Core,
    Instruction,
    Launch,
    Listener,
    Memory,
    Queue,
    StopKernel,
    Truncation,
)
from opsim.native.kernel.memories import GlobalMemory, is_in_a_library

FULL_MASK = (1 << 128) - 1


class Unsupported(StopKernel):
    """The kernel called something that opsim lacks. The message names it."""


class KernelFault(StopKernel):
    """The core cannot go on, whatever the listeners make of it."""

    def __init__(self, rule: str, place: str, message: str) -> None:
        super().__init__(message)
        self.rule, self.place = rule, place


class Audience:
    """For each event, the methods of the listeners that want it."""

    def __init__(self, listeners: Sequence[Listener]) -> None:
        self._listeners = listeners

    def __getattr__(self, event: str) -> list[Callable[..., None]]:
        unheard = getattr(Listener, event)
        methods = [getattr(each, event) for each in self._listeners]
        methods = [method for method in methods if getattr(method, "__func__", None) is not unheard]
        setattr(self, event, methods)
        return methods


@dataclass(slots=True, kw_only=True)
class Usage:
    """What one core used."""

    peak_ub: int = 0
    bytes_in: int = 0
    bytes_out: int = 0
    instructions: int = 0


@dataclass(slots=True, kw_only=True)
class Run:
    """What the cores of a launch share, and what they leave behind."""

    launch: Launch
    memory: GlobalMemory
    audience: Audience
    wait_for_cores: Callable[["RunningCore", int], None]  # It returns once so many cores wait.
    usage: list[Usage] = field(default_factory=list)
    printed: list[tuple[int, str]] = field(default_factory=list)  # each text, after the index of its core
    approximated: set[str] = field(default_factory=set)  # the functions for which numpy stood in
    raw_pointer_place: str = ""
    stop: BaseException | None = None


@dataclass(slots=True)
class Pool:
    """A stretch of UB that is given out from its start."""

    start: int
    top: int
    queues: list[Queue] = field(default_factory=list)


class RunningCore(Core):
    def __init__(self, index: int, ub: Memory, run: Run) -> None:
        self.index, self.ub, self.run = index, ub, run
        self.audience, self.usage = run.audience, Usage()
        self.place = run.launch.place
        self.truncations: Sequence[Truncation] = ()  # among the arguments of the call in progress
        # C++ knows each of these by its number. See `kNoBuffer` and `kPlainAddress` for the first two.
        self.buffers: list[Buffer | None] = [NO_BUFFER, None]
        self.queues: dict[int, Queue] = {}
        self.pools: dict[int, Pool] = {}
        # For each queue, the number of its first buffer, and which buffer the next AllocTensor tries first.
        self.turns: dict[Queue, tuple[int, int]] = {}
        # The rest are the hardware's registers.
        self.mask, self.is_counting = FULL_MASK, False
        self.atomic, self.atomic_dtype = "", DType.FLOAT32
        self.padding_bits: int | None = None
        self.dequantization_scale = np.float16(1)
        self.accumulator = 0

    def announce(self, instruction: Instruction) -> None:
        """Tell the listeners of an instruction. If this returns, its accesses are safe to make."""
        for access in instruction.reads:
            if access.start < 0 or access.end > len(access.memory.bytes) or access.buffer is NO_BUFFER:
                self.refuse(instruction.operation.name, access, is_write=False)
        for access in instruction.writes:
            if access.start < 0 or access.end > len(access.memory.bytes) or access.buffer is NO_BUFFER:
                self.refuse(instruction.operation.name, access, is_write=True)
        instruction.truncations = self.truncations
        self.usage.instructions += 1
        for hear in self.audience.instruction:
            hear(self, instruction)

    def tell(self, event: str, *details: Any) -> None:
        """Announce an event that takes the core and the place. Frequent events do not go through this."""
        for hear in getattr(self.audience, event):
            hear(self, self.place, *details)

    def refuse(self, name: str, access: Access, is_write: bool) -> NoReturn:
        if not access.memory.name and is_in_a_library(access.start):
            raise Unsupported("the reading of a __gm__ array that the kernel itself defines")
        for hear in self.audience.impossible_access:
            hear(self, name, self.place, access, is_write)
        verb = "writes" if is_write else "reads"
        if access.buffer is NO_BUFFER:
            raise KernelFault("no-buffer", self.place, f"{name} {verb} a tensor that has no buffer.")
        where = f"bytes {access.start:,} to {access.end:,} of {access.memory.name}"
        if not access.memory.name:
            where = "an address that is in no allocation"
        raise KernelFault("bounds", self.place, f"{name} {verb} {where}.")
