"""The bytes that a call reads or writes, and whether two such sets meet."""

import enum
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from opsim.dtypes import Array, storage_bytes
from opsim.nn.objects import Tensor
from opsim.packing import byte_span
from opsim.shapes import Shape

_MOST_CANDIDATES = 100_000  # that numpy may try; the problem is NP-complete


class Region(NamedTuple):
    """The bytes from `start` to `stop`; or, with a shape, those that its strides reach from `start`."""

    start: int
    stop: int
    shape: Shape = ()
    strides: Shape = ()  # in bytes

    def overlaps(self, other: "Region") -> bool:
        """Tell whether a byte lies in both. Views that are too intricate to tell are taken to be apart."""
        if self.stop <= other.start or other.stop <= self.start:
            return False
        if not self.shape and not other.shape:
            return True
        try:
            return np.shares_memory(self._as_array(), other._as_array(), max_work=_MOST_CANDIDATES)  # type: ignore[arg-type, unused-ignore]
        except (np.exceptions.TooHardError, OverflowError, ValueError):
            return False

    def _as_array(self) -> Array:
        """Make an array that is good only for its addresses: nothing lies there in this process."""
        interface = {
            "version": 3,
            "typestr": "|u1",
            "data": (self.start, True),
            "shape": self.shape or (self.stop - self.start,),
            "strides": self.strides or None,
        }
        return np.asarray(SimpleNamespace(__array_interface__=interface))


def region_of(tensor: Tensor) -> Region:
    start, stop = byte_span(tensor.dtype, *tensor.span)
    whole = Region(tensor.address + start, tensor.address + stop)
    if tensor.is_contiguous:
        return whole
    bits = tensor.dtype.bits
    axes = sorted((abs(stride), length) for length, stride in zip(tensor.shape, tensor.strides) if length > 1)
    # Elements that are two to a byte can be told apart only in runs that begin at whole bytes.
    run = axes.pop(0)[1] if bits < 8 and axes[0][0] == 1 else 1
    if any(stride * bits % 8 for stride, _ in axes) or tensor.span[0] * bits % 8:
        return whole
    return whole._replace(
        shape=(*(length for _, length in axes), storage_bytes(tensor.dtype, run)),
        strides=(*(stride * bits // 8 for stride, _ in axes), 1),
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
        """Tell whether the order of the two matters, given that they lie in one block."""
        if self.use is Use.READ and other.use is Use.READ:
            return False
        return self.region.overlaps(other.region)
