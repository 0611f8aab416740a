"""Mistakes that a real device may let pass, or punish only now and then."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from opsim.cfront.accesses import Access, Region, Use, region_of
from opsim.cfront.findings import Findings, Misuse
from opsim.cfront.lost_values import LostValues
from opsim.cfront.ordering import QueuedAccesses
from opsim.cfront.pinned import PinnedBlock, PinnedMemory
from opsim.cfront.program import HostPointer
from opsim.nn.executor import Executor
from opsim.nn.objects import ScalarList, TensorList
from opsim.nn.plan import flatten
from opsim.runtime.enums import MemcpyKind
from opsim.runtime.machine import Machine
from opsim.runtime.memory import Allocation
from opsim.runtime.streams import Context, Event, Handle, Stream

_DEVICE_ENDS = {
    MemcpyKind.ACL_MEMCPY_HOST_TO_DEVICE: ("dst",),
    MemcpyKind.ACL_MEMCPY_DEVICE_TO_HOST: ("src",),
    MemcpyKind.ACL_MEMCPY_DEVICE_TO_DEVICE: ("dst", "src"),
}


class MisuseChecker:
    def __init__(self, machine: Machine, announce: Callable[[Misuse], None]) -> None:
        findings = Findings(announce)
        self.found, self.note = findings.found, findings.note
        self.pinned = PinnedMemory(findings)
        self.queued = QueuedAccesses()
        self._memory = machine.memory
        self._lost_values = LostValues()
        self._checks: dict[str, Callable[..., None]] = {
            "aclrtFree": self._check_free,
            "aclrtMemcpy": self._check_copy,
            "aclrtMemcpyAsync": self._check_copy,
            "aclrtMemset": self._check_fill,
            "aclrtMemsetAsync": self._check_fill,
        }

    def check_call(self, call: str, args: Sequence[Any], handles: Sequence[Any]) -> None:
        """Before the call is made. `handles` are those of `args` that should be live objects."""
        for handle in handles:
            self._check_handle(call, handle)
        if call in self._checks:
            self._checks[call](call, *args)

    def check_launch(self, call: str, workspace: int | None, size: int, executor: Executor) -> list[Access]:
        """Check a launch before it is made, and return its accesses, reads first."""
        plan, needed = executor.plan, executor.workspace_size
        written = flatten(plan.outputs)
        # An operand need not be read: Addmm ignores `self` if beta is 0.
        read_addresses = {tensor.address for step in plan.steps for tensor in step.inputs}
        inputs = flatten(plan.inputs)
        reads, writes = [], []
        for tensor in dict.fromkeys(inputs + written):
            if not tensor.size or not plan.steps:
                continue
            what, region = f"{tensor.name} ({tensor!r}) of {call}", region_of(tensor)
            block = self._check_range(call, what, region, "buffer-too-small")
            if block and tensor in inputs and tensor.address in read_addresses:
                reads.append(Access(what, block, region, Use.READ, is_tensor=True))
            if block and tensor in written:
                writes.append(Access(what, block, region, Use.WRITE, is_tensor=True))
        if needed and (not workspace or size < needed):
            given = f"only {size:,} bytes are passed" if workspace else "none is passed"
            self.note("workspace", call, f"{needed:,} bytes of workspace are needed, but {given}")
        elif needed and workspace:
            return (
                reads
                + self._check_workspace(call, Region(workspace, workspace + needed), reads + writes)
                + writes
            )
        return reads + writes

    def track(self, call: str, stream: Stream, accesses: Sequence[Access]) -> None:
        """Check the work that `stream` has just taken against other streams' and earlier work."""
        for access in accesses:
            earlier = next(self.queued.racing_with(access, stream), None)
            if earlier:
                self._note_race(call, earlier, access)
            self._follow_values(call, access)
        if stream.tasks and accesses:
            self.queued.add(stream, accesses)

    def track_copy(self, call: str, args: Sequence[Any], stream: Stream, position: int) -> None:
        """Do the same for an asynchronous copy or fill, whose tasks begin at `position`."""
        ends = [("src", args[2]), ("dst", args[0])] if call == "aclrtMemcpyAsync" else [("dst", args[0])]
        accesses = [
            access
            for name, pointer in ends
            if (access := self._access(f"{name} of {call}", name, pointer, args[3]))
        ]
        for access in accesses:
            if isinstance(access.block, PinnedBlock) and len(stream.tasks) > position:
                self.pinned.watch(call, access.block, access, stream, position)
        self.track(call, stream, accesses)

    def check_host_free(self, block: PinnedBlock) -> None:
        self._check_unused("aclrtFreeHost", block)

    def check_leaks(self, live: Sequence[Handle]) -> None:
        allocations = self._memory.allocations
        if allocations:
            total = sum(allocation.requested for allocation in allocations)
            self.note(
                "leak",
                "aclrtMalloc",
                f"{len(allocations):,} allocation(s) of {total:,} bytes were never freed",
            )
        if self.pinned.blocks:
            self.note(
                "leak", "aclrtMallocHost", f"{len(self.pinned.blocks):,} allocation(s) were never freed"
            )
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
        self._check_unused(call, allocation)
        self._lost_values.forget(allocation)

    def _check_unused(self, call: str, block: object) -> None:
        for work, access in self.queued.in_block(block):
            if work.reached_at is None:
                self.note(
                    "freed-before-sync", call, f"{access.what} is freed while that work is still queued"
                )
                # A device has usually finished by now. Doing so keeps this mistake from causing others.
                work.reach()

    def _check_copy(
        self, call: str, dst: Any, dest_max: int, src: Any, count: int, kind: Any, *stream: Any
    ) -> None:
        for name, pointer in (("src", src), ("dst", dst)):
            if isinstance(pointer, HostPointer) and count and name in _DEVICE_ENDS.get(kind, ()):
                self.note("host-pointer", call, f"{name} is host memory, but kind is {MemcpyKind(kind).name}")
            self._check_access(call, name, pointer, count, is_queued=bool(stream))

    def _check_fill(self, call: str, dst: Any, max_count: int, value: int, count: int, *stream: Any) -> None:
        self._check_access(call, "dst", dst, count, is_queued=bool(stream))

    def _check_access(self, call: str, name: str, pointer: Any, count: int, is_queued: bool) -> None:
        if isinstance(pointer, int) and count > 0:
            self._check_range(call, name, Region(pointer, pointer + count), "copy-past-allocation")
        access = self._access(name, name, pointer, count)
        if access is None:
            return
        if isinstance(access.block, PinnedBlock):
            self._check_fits(
                call,
                name,
                access.region.stop - access.block.address,
                access.block.size,
                "copy-past-allocation",
            )
        if is_queued:
            return
        self._follow_values(call, access)
        queued = next(self.queued.racing_with(access, stream=None), None)
        if queued and access.use is Use.WRITE:
            self.note(
                "written-before-sync", call, f"{queued.what} is overwritten while that work is still queued"
            )
        elif queued:
            self.note("read-before-sync", call, f"{queued.what} is read while that work is still queued")

    def check_host_read(self, call: str, name: str, pointer: HostPointer, count: int) -> None:
        """Check memory that a call reads on the host's behalf, such as a scalar's value."""
        self._check_access(call, name, pointer, count, is_queued=False)

    def _access(self, what: str, name: str, pointer: Any, count: int) -> Access | None:
        """The access through the parameter `name`, if it is to device memory or to pinned memory."""
        block: object
        if isinstance(pointer, HostPointer):
            address, block = pointer.address, self.pinned.find(pointer.caller.pid, pointer.address)
        else:
            address, block = pointer, self._memory.find(pointer or 0)
        if block is None or count <= 0:
            return None
        return Access(what, block, Region(address, address + count), Use.WRITE if name == "dst" else Use.READ)

    def _check_range(self, call: str, what: str, region: Region, if_short: str) -> Allocation | None:
        """Return the allocation in which the region starts."""
        allocation = self._memory.find(region.start)
        if allocation is not None:
            self._check_fits(call, what, region.stop - allocation.address, allocation.requested, if_short)
        elif self._memory.is_device_address(region.start):
            self.note("use-after-free", call, f"{what} is at {region.start:#x}, which has been freed")
        else:
            self.note("host-pointer", call, f"{what} is at {region.start:#x}, which is not device memory")
        return allocation

    def _check_fits(self, call: str, what: str, needed: int, allocated: int, kind: str) -> None:
        if needed > allocated:
            self.note(kind, call, f"{what} needs {needed:,} bytes, but {allocated:,} were allocated")

    def _check_workspace(self, call: str, region: Region, tensors: Sequence[Access]) -> list[Access]:
        what = f"the workspace of {call}"
        block = self._check_range(call, what, region, "workspace")
        if block is None:
            return []
        covered = next(
            (each for each in tensors if each.block is block and region.overlaps(each.region)), None
        )
        if covered:
            self.note("workspace-over-tensor", call, f"the workspace overlaps {covered.what}")
        return [Access(what, block, region, Use.WORKSPACE)]

    def _follow_values(self, call: str, access: Access) -> None:
        if not isinstance(access.block, Allocation):
            return
        if access.use is not Use.READ:
            self._lost_values.record(access)
        elif workspace := self._lost_values.workspace_over(access):
            self.note(
                "workspace-over-tensor", call, f"{access.what} is read after {workspace} was laid over it"
            )

    def _note_race(self, call: str, earlier: Access, later: Access) -> None:
        if earlier.use is Use.WORKSPACE and later.use is Use.WORKSPACE:
            kind = "workspace-shared"
        else:
            kind = "stream-race"
        verbs = {Use.READ: "read", Use.WRITE: "written", Use.WORKSPACE: "used"}
        problem = (
            f"{later.what} is {verbs[later.use]} while another stream may still be using that memory "
            f"as {earlier.what}"
        )
        self.note(kind, call, problem)
