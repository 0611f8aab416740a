"""A program's pinned memory, and what the program does to it while a copy is queued.

Only pinned memory needs this: CANN turns an asynchronous copy of any other into a sync and a plain copy.
A change shows against a snapshot. A read shows because the destination's pages are made inaccessible.
"""

import bisect
import contextlib
import mmap
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from opsim.cfront.accesses import Access, Use
from opsim.cfront.findings import Findings
from opsim.cfront.program import BadHostPointer, Caller, Reply
from opsim.cfront.ranges import Key, RangeTable
from opsim.dtypes import Array
from opsim.runtime.streams import Milestone, Stream
from opsim.shapes import ceil_div, round_up

_PAGE = mmap.PAGESIZE
_COMPARED_AT_ONCE = 1 << 16  # bytes, which stay in the cache


@dataclass
class _Watch:
    """A range of a block, as offsets, that queued copies or fills read or write."""

    start: int
    stop: int
    call: str
    is_destination: bool
    copies: int = 0
    was_touched: bool = False
    is_guarded: bool = False

    @property
    def key(self) -> Key:
        return self.start, self.stop, self.is_destination


class PinnedBlock:
    """One allocation of aclrtMallocHost. It has its pages to itself."""

    def __init__(self, owner: Caller, address: int, size: int) -> None:
        self.owner, self.address, self.size = owner, address, size
        self.watches: RangeTable[_Watch] = RangeTable()
        self.guards = np.zeros(ceil_div(size, _PAGE), np.int64)  # how many watches guard each page
        self.is_protected = np.zeros(len(self.guards), bool)  # as the program was last told
        self._snapshot = np.empty(size, np.uint8)  # good where a watch lies

    def pages_of(self, watch: _Watch) -> range:
        """Find the pages that hold nothing but the range. The program may rightly use the rest of another."""
        stop = len(self.guards) if watch.stop == self.size else watch.stop // _PAGE
        return range(ceil_div(watch.start, _PAGE), stop)

    def take_snapshot(self, start: int, stop: int) -> None:
        with contextlib.suppress(BadHostPointer):  # the program has ended
            self.owner.transfer(self.address + start, self._snapshot[start:stop], is_write=False)

    def has_changed(self, start: int, stop: int) -> bool:
        with contextlib.suppress(BadHostPointer):
            for at in range(start, stop, _COMPARED_AT_ONCE):
                count = min(_COMPARED_AT_ONCE, stop - at)
                if self.owner.read(self.address + at, count) != self._snapshot[at : at + count].tobytes():
                    return True
        return False


class _CopyEnd(Milestone):
    """Unlike a plain task, this runs even if the copy is aborted."""

    def __init__(self, stream: Stream, action: Callable[[], None]) -> None:
        super().__init__(stream)
        self._action = action

    def __call__(self) -> None:
        self._action()


def _place(block: PinnedBlock) -> tuple[int, int]:
    return block.owner.pid, block.address


class PinnedMemory:
    def __init__(self, findings: Findings) -> None:
        self.blocks: list[PinnedBlock] = []  # in order of process and address
        self._findings = findings
        self._stale_guards: set[PinnedBlock] = set()
        self._can_guard = True

    def allocate(self, caller: Caller, size: int) -> int:
        """The address, or 0 if the program is out of memory."""
        address = caller.ask(Reply.ALLOCATE_PAGES, round_up(size, _PAGE)) if size < 2**62 else 0
        if address:
            bisect.insort(self.blocks, PinnedBlock(caller, address, size), key=_place)
        return address

    def free(self, caller: Caller, block: PinnedBlock) -> None:
        self._end_watches(block)
        self.update_guards(caller)
        self.blocks.remove(block)
        caller.ask(Reply.FREE, block.address)

    def find(self, pid: int, address: int) -> PinnedBlock | None:
        position = bisect.bisect_right(self.blocks, (pid, address), key=_place)
        block = self.blocks[position - 1] if position else None
        if block and block.owner.pid == pid and address < block.address + block.size:
            return block
        return None

    def may_be_inherited(self, pid: int, address: int) -> bool:
        """Tell whether another process has a block there, of which a fork would have left `pid` a copy."""
        return any(block.owner.pid != pid and block.address == address for block in self.blocks)

    def watch(self, call: str, block: PinnedBlock, access: Access, stream: Stream, position: int) -> None:
        """Watch the host's end of the copy that is queued on `stream` from `position` on."""
        start, stop = access.region.start - block.address, min(access.region.stop - block.address, block.size)
        for other in block.watches.overlapping(start, stop):
            self._check_unchanged(block, other, max(start, other.start), min(stop, other.stop))
        block.take_snapshot(start, stop)
        new = _Watch(start, stop, call, is_destination=access.use is Use.WRITE)
        watch = block.watches.get(new.key) or new
        block.watches.put(watch.key, watch)
        watch.copies += 1
        self._set_guard(block, watch, watch.is_destination and not watch.was_touched)

        def before() -> None:
            if watch.copies:
                self._check_unchanged(block, watch, start, stop)

        def after() -> None:
            if watch.copies == 1:
                self._end_watch(block, watch)
            elif watch.copies:
                watch.copies -= 1
            if watch.is_destination and block.watches.overlapping(start, stop):
                block.take_snapshot(start, stop)

        stream.tasks.insert(position, before)
        stream.tasks.append(_CopyEnd(stream, after))

    def explain_fault(self, pid: int, address: int) -> bool:
        """Note that the program touched a guarded page. False if the fault has some other cause."""
        for block in self.blocks:
            page = (address - block.address) // _PAGE
            if block.owner.pid == pid and 0 <= page < len(block.guards):
                for watch in block.watches.overlapping(page * _PAGE, (page + 1) * _PAGE):
                    if watch.is_guarded and page in block.pages_of(watch):
                        watch.was_touched = True
                        self._set_guard(block, watch, False)
                return True
        # A forked child inherits the guards, but not the copies.
        return any(0 <= address - block.address < block.size for block in self.blocks)

    def update_guards(self, caller: Caller) -> None:
        """Have the program protect the destinations of queued copies, and open those of finished ones."""
        if not self._stale_guards:
            return
        for block in [each for each in self._stale_guards if each.owner.pid == caller.pid]:
            self._stale_guards.remove(block)
            wanted = (block.guards > 0) & self._can_guard
            _protect(caller, block, block.is_protected & ~wanted, Reply.UNGUARD)
            _protect(caller, block, wanted & ~block.is_protected, Reply.GUARD)
            block.is_protected = wanted
            if wanted.any() and not _can_read(caller, block.address + int(wanted.argmax()) * _PAGE):
                # Some kernels keep /proc/self/mem out of guarded pages, where the copy itself would fail.
                self._can_guard = False
                self._stale_guards.add(block)
                self.update_guards(caller)

    def finish(self) -> None:
        for block in self.blocks:
            self._end_watches(block)

    def _set_guard(self, block: PinnedBlock, watch: _Watch, is_guarded: bool) -> None:
        pages = block.pages_of(watch)
        if pages and watch.is_guarded != is_guarded:
            watch.is_guarded = is_guarded
            block.guards[pages.start : pages.stop] += 1 if is_guarded else -1
            self._stale_guards.add(block)

    def _check_unchanged(self, block: PinnedBlock, watch: _Watch, start: int, stop: int) -> None:
        if block.has_changed(start, stop):
            block.take_snapshot(start, stop)
            watch.was_touched = False  # the touch was this write
            end = "dst" if watch.is_destination else "src"
            problem = f"the program changes the host memory at {end} while that work is still queued"
            self._findings.note("written-before-sync", watch.call, problem)

    def _end_watches(self, block: PinnedBlock) -> None:
        for watch in block.watches.values():
            self._end_watch(block, watch)

    def _end_watch(self, block: PinnedBlock, watch: _Watch) -> None:
        watch.copies = 0
        block.watches.remove(watch.key)
        self._set_guard(block, watch, False)
        if watch.was_touched:
            problem = "the program uses the host memory at dst while that work is still queued"
            self._findings.note("read-before-sync", watch.call, problem)


def _protect(caller: Caller, block: PinnedBlock, is_chosen: Array, request: Reply) -> None:
    """Send one request for each run of chosen pages."""
    if is_chosen.any():
        edges = np.flatnonzero(np.diff(is_chosen, prepend=False, append=False)).tolist()
        for first, stop in zip(edges[::2], edges[1::2]):
            caller.ask(request, block.address + first * _PAGE, (stop - first) * _PAGE)


def _can_read(caller: Caller, address: int) -> bool:
    try:
        caller.read(address, 1)
    except BadHostPointer:
        return False
    return True
