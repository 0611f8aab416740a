"""GM as a kernel sees it. Its tensors are copied to addresses that C++ can follow, and copied back."""

import bisect
import ctypes
import mmap
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from opsim.dtypes import BY_NUMPY, Array, DType, pack, unpack
from opsim.native.kernel.events import POISON, Memory

_SLACK_BYTES = 64 << 10  # A kernel that overruns a tensor by less can still finish.
# No other allocation lies this near, so that an address that strays is blamed on the right tensor.
_MARGIN_BYTES = 64 << 20
_SMALLEST_MAPPING, _LARGEST_KEPT_MAPPING = 1 << 20, 64 << 20
_NOWHERE = Memory("", "input", 0, np.empty(0, np.uint8), 0)


class GlobalTensor(NamedTuple):
    name: str
    array: Array
    is_output: bool = False
    storage: int = 0  # Tensors with the same one, unless it is 0, begin at the same address.
    offset: int = 0  # The entry gets an address so many bytes further on.
    is_read: bool = False  # An output's first contents are also an input.


# An argument of an entry. A list is a dynamic operand, None an absent one, and a number is passed as it is.
Argument = GlobalTensor | list[GlobalTensor] | int | None


class _Mapping:
    """Pages that are kept from one launch to the next, since fresh ones cost a fault each."""

    def __init__(self, least_bytes: int) -> None:
        size = max(_SMALLEST_MAPPING, 1 << least_bytes.bit_length())
        flags = mmap.MAP_PRIVATE | getattr(mmap, "MAP_NORESERVE", 0)
        self.bytes = np.frombuffer(mmap.mmap(-1, size + 2 * _MARGIN_BYTES, flags), np.uint8)
        self.bytes = self.bytes[_MARGIN_BYTES:-_MARGIN_BYTES]
        self.address: int = self.bytes.ctypes.data


_spare_mappings: list[_Mapping] = []


class GlobalMemory:
    def __init__(self, arguments: Sequence[Argument], workspace_bytes: int, tiling: bytes) -> None:
        self.memories: list[Memory] = []
        self._mappings: list[_Mapping] = []
        self._by_storage: dict[int, Memory] = {}
        self._outputs: list[tuple[Array, Memory]] = []
        self._largest: dict[int, int] = {}
        for argument in arguments:
            for tensor in argument if isinstance(argument, list) else [argument]:
                if isinstance(tensor, GlobalTensor):
                    self._largest[tensor.storage] = max(
                        tensor.array.nbytes, self._largest.get(tensor.storage, 0)
                    )
        self.addresses = [self._address_of(argument) for argument in arguments]
        self.workspace = self._allocate("workspace", workspace_bytes)
        self.workspace.kind = "workspace"
        self.workspace.bytes.fill(POISON)
        tiling_data = GlobalTensor("tiling", np.frombuffer(tiling, np.uint8))
        self.addresses += [self.workspace.address, self._place(tiling_data).address]
        self._in_order = sorted(self.memories, key=lambda memory: memory.address)
        self._starts = [memory.address - _MARGIN_BYTES for memory in self._in_order]

    def near(self, address: int) -> Memory:
        memory = self._in_order[bisect.bisect_right(self._starts, address) - 1]
        is_near = -_MARGIN_BYTES <= address - memory.address < memory.size + _MARGIN_BYTES
        return memory if is_near else _NOWHERE

    def finish(self) -> None:
        """Copy the outputs back. The memories must not be used afterwards."""
        for array, memory in self._outputs:
            array[...] = unpack(memory.bytes, _dtype_of(array), array.size).reshape(array.shape)
        _spare_mappings.extend(each for each in self._mappings if len(each.bytes) <= _LARGEST_KEPT_MAPPING)

    def _address_of(self, argument: Argument) -> int:
        if argument is None or isinstance(argument, int):
            return argument or 0
        if not isinstance(argument, list):
            return self._place(argument).address + argument.offset
        words = []
        for tensor in argument:
            # A scalar still takes up the word of one dimension.
            words += [tensor.array.ndim | len(argument) << 32, *(tensor.array.shape or [0xFFFFFFFF])]
        words = [8 * (1 + len(words)), *words, *(self._place(tensor).address for tensor in argument)]
        name = argument[0].name.partition("[")[0] if argument else "a list"
        return self._place(GlobalTensor(f"the description of {name}", np.array(words, np.uint64))).address

    def _place(self, tensor: GlobalTensor) -> Memory:
        data = pack(tensor.array)
        memory = self._by_storage.get(tensor.storage)
        if memory is None:
            memory = self._allocate(
                tensor.name, len(data), self._largest[tensor.storage] if tensor.storage else 0
            )
            memory.kind, memory.dtype = "output" if tensor.is_output else "input", _dtype_of(tensor.array)
            memory.bytes[len(data) :] = POISON
            if tensor.storage:
                self._by_storage[tensor.storage] = memory
        if tensor.is_output and (tensor.is_read or memory.kind == "input"):
            memory.kind = "in-place"
        memory.size = max(memory.size, len(data))
        memory.bytes[: len(data)] = data
        if tensor.is_output:
            self._outputs.append((tensor.array, memory))
        return memory

    def _allocate(self, name: str, size: int, room: int = 0) -> Memory:
        capacity = (max(size, room) + _SLACK_BYTES) // 64 * 64
        fitting = [each for each in _spare_mappings if len(each.bytes) >= capacity]
        mapping = min(fitting, key=lambda each: len(each.bytes)) if fitting else _Mapping(capacity)
        if fitting:
            _spare_mappings.remove(mapping)
        self._mappings.append(mapping)
        self.memories.append(Memory(name, "input", size, mapping.bytes[:capacity], mapping.address))
        return self.memories[-1]


def is_in_a_library(address: int) -> bool:
    """A kernel's static arrays lie in its library, as no tensor does."""
    description = (ctypes.c_void_p * 4)()
    return bool(ctypes.CDLL(None).dladdr(ctypes.c_void_p(address), description))


def _dtype_of(array: Array) -> DType:
    return BY_NUMPY[array.dtype]
