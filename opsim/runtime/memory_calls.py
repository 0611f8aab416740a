"""Allocation, copy and fill. A device pointer is an int; a host pointer is any contiguous buffer."""

from functools import partial
from typing import Any

import numpy as np

from opsim.dtypes import Array
from opsim.runtime.calls import acl_call, integer, invalid_param, rt_invalid_param
from opsim.runtime.enums import MemcpyKind, MemMallocPolicy
from opsim.runtime.errors import AclError
from opsim.runtime.machine import Machine
from opsim.runtime.memory import out_of_memory
from opsim.runtime.streams import Stream
from opsim.shapes import round_up
from opsim.status import Status


class ForeignMemory:
    """Host memory of another process. Not an ABC, whose isinstance would slow every copy."""

    is_pinned: bool

    def read_into(self, target: Array) -> None:
        raise NotImplementedError

    def write(self, source: Array) -> None:
        raise NotImplementedError


Pointer = int | Array | ForeignMemory  # an int is a device address
_ADDRESSES, _BYTE = (int, np.integer), np.dtype(np.uint8)
_BLOCK = 32
_HOST_ALIGNMENT = 64
_UNPADDED = (MemMallocPolicy.ACL_MEM_MALLOC_HUGE1G_ONLY, MemMallocPolicy.ACL_MEM_MALLOC_HUGE1G_ONLY_P2P)


@acl_call(outputs=1)
def aclrtMalloc(state: Machine, size: int, policy: int = 0) -> int:
    is_padded = not state.soc.is_regbase and integer("policy", policy) & 0xFF not in _UNPADDED
    return _allocate(state, size, _BLOCK if is_padded else 0)


@acl_call(outputs=1)
def aclrtMallocAlign32(state: Machine, size: int, policy: int = 0) -> int:
    return _allocate(state, size, 0)


def _allocate(state: Machine, size: int, padding: int) -> int:
    padded_size = round_up(integer("size", size, minimum=1), _BLOCK) + padding
    device = state.context().device
    if any(fault.fails_allocations for fault in state.faults):
        raise out_of_memory(f"{size} bytes could not be allocated (injected fault).")
    return state.memory.allocate(padded_size, size, device)


@acl_call()
def aclrtFree(state: Machine, devPtr: int) -> None:
    if devPtr is None or not integer("devPtr", devPtr):
        raise invalid_param("devPtr must not be null.")
    state.memory.free(int(devPtr))


@acl_call(outputs=2)
def aclrtGetMemInfo(state: Machine, attr: int = 1) -> tuple[int, int]:
    """Free and total bytes of the current device."""
    return state.memory.free_bytes(state.context().device), state.memory.capacity


@acl_call(outputs=1)
def aclrtMallocHost(state: Machine, size: int) -> Array:
    count = integer("size", size, minimum=1)
    try:
        spare = np.empty(count + _HOST_ALIGNMENT, np.uint8)
    except (MemoryError, ValueError) as error:
        raise out_of_memory(f"{count} bytes of host memory could not be allocated.") from error
    buffer = spare[-spare.ctypes.data % _HOST_ALIGNMENT :][:count]
    state.pinned[buffer.ctypes.data] = buffer
    return buffer


@acl_call()
def aclrtFreeHost(state: Machine, hostPtr: Array) -> None:
    buffer = _pointer(state, "hostPtr", hostPtr, 0)
    if not isinstance(buffer, np.ndarray) or state.pinned.pop(buffer.ctypes.data, None) is None:
        raise rt_invalid_param("hostPtr is not live memory from aclrtMallocHost.")


@acl_call()
def aclrtMemcpy(state: Machine, dst: Any, destMax: int, src: Any, count: int, kind: int = 4) -> None:
    """Copies at once, without waiting for any stream. The direction comes from the pointers."""
    if integer("count", count, minimum=0):
        _copy(state, *_copy_ends(state, dst, destMax, src, count, kind, highest_kind=5), count)


@acl_call()
def aclrtMemcpyAsync(
    state: Machine, dst: Any, destMax: int, src: Any, count: int, kind: int, stream: Stream | None
) -> None:
    if not integer("count", count, minimum=0):
        return
    ends = _copy_ends(state, dst, destMax, src, count, kind, highest_kind=7)
    queue = state.stream(stream)
    if kind == MemcpyKind.ACL_MEMCPY_HOST_TO_HOST:
        raise AclError(Status.ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "A host-to-host copy cannot be asynchronous.")
    queue.tasks.append(partial(_copy, state, *ends, count))
    if not all(isinstance(end, int) or _is_pinned(state, end) for end in ends):
        state.wait(queue, queue.advance)


@acl_call()
def aclrtMemset(state: Machine, devPtr: Any, maxCount: int, value: int, count: int) -> None:
    if integer("count", count, minimum=0):
        _fill(state, _fill_target(state, devPtr, maxCount, count), integer("value", value), count)


@acl_call()
def aclrtMemsetAsync(
    state: Machine, devPtr: Any, maxCount: int, value: int, count: int, stream: Stream | None
) -> None:
    if integer("count", count, minimum=0):
        target = _fill_target(state, devPtr, maxCount, count)
        state.stream(stream).tasks.append(partial(_fill, state, target, integer("value", value), count))


def _copy_ends(
    state: Machine, dst: Any, dest_max: int, src: Any, count: int, kind: int, highest_kind: int
) -> tuple[Pointer, Pointer]:
    if dst is None or src is None:
        raise invalid_param(f"{'dst' if dst is None else 'src'} must not be null.")
    if not 0 <= integer("kind", kind) <= highest_kind:
        raise invalid_param(f"kind must be in [0, {highest_kind}], not {kind}.")
    if count > integer("destMax", dest_max):
        raise rt_invalid_param(f"count ({count}) must not exceed destMax ({dest_max}).")
    state.context()
    return _pointer(state, "dst", dst, count, is_written=True), _pointer(state, "src", src, count)


def _fill_target(state: Machine, pointer: Any, max_count: int, count: int) -> Pointer:
    target = _pointer(state, "devPtr", pointer, count, is_written=True)
    if count > integer("maxCount", max_count):
        raise rt_invalid_param(f"count ({count}) must not exceed maxCount ({max_count}).")
    return target


def _pointer(state: Machine, name: str, pointer: Any, count: int, is_written: bool = False) -> Pointer:
    if isinstance(pointer, _ADDRESSES) or pointer is None:
        if not pointer:
            raise invalid_param(f"{name} must not be null.")
        state.memory.locate(address := int(pointer), count)
        return address
    if isinstance(pointer, ForeignMemory):
        return pointer
    try:
        buffer = _bytes_of(pointer)
    except (TypeError, ValueError, BufferError):
        raise invalid_param(f"{name} must be a device address or a contiguous host buffer.") from None
    if count > buffer.size:
        raise rt_invalid_param(f"{count} bytes run past the end of {name}, a {buffer.size}-byte host buffer.")
    if is_written and not buffer.flags.writeable:
        raise rt_invalid_param(f"{name} is a read-only host buffer.")
    return buffer[:count]


def _bytes_of(buffer: Any) -> Array:
    if not isinstance(buffer, np.ndarray) or not buffer.flags.c_contiguous:
        return np.frombuffer(buffer, np.uint8)
    return buffer if buffer.ndim == 1 and buffer.dtype is _BYTE else buffer.reshape(-1).view(_BYTE)


def _is_pinned(state: Machine, buffer: Array | ForeignMemory) -> bool:
    if isinstance(buffer, ForeignMemory):
        return buffer.is_pinned
    return any(np.may_share_memory(buffer, pinned) for pinned in state.pinned.values())


def _copy(state: Machine, dst: Pointer, src: Pointer, count: int) -> None:
    source = state.memory.access(src, count) if isinstance(src, int) else src
    target = state.memory.access(dst, count, will_overwrite=True) if isinstance(dst, int) else dst
    if not isinstance(source, np.ndarray):
        staged = target if isinstance(target, np.ndarray) else np.empty(count, np.uint8)
        source.read_into(staged)
        source = staged
    if not isinstance(target, np.ndarray):
        target.write(source)
    elif target is not source:
        target[...] = source


def _fill(state: Machine, target: Pointer, value: int, count: int) -> None:
    if isinstance(target, int):
        state.memory.fill(target, count, value & 0xFF)
    else:
        _copy(state, target, np.full(count, value & 0xFF, np.uint8), count)
