"""Mistakes that a real device may let pass, or punish only now and then."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from opsim.cfront.program import HostPointer
from opsim.nn.executor import Executor
from opsim.nn.objects import ScalarList, Tensor, TensorList
from opsim.nn.plan import flatten
from opsim.runtime.enums import MemcpyKind
from opsim.runtime.machine import Machine
from opsim.runtime.streams import Context, Event, Handle, Milestone, Stream
from opsim.shapes import span

_SYNC_FIRST = "Call aclrtSynchronizeStream first."
_REMEDIES = {
    "freed-before-sync": _SYNC_FIRST,
    "read-before-sync": _SYNC_FIRST,
    "written-before-sync": _SYNC_FIRST,
    "buffer-too-small": "Allocate the number of elements times the size of the tensor's dtype.",
    "copy-past-allocation": "Copy no more than was allocated; check the size of the element type.",
    "workspace": "Allocate the workspaceSize that the first phase gave, and pass both.",
    "host-pointer": "Allocate device memory with aclrtMalloc, and copy the data there with aclrtMemcpy.",
    "bad-host-pointer": "Check the pointer, and the size that goes with it.",
    "executor-reused": (
        "Run the first phase again, or call aclSetAclOpExecutorRepeatable before the first launch."
    ),
    "double-free": "Free each thing once. Destroying a list destroys its entries too.",
    "use-after-free": "Free it only after its last use.",
    "bad-handle": "Check the status of the call that should have made it.",
    "leak": "Free it before the program ends.",
    "unlaunched-executor": "Launch it, or free it with aclDestroyAclOpExecutor.",
}
_WARNINGS = ("leak", "unlaunched-executor")
_DEVICE_ENDS = {
    MemcpyKind.ACL_MEMCPY_HOST_TO_DEVICE: ("dst",),
    MemcpyKind.ACL_MEMCPY_DEVICE_TO_HOST: ("src",),
    MemcpyKind.ACL_MEMCPY_DEVICE_TO_DEVICE: ("dst", "src"),
}


@dataclass
class Misuse:
    kind: str
    call: str
    problem: str  # as it first happened
    times: int = 1

    @property
    def is_error(self) -> bool:
        return self.kind not in _WARNINGS

    def __str__(self) -> str:
        repeats = f" ({self.times:,} times)" if self.times > 1 else ""
        return f"{self.call}: {self.problem}{repeats}. {_REMEDIES[self.kind]}"


class _Use(NamedTuple):
    what: str
    start: int
    stop: int
    is_written: bool


class MisuseChecker:
    def __init__(self, machine: Machine, announce: Callable[[Misuse], None]) -> None:
        self.found: dict[tuple[str, str], Misuse] = {}
        self._machine, self._memory, self._announce = machine, machine.memory, announce
        self._queued: list[tuple[Milestone, list[_Use]]] = []
        self._checks: dict[str, Callable[..., None]] = {
            "aclrtFree": self._check_free,
            "aclrtMemcpy": self._check_copy,
            "aclrtMemcpyAsync": self._check_copy,
            "aclrtMemset": self._check_fill,
            "aclrtMemsetAsync": self._check_fill,
        }

    def note(self, kind: str, call: str, problem: str) -> None:
        if (kind, call) in self.found:
            self.found[kind, call].times += 1
        else:
            self._announce(self.found.setdefault((kind, call), Misuse(kind, call, problem)))

    def check_call(self, call: str, args: Sequence[Any], handles: Sequence[Any]) -> None:
        """Before the call is made. `handles` are those of `args` that should be live objects."""
        for handle in handles:
            self._check_handle(call, handle)
        if call in self._checks:
            self._checks[call](call, *args)

    def check_launch(self, call: str, workspace: int | None, size: int, executor: Executor) -> list[_Use]:
        """The memory that the launch will use."""
        plan, needed = executor.plan, executor.workspace_size
        written = flatten(plan.outputs)
        uses = [
            _use_of(call, tensor, tensor in written)
            for tensor in dict.fromkeys(flatten(plan.inputs) + written)
        ]
        uses = [use for use in uses if use.stop > use.start and plan.steps]
        for use in uses:
            self._check_range(call, use, "buffer-too-small")
        if needed and (not workspace or size < needed):
            given = f"only {size:,} bytes are passed" if workspace else "none is passed"
            self.note("workspace", call, f"{needed:,} bytes of workspace are needed, but {given}")
        elif needed and workspace:
            uses.append(_Use(f"the workspace of {call}", workspace, workspace + needed, True))
            self._check_range(call, uses[-1], "workspace")
        return uses

    def track(self, stream: Stream, uses: list[_Use]) -> None:
        """Remember what the work just queued on `stream` will touch."""
        if stream.tasks and uses:
            done = Milestone(stream)
            stream.tasks.append(done)
            self._queued.append((done, uses))

    def check_leaks(self, live: Sequence[Handle], pinned: int) -> None:
        allocations = self._memory.allocations
        if allocations:
            total = sum(allocation.requested for allocation in allocations)
            self.note(
                "leak",
                "aclrtMalloc",
                f"{len(allocations):,} allocation(s) of {total:,} bytes were never freed",
            )
        if pinned:
            self.note("leak", "aclrtMallocHost", f"{pinned:,} allocation(s) were never freed")
        for kind, number in Counter(
            type(each) for each in live if not isinstance(each, Executor | Context)
        ).items():
            maker = f"acl{'rt' if kind in (Stream, Event) else ''}Create{kind.__name__}"
            self.note("leak", maker, f"{number:,} object(s) were never destroyed")
        for executor in (each for each in live if isinstance(each, Executor)):
            kind_of_misuse, fate = (
                ("leak", "destroyed") if executor.is_repeatable else ("unlaunched-executor", "launched")
            )
            self.note(
                kind_of_misuse,
                f"{executor.plan.signature.name}GetWorkspaceSize",
                f"an executor was never {fate}",
            )

    def _check_handle(self, call: str, handle: Any) -> None:
        is_destroying = "Destroy" in call
        if isinstance(handle, int):
            self.note("bad-handle", call, f"{handle:#x} is not a handle that this library gave out")
        elif handle is not None and handle.is_destroyed:
            if isinstance(handle, Executor) and not is_destroying:
                self.note("executor-reused", call, "the executor has already been launched or freed")
            else:
                noun = type(handle).__name__.replace("Forgotten", "object")
                self.note(
                    "double-free" if is_destroying else "use-after-free",
                    call,
                    f"the {noun} has already been destroyed",
                )
        elif isinstance(handle, TensorList | ScalarList):
            for entry in handle.items:
                self._check_handle(call, entry)

    def _check_free(self, call: str, address: int | None) -> None:
        allocation = self._memory.find(address or 0)
        if allocation is None:
            if address:
                was_device = self._memory.is_device_address(address)
                problem = "has already been freed" if was_device else "is host memory"
                self.note("double-free" if was_device else "host-pointer", call, f"{address:#x} {problem}")
            return
        for done, use in self._pending(allocation.address, allocation.address + allocation.size):
            self.note("freed-before-sync", call, f"{use.what} is freed while that work is still queued")
            # A device has usually finished by now. Doing so keeps this mistake from causing others.
            done.reach()

    def _check_copy(
        self, call: str, dst: Any, dest_max: int, src: Any, count: int, kind: Any, *stream: Any
    ) -> None:
        for name, pointer in (("dst", dst), ("src", src)):
            if isinstance(pointer, HostPointer) and count and name in _DEVICE_ENDS.get(kind, ()):
                self.note("host-pointer", call, f"{name} is host memory, but kind is {MemcpyKind(kind).name}")
            self._check_access(call, name, pointer, count, is_queued=bool(stream))

    def _check_fill(self, call: str, dst: Any, max_count: int, value: int, count: int, *stream: Any) -> None:
        self._check_access(call, "dst", dst, count, is_queued=bool(stream))

    def _check_access(self, call: str, name: str, pointer: Any, count: int, is_queued: bool) -> None:
        if not isinstance(pointer, int) or count <= 0:
            return
        self._check_range(call, _Use(name, pointer, pointer + count, False), "copy-past-allocation")
        for _, use in () if is_queued else self._pending(pointer, pointer + count):
            if name == "dst":
                self.note(
                    "written-before-sync", call, f"{use.what} is overwritten while that work is still queued"
                )
            elif use.is_written:
                self.note("read-before-sync", call, f"{use.what} is read while that work is still queued")

    def _check_range(self, call: str, use: _Use, if_short: str) -> None:
        allocation = self._memory.find(use.start)
        if allocation is None and self._memory.is_device_address(use.start):
            self.note("use-after-free", call, f"{use.what} is at {use.start:#x}, which has been freed")
        elif allocation is None:
            self.note("host-pointer", call, f"{use.what} is at {use.start:#x}, which is not device memory")
        elif use.stop > allocation.address + allocation.requested:
            needed = use.stop - allocation.address
            self.note(
                if_short,
                call,
                f"{use.what} needs {needed:,} bytes, but {allocation.requested:,} were allocated",
            )

    def _pending(self, start: int, stop: int) -> Iterator[tuple[Milestone, _Use]]:
        self._queued = [(done, uses) for done, uses in self._queued if done.reached_at is None]
        for done, uses in self._queued:
            use = max(
                (use for use in uses if use.start < stop and start < use.stop),
                key=lambda use: use.is_written,
                default=None,
            )
            if use is not None:
                yield done, use


def _use_of(call: str, tensor: Tensor, is_written: bool) -> _Use:
    start, stop = (
        tensor.address + at * tensor.dtype.size for at in span(tensor.shape, tensor.strides, tensor.offset)
    )
    return _Use(f"{tensor.name} ({tensor!r}) of {call}", start, stop, is_written)


def copy_uses(call: str, args: Sequence[Any]) -> list[_Use]:
    """The device memory behind an asynchronous copy or fill."""
    ends = [("dst", args[0])] + ([("src", args[2])] if call == "aclrtMemcpyAsync" else [])
    return [
        _Use(f"{name} of {call}", at, at + args[3], name == "dst") for name, at in ends if isinstance(at, int)
    ]
