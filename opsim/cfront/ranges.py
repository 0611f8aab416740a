"""A table of things that lie at ranges of addresses, which may overlap."""

import bisect
from typing import Any, Generic, TypeVar

T = TypeVar("T")
Key = tuple[int, int, Any]  # the start, the stop, and whatever tells equal ranges apart


class RangeTable(Generic[T]):
    """Looking up a range stays quick when a program queues thousands of pieces of one allocation."""

    def __init__(self) -> None:
        self._items: dict[Key, T] = {}
        self._keys: list[Key] = []  # sorted
        self._longest = 0

    def __bool__(self) -> bool:
        return bool(self._items)

    def get(self, key: Key) -> T | None:
        return self._items.get(key)

    def put(self, key: Key, item: T) -> None:
        if key not in self._items:
            bisect.insort(self._keys, key)
            self._longest = max(self._longest, key[1] - key[0])
        self._items[key] = item

    def remove(self, key: Key) -> None:
        del self._items[key]
        del self._keys[bisect.bisect_left(self._keys, key)]
        if not self._items:
            self._longest = 0

    def values(self) -> list[T]:
        return list(self._items.values())

    def overlapping(self, start: int, stop: int) -> list[T]:
        first = bisect.bisect_left(self._keys, (start - self._longest,))
        last = bisect.bisect_left(self._keys, (stop,))
        return [self._items[key] for key in self._keys[first:last] if key[1] > start]
