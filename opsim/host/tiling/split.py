"""What every tiler is told, and the two cuts that they all make."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from opsim.nn.objects import Tensor
from opsim.runtime.errors import AclError
from opsim.shapes import Shape, ceil_div, round_up
from opsim.status import Status

SYSTEM_WORKSPACE = 16 << 20
MIN_BYTES_PER_CORE = 4096
VECTOR_BYTES = 256


class TilingContext(msgspec.Struct, gc=False):
    kernel: str
    cores: int
    ub_bytes: int
    inputs: Sequence[Tensor]
    outputs: Sequence[Tensor]
    attributes: Mapping[str, Any]

    def failure(self, cause: str) -> AclError:
        message = f"Tiling {self.kernel} failed, output dtype {self.outputs[0].dtype}: {cause}."
        return AclError(Status.ACLNN_ERR_INNER_TILING_ERROR, message, "EZ1008")

    def cores_for(self, byte_count: int) -> int:
        return min(self.cores, ceil_div(byte_count, MIN_BYTES_PER_CORE))

    def capacity(self, buffers: int, narrowest: int, widest: int, reserved: int = 0) -> int:
        """Elements in one UB pass: whole vectors, with room for every buffer at the widest dtype."""
        per_vector = VECTOR_BYTES // narrowest
        return (self.ub_bytes - reserved) // (buffers * widest) // per_vector * per_vector


def working_width(tensor: Tensor) -> int:
    if tensor.dtype.kind == "float":
        return max(tensor.dtype.size, 4)
    return tensor.dtype.size


def share(extent: Shape, cores: int, grains: Shape) -> Shape:
    """Return one core's block. Outer axes are cut first, each in multiples of its grain."""
    block = []
    for length, grain in zip(extent, grains):
        block.append(min(length, round_up(ceil_div(length, cores), grain)))
        cores //= ceil_div(length, block[-1])
    return tuple(block)


def fit(block: Shape, capacity: int) -> Shape:
    """The largest tile of at most `capacity` elements that keeps inner axes whole."""
    if math.prod(block) <= capacity:
        return block
    tile: Shape = ()
    for length in reversed(block):
        tile = (min(length, capacity), *tile)
        capacity //= tile[0]
    return tile
