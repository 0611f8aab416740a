"""What the host tells a kernel about how its work is cut."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from opsim.shapes import Shape, ceil_div

Tile = tuple[slice, ...]


@dataclass(slots=True, kw_only=True)
class Tiling:
    """The payload is for the kernel alone. The executor, the plan and the routing never look into it."""

    block_count: int  # the cores that are launched
    key: int = 0
    workspace: int = 0  # in bytes
    payload: object = b""  # plain bytes, as from a tiling function in C++, or an object such as Boxes

    def __str__(self) -> str:
        data = f"{len(self.payload)} bytes of data" if isinstance(self.payload, bytes) else self.payload
        return f"tiling key {self.key}, {self.block_count} block(s), {data}, workspace {self.workspace}"


@dataclass(slots=True)
class Boxes:
    """A payload that cuts an iteration space into a block for each core, and each block into UB tiles."""

    extent: Shape
    block: Shape
    tile: Shape
    ub_bytes: int
    operand_extents: tuple[Shape, ...] = ()  # each input in the iteration space; 1 where it is broadcast

    def tiling(self, *, key: int = 0, workspace: int = 0) -> Tiling:
        """Make the tiling that launches a core for each block."""
        block_count = math.prod(map(ceil_div, self.extent, self.block))
        return Tiling(block_count=block_count, key=key, workspace=workspace, payload=self)

    def tiles(self, block_count: int) -> Iterator[Tile]:
        """Yield the tiles of the first `block_count` blocks."""
        corners = itertools.product(*[range(0, size, step) for size, step in zip(self.extent, self.block)])
        for corner in itertools.islice(corners, block_count):
            cuts = []
            for start, size, block, tile in zip(corner, self.extent, self.block, self.tile):
                stop = min(start + block, size)
                cuts.append([slice(at, min(at + tile, stop)) for at in range(start, stop, tile)])
            yield from itertools.product(*cuts)

    def __str__(self) -> str:
        loops = math.prod(map(ceil_div, self.block, self.tile))
        return f"each {list(self.block)}, {loops} UB loop(s) of {list(self.tile)} in {self.ub_bytes} bytes"
