"""The accesses of queued work, and which of them a stream's next work is sure to follow.

Work runs only when the host waits for it, so all that has run is ordered before whatever is queued next, and
is forgotten. Among the rest only events give an order, which a vector clock for each stream records.
The host's threads count as one, since their own locks cannot be seen.
"""

import itertools
from collections.abc import Callable, Iterator, Sequence
from weakref import WeakKeyDictionary

from opsim.cfront.accesses import Access
from opsim.cfront.ranges import Key, RangeTable
from opsim.runtime.streams import Milestone, Stream


class _Timeline:
    """What is known of one stream."""

    def __init__(self) -> None:
        self.unfinished = 0
        self.clock: _Clock = {}


_Clock = dict[_Timeline, int]  # the last tick of each other stream that is sure to have passed


class Work(Milestone):
    """The end of one launch, copy or fill. It is reached even if the work is aborted."""

    def __init__(self, stream: Stream, tick: int, when_done: Callable[["Work"], None]) -> None:
        super().__init__(stream)
        self.tick, self._when_done = tick, when_done

    def __call__(self) -> None:
        super().__call__()
        self._when_done(self)


_Accesses = RangeTable[tuple[Work, Access]]


def _key(access: Access) -> Key:
    """A stream's later access replaces one with the same key, which it follows."""
    return access.region.start, access.region.stop, (access.region, access.use)


class QueuedAccesses:
    def __init__(self) -> None:
        self._ticks = itertools.count(1)
        self._timelines: WeakKeyDictionary[Stream, _Timeline] = WeakKeyDictionary()
        self._event_clocks: WeakKeyDictionary[Milestone, _Clock] = WeakKeyDictionary()
        self._by_block: dict[object, dict[_Timeline, _Accesses]] = {}

    def add(self, stream: Stream, accesses: Sequence[Access]) -> None:
        """Remember the accesses of the work just queued on `stream`, until that work has run."""
        timeline = self._timeline(stream)
        work = Work(stream, next(self._ticks), lambda done: self._forget(timeline, done, accesses))
        stream.tasks.append(work)
        timeline.unfinished += 1
        for access in accesses:
            streams = self._by_block.setdefault(access.block, {})
            if timeline not in streams:
                streams[timeline] = RangeTable()
            streams[timeline].put(_key(access), (work, access))

    def record_event(self, milestone: Milestone) -> None:
        timeline = self._timeline(milestone.stream)
        self._event_clocks[milestone] = timeline.clock | {timeline: next(self._ticks)}

    def wait_for_event(self, stream: Stream, milestone: Milestone) -> None:
        timeline = self._timeline(stream)
        ours, theirs = timeline.clock, self._event_clocks[milestone]
        timeline.clock = {
            other: max(ours.get(other, 0), theirs.get(other, 0))
            for other in ours | theirs
            if other.unfinished and other is not timeline
        }

    def in_block(self, block: object) -> list[tuple[Work, Access]]:
        return [entry for queued in self._by_block.get(block, {}).values() for entry in queued.values()]

    def racing_with(self, access: Access, stream: Stream | None) -> Iterator[Access]:
        """Yield the conflicting accesses that `stream` does not wait for. None stands for the host."""
        for other, queued in self._by_block.get(access.block, {}).items():
            timeline = self._timeline(stream) if stream else _Timeline()
            if other is timeline:
                continue
            awaited = timeline.clock.get(other, 0)
            for work, earlier in queued.overlapping(access.region.start, access.region.stop):
                if work.tick > awaited and access.conflicts_with(earlier):
                    yield earlier

    def _timeline(self, stream: Stream) -> _Timeline:
        return self._timelines.get(stream) or self._timelines.setdefault(stream, _Timeline())

    def _forget(self, timeline: _Timeline, work: Work, accesses: Sequence[Access]) -> None:
        timeline.unfinished -= 1
        for access in accesses:
            streams = self._by_block.get(access.block, {})
            queued, key = streams.get(timeline), _key(access)
            if queued and (latest := queued.get(key)) and latest[0] is work:
                queued.remove(key)
                if not queued:
                    del streams[timeline]
                if not streams:
                    del self._by_block[access.block]
