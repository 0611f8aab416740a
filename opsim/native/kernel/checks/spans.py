"""Sets of bytes, kept as the spans that make them up."""

import numpy as np

from opsim.dtypes import Array
from opsim.native.kernel.events import Access

_LEAST_TO_MERGE = 1 << 12


class Spans:
    """A set that only grows. It takes room for its separate spans, however often they are added."""

    def __init__(self) -> None:
        self.low, self.high = 1 << 62, 0  # around all of it
        self._plain: list[list[int]] = []  # a start and an end each
        self._arrays: list[tuple[Array, Array]] = []  # starts and ends
        self._count, self._count_to_merge = 0, _LEAST_TO_MERGE

    def add(self, access: Access) -> None:
        start, end = access.start, access.end
        if start < self.low:
            self.low = start
        if end > self.high:
            self.high = end
        if access.offsets is not None:
            self._arrays.append(spans_of(access))
            self._count += len(self._arrays[-1][0])
        elif self._plain and self._plain[-1][0] <= start <= self._plain[-1][1]:
            self._plain[-1][1] = max(self._plain[-1][1], end)
        else:
            self._plain.append([start, end])
            self._count += 1
        if self._count > self._count_to_merge:
            self.merged()

    def merged(self) -> tuple[Array, Array]:
        """Return the starts and the ends of spans that neither touch nor overlap, in order."""
        plain = np.array(self._plain, np.int64).reshape(-1, 2)
        starts, ends = zip((plain[:, 0], plain[:, 1]), *self._arrays)
        whole = merge(np.concatenate(starts), np.concatenate(ends))
        self._plain, self._arrays, self._count = [], [whole], len(whole[0])
        self._count_to_merge = max(2 * self._count, _LEAST_TO_MERGE)
        return whole


def merge(starts: Array, ends: Array) -> tuple[Array, Array]:
    if not len(starts):
        return starts, ends
    order = starts.argsort(kind="stable")
    starts, reach = starts[order], np.maximum.accumulate(ends[order])
    gaps = np.flatnonzero(starts[1:] > reach[:-1])
    return np.append(starts[0], starts[gaps + 1]), np.append(reach[gaps], reach[-1])


def spans_of(access: Access) -> tuple[Array, Array]:
    if access.offsets is None:
        return np.array([access.start]), np.array([access.end])
    starts = access.offsets.ravel().astype(np.int64)
    return merge(starts, starts + access.dtype.size)


def contains(spans: tuple[Array, Array], positions: Array) -> Array:
    """Tell for each position whether one of some merged spans holds it."""
    starts, ends = spans
    return np.searchsorted(starts, positions, "right") > np.searchsorted(ends, positions, "right")


def shared_bytes(first: Access, second: Access) -> int:
    """Count the bytes that two accesses to one memory both touch."""
    low, high = max(first.start, second.start), min(first.end, second.end)
    if low >= high or (first.offsets is None and second.offsets is None):
        return max(high - low, 0)
    one, other = spans_of(first), spans_of(second)
    edges = np.unique(np.concatenate([*one, *other]))
    is_shared = contains(one, edges[:-1]) & contains(other, edges[:-1])
    return int(np.diff(edges)[is_shared].sum())
