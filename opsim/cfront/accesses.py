"""The bytes that a call reads or writes, and whether two such sets meet."""

import enum
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from opsim.dtypes import Array
from opsim.nn.objects import Tensor
from opsim.shapes import Shape, span

_MOST_CANDIDATES = 100_000  # that numpy may try; the problem is NP-complete


class Region(NamedTuple):
    """The bytes from `start` to `stop`; or, with a shape, those that its strides reach from `start`."""

    start: int
    stop: int
    shape: Shape = ()
    strides: Shape = ()  # in bytes

    def overlaps(self, other: "Region") -> bool:
        """Whether a byte lies in both. Views that are too intricate to tell are taken to be apart."""
        if self.stop <= other.start or other.stop <= self.start:
            return False
        if not self.shape and not other.shape:
            return True
        try:
            return np.shares_memory(self._as_array(), other._as_array(), max_work=_MOST_CANDIDATES)  # type: ignore[arg-type, unused-ignore]
        except (np.exceptions.TooHardError, OverflowError, ValueError):
            return False

    def _as_array(self) -> Array:
        """An array that is good only for its addresses: nothing lies there in this process."""
        interface = {
            "version": 3,
            "typestr": "|u1",
            "data": (self.start, True),
            "shape": self.shape or (self.stop - self.start,),
            "strides": self.strides or None,
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))


def region_of(tensor: Tensor) -> Region:
    width = tensor.dtype.size
    if tensor.is_contiguous:
        start = tensor.address + tensor.offset * width
        return Region(start, start + tensor.size * width)
    first, stop = span(tensor.shape, tensor.strides, tensor.offset)
    return Region(
        start=tensor.address + first * width,
        stop=tensor.address + stop * width,
        shape=(*tensor.shape, width),
        strides=(*(abs(stride) * width for stride in tensor.strides), 1),
    )


class Use(enum.IntEnum):
    READ = enum.auto()
    WRITE = enum.auto()
    WORKSPACE = enum.auto()


class Access(NamedTuple):
    what: str  # as a message names it
    block: object  # the allocation of device memory, or of pinned host memory, that it lies in
    region: Region
    use: Use
    is_tensor: bool = False  # of a launch

    def conflicts_with(self, other: "Access") -> bool:
        """Whether the order of the two matters, given that they lie in one block."""
        if self.use is Use.READ and other.use is Use.READ:
            return False
        return self.region.overlaps(other.region)
