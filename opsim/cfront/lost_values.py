"""Values in device memory that a workspace was laid over.

A pool rightly hands a dead tensor's block to a workspace, and nothing says that a tensor is dead. So the
mistake shows only when a later call reads the lost values.
"""

import bisect
import itertools
from collections import defaultdict
from operator import attrgetter
from typing import NamedTuple

from opsim.cfront.accesses import Access, Region, Use

_START, _STOP = attrgetter("start"), attrgetter("stop")


class _Stretch(NamedTuple):
    start: int
    stop: int
    tick: int
    write: Access
    workspace: Access | None = None  # that was laid over it since


class _Stretches:
    """Disjoint stretches of one allocation, in order of address."""

    def __init__(self) -> None:
        self._items: list[_Stretch] = []

    def within(self, region: Region) -> list[_Stretch]:
        return self._items[self._positions(region)]

    def replace(self, region: Region, new: list[_Stretch]) -> None:
        positions = self._positions(region)
        old = self._items[positions]
        if old and old[0].start < region.start:
            new = [old[0]._replace(stop=region.start), *new]
        if old and old[-1].stop > region.stop:
            new = [*new, old[-1]._replace(start=region.stop)]
        self._items[positions] = new

    def _positions(self, region: Region) -> slice:
        return slice(
            bisect.bisect_right(self._items, region.start, key=_STOP),
            bisect.bisect_left(self._items, region.stop, key=_START),
        )


def _inspects_workspace(read: Access, write: Access, workspace: Region) -> bool:
    """Tell whether the program only filled a workspace and copies it back, as a test for overruns does."""
    if read.is_tensor or write.is_tensor:
        return False
    return read.region.start <= workspace.start and workspace.stop <= read.region.stop


class LostValues:
    def __init__(self) -> None:
        self._ticks = itertools.count()
        self._intact: defaultdict[object, _Stretches] = defaultdict(_Stretches)
        self._lost: defaultdict[object, _Stretches] = defaultdict(_Stretches)

    def record(self, access: Access) -> None:
        block, region = access.block, access.region
        if access.use is Use.WRITE:
            stretch = _Stretch(region.start, region.stop, next(self._ticks), access)
            self._intact[block].replace(region, [stretch])
            if block in self._lost:
                self._lost[block].replace(region, [])
        elif access.use is Use.WORKSPACE and block in self._intact:
            tick = next(self._ticks)
            for stretch in self._intact[block].within(region):
                lost = Region(max(stretch.start, region.start), min(stretch.stop, region.stop))
                self._lost[block].replace(
                    lost, [_Stretch(lost.start, lost.stop, tick, stretch.write, access)]
                )
            self._intact[block].replace(region, [])

    def workspace_over(self, read: Access) -> str | None:
        """Name the workspace that destroyed values which `read` needs, if one did."""
        if read.block not in self._lost:
            return None
        lost = self._lost[read.block].within(read.region)
        if not lost:
            return None
        # A write since the loss means a new tensor in the old block, whose unwritten parts may be padding.
        last_write = max((each.tick for each in self._intact[read.block].within(read.region)), default=-1)
        for stretch in lost:
            if stretch.workspace is None or stretch.tick < last_write:
                continue
            if _inspects_workspace(read, stretch.write, stretch.workspace.region):
                continue
            if read.region.overlaps(Region(stretch.start, stretch.stop)):
                return stretch.workspace.what
        return None

    def forget(self, block: object) -> None:
        self._intact.pop(block, None)
        self._lost.pop(block, None)
