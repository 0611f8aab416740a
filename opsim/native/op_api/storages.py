"""From the aclTensors of a launch to the plan's tensors: the caller's, temporaries, and host constants."""

import ctypes
import math
from collections.abc import Mapping

import numpy as np

from opsim.dtypes import UINT8, DType, storage_bytes
from opsim.formats import Format
from opsim.native.op_api.messages import TensorMessage
from opsim.native.op_host.codes import DTYPE_BY_CODE, FORMAT_BY_CODE
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.packing import byte_span


class Storages:
    def __init__(self, plan: Plan, callers: Mapping[int, Tensor]) -> None:
        self._plan = plan
        self._callers = callers  # by the pointer that stands for each
        self._temporaries: dict[int, Tensor] = {}  # by the storage's id

    def tensor(self, message: TensorMessage) -> Tensor:
        caller = self._callers.get(message.pointer)
        if caller is not None and _is_unchanged(caller, message):
            return caller
        if message.host_memory:
            owner = _constant(message)
        elif message.is_from_workspace:
            owner = self._temporary(message.storage_id)
        else:
            owner = self._owner_at(message)
        tensor = _view(owner, message)
        if owner.is_temporary:
            # A temporary has room for every view that a launch is given.
            stop = max(tensor.span[1], tensor.offset + math.prod(tensor.storage_shape))
            owner.storage_shape = (max(owner.storage_shape[0], storage_bytes(tensor.dtype, stop)),)
        return tensor

    def move(self, message: TensorMessage) -> None:
        """Follow code that gives a temporary an address after its launch, so that the kernel writes there."""
        temporary = self._temporaries.get(message.storage_id)
        if temporary is not None and not message.is_from_workspace:
            dtype = _dtype(message)
            temporary.moved_to = self._owner_at(message).view((0,), dtype, None, message.storage_offset)

    def write_directly(self, source: Tensor, target: Tensor) -> bool:
        """Spare a copy as CANN does, by laying the temporary where the output is, if nothing can go wrong."""
        temporary = source.base
        if temporary is None or not temporary.is_temporary or temporary.moved_to or target.is_temporary:
            return False
        is_whole = (
            source.offset == 0 and storage_bytes(source.dtype, source.size) == temporary.storage_shape[0]
        )
        if not (is_whole and source.is_contiguous and target.is_contiguous and source.dtype.bits >= 8):
            return False
        if (
            source.dtype is not target.dtype
            or source.size != target.size
            or self._is_needed(temporary, target)
        ):
            return False
        temporary.moved_to = target
        return True

    def _is_needed(self, temporary: Tensor, target: Tensor) -> bool:
        """Tell whether the target's memory is used while the temporary is, other than element by element."""
        start, stop = wanted = _byte_range(target)
        is_live = False
        for step in self._plan.steps:
            is_first = not is_live
            is_live = is_live or any(tensor.base is temporary for tensor in step.outputs + step.inputs)
            for tensor in step.inputs + step.outputs if is_live else ():
                low, high = used = _byte_range(tensor)
                is_in_place = (
                    is_first and step.kernel.is_elementwise and tensor.is_contiguous and used == wanted
                )
                if low < stop and start < high and not is_in_place:
                    return True
        return False

    def _temporary(self, storage_id: int) -> Tensor:
        if storage_id not in self._temporaries:
            self._temporaries[storage_id] = self._plan.temporary((0,), UINT8)
        return self._temporaries[storage_id]

    def _owner_at(self, message: TensorMessage) -> Tensor:
        """Prefer the caller's tensor, whose address a repeatable executor may change later."""
        found = [tensor for tensor in self._callers.values() if tensor.address == message.address]
        return found[0] if found else Tensor((0,), UINT8, address=message.address)


def _dtype(message: TensorMessage) -> DType:
    return DTYPE_BY_CODE.get(message.dtype, DType.UNDEFINED)


def _format(message: TensorMessage) -> Format:
    return FORMAT_BY_CODE.get(message.format, Format.UNDEFINED)


def _is_unchanged(caller: Tensor, message: TensorMessage) -> bool:
    return (
        (caller.shape, caller.storage_shape, caller.address)
        == (message.shape, message.storage_shape, message.address)
        and caller.offset == message.offset + message.storage_offset
        and caller.dtype is _dtype(message)
        and caller.format is _format(message)
        and caller.strides == message.strides
    )


def _view(owner: Tensor, message: TensorMessage) -> Tensor:
    layout = _format(message)
    has_strides = len(message.strides) == len(message.shape) and not layout.is_private
    offset = message.offset + (0 if message.is_from_workspace else message.storage_offset)
    strides = message.strides if has_strides else None
    tensor = owner.view(message.shape, _dtype(message), strides, offset, layout, message.storage_shape)
    tensor.shows_strides = message.shows_strides
    return tensor


def _constant(message: TensorMessage) -> Tensor:
    owner = Tensor((message.host_size,), UINT8)
    owner.constant = np.frombuffer(
        bytearray(ctypes.string_at(message.host_memory, message.host_size)), np.uint8
    )
    owner.name = "a constant"
    return owner


def _byte_range(tensor: Tensor) -> tuple[int, int]:
    """Return the device addresses that the view spans. One in the workspace or on the host has none."""
    owner = tensor.base or tensor
    if owner.moved_to is not None:
        address = _byte_range(owner.moved_to)[0]
    elif owner.is_temporary or owner.constant is not None:
        return 0, 0
    else:
        address = owner.address
    start, stop = byte_span(tensor.dtype, *tensor.span)
    return address + start, address + stop
