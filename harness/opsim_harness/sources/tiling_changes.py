"""Finding the lengths at which a real tiling changes its mind.

Nothing says what the fields of the tiling data mean, so they are told apart by how they behave.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from opsim.native.observations import TilingRecord
from opsim.shapes import ceil_div

_MOST_CHANGES = 3  # of one feature, other than the key
_COUNTED_UP_TO = 3  # The third tile is the first to reuse a buffer of a queue of two.
_TILE_LENGTHS = range(64, 1 << 18)


class Tiled(NamedTuple):
    """The tilings of one call, with their data as 32-bit words."""

    keys: tuple[tuple[str, int], ...]
    blocks: int
    words: tuple[int, ...]

    @classmethod
    def of(cls, records: Sequence[TilingRecord]) -> "Tiled":
        data = b"".join(record.data + bytes(-len(record.data) % 4) for record in records)
        keys = tuple((record.op_type, record.key) for record in records)
        blocks = max((record.block_count for record in records), default=0)
        return cls(keys, blocks, tuple(np.frombuffer(data, np.uint32).tolist()))

    def word(self, position: int) -> int:
        return self.words[position] if position < len(self.words) else 0


class Change(NamedTuple):
    length: int  # the last one before the change
    is_of_key: bool


_Feature = Callable[[Tiled], object]


def find_changes(tile: Callable[[int], Tiled | None], longest: int) -> list[Change]:
    """List the changes in order of length. `tile` gives None for a length that is refused."""
    tile = functools.cache(tile)
    # Whole blocks and ragged lengths take turns, so that fields that describe a tail change too.
    lengths = [(1 << power) + power % 2 for power in range(longest.bit_length())]
    tried = {length: tiled for length in (*lengths, longest) if length <= longest and (tiled := tile(length))}
    if not tried:
        return []
    of_key = set(_changes_of(lambda tiled: tiled.keys, tile, tried))
    others: set[int] = set()
    for feature in _features(list(tried.values())):
        others.update(itertools.islice(_changes_of(feature, tile, tried), _MOST_CHANGES))
    return [Change(length, length in of_key) for length in sorted(of_key | others)]


def _features(tilings: list[Tiled]) -> Iterator[_Feature]:
    most_blocks = max(tiled.blocks for tiled in tilings)
    yield lambda tiled: min(tiled.blocks, _COUNTED_UP_TO)
    yield lambda tiled: tiled.blocks == most_blocks
    histories: dict[tuple[int, ...], int] = {}  # Of the words that behave alike, one stands for all.
    for position in range(max(len(tiled.words) for tiled in tilings)):
        histories.setdefault(tuple(tiled.word(position) for tiled in tilings), position)
    # A small number may count tiles, and one that comes and goes is a tail.
    for position in histories.values():
        yield functools.partial(_count, position, 1)
    # A kernel may count its tiles itself, from a length that grows and one that has stopped growing.
    ends = {position: history[-3:] for history, position in histories.items()}
    tile_lengths = {end[0] for end in ends.values() if len(set(end)) == 1 and end[0] in _TILE_LENGTHS}
    for position, end in ends.items():
        if end[0] < end[-1] and list(end) == sorted(end):
            yield from (functools.partial(_count, position, length) for length in sorted(tile_lengths))


def _count(position: int, unit: int, tiled: Tiled) -> int:
    return min(ceil_div(tiled.word(position), unit), _COUNTED_UP_TO)


def _changes_of(
    feature: _Feature, tile: Callable[[int], Tiled | None], tried: dict[int, Tiled]
) -> Iterator[int]:
    def value_at(length: int) -> object:
        tiled = tile(length)
        return tiled and feature(tiled)

    for low, end in itertools.pairwise(tried):
        for _ in range(_MOST_CHANGES):
            if value_at(low) == value_at(end):
                break
            high = end
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (middle, high) if value_at(middle) == value_at(low) else (low, middle)
            yield low
            low = high
