"""Device memory: allocations behind addresses that mean nothing to the host."""

import bisect
import contextlib
import mmap

import numpy as np

from opsim.dtypes import Array
from opsim.runtime.errors import AclError
from opsim.shapes import round_up
from opsim.status import Status

_FIRST_ADDRESS = 0x12C0_0000_0000
_ALIGNMENT = 512
_UNINITIALISED = 0xCD
_EAGER_FILL_BYTES = 1 << 16
_HUGE_PAGES_FROM = 1 << 20  # bytes touched at once; small pages would cost more in faults than in copying


class Allocation:
    """Bytes whose large fills wait until somebody looks, so an untouched 16 MiB workspace costs nothing."""

    __slots__ = ("_buffer", "_bytes", "_pending_fills", "address", "device", "requested", "size")

    def __init__(self, address: int, size: int, requested: int, device: int) -> None:
        """`size` is `requested` and its padding."""
        self.address, self.size, self.requested, self.device = address, size, requested, device
        # An anonymous mapping commits only the pages that are touched.
        is_large = size > _EAGER_FILL_BYTES
        self._buffer = mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE) if is_large else bytearray(size)
        self._bytes = np.frombuffer(self._buffer, np.uint8)
        self._pending_fills: list[tuple[int, int, int]] = []
        self.fill(0, size, _UNINITIALISED)

    def fill(self, start: int, stop: int, byte: int) -> None:
        self._settle_fills(start, stop, will_overwrite=True)
        if stop - start <= _EAGER_FILL_BYTES:
            self._bytes[start:stop].fill(byte)
        else:
            self._pending_fills.append((start, stop, byte))

    def access(self, start: int, stop: int, will_overwrite: bool = False) -> Array:
        if stop - start >= _HUGE_PAGES_FROM and isinstance(self._buffer, mmap.mmap):
            with contextlib.suppress(AttributeError, OSError):  # only some kernels have them
                self._buffer.madvise(mmap.MADV_HUGEPAGE)
        for low, high, _ in self._pending_fills:
            if low < stop and start < high:
                self._settle_fills(start, stop, will_overwrite)
                break
        return self._bytes[start:stop]

    def _settle_fills(self, start: int, stop: int, will_overwrite: bool) -> None:
        for fill in self._pending_fills[:]:
            low, high, byte = fill
            if low < stop and start < high:
                self._pending_fills.remove(fill)
                if not will_overwrite:
                    self._bytes[max(low, start) : min(high, stop)] = byte
                for before, after in ((low, start), (stop, high)):
                    if after - before > _EAGER_FILL_BYTES:
                        self._pending_fills.append((before, after, byte))
                    elif after > before:
                        self._bytes[before:after] = byte


class DeviceMemory:
    """One address space for all devices. Addresses are never reused, so a stale one is always noticed."""

    def __init__(self, bytes_per_device: int) -> None:
        self.capacity = bytes_per_device
        self._used: dict[int, int] = {}
        self._starts: list[int] = []
        self._allocations: dict[int, Allocation] = {}
        self._next_address = _FIRST_ADDRESS
        self._recent: Allocation | None = None  # most calls stay within one

    def free_bytes(self, device: int) -> int:
        return self.capacity - self._used.get(device, 0)

    def allocate(self, size: int, requested: int, device: int) -> int:
        available = self.free_bytes(device)
        if size > available:
            raise out_of_memory(f"{size} bytes were asked of device {device}, which has {available} free.")
        try:
            allocation = Allocation(self._next_address, size, requested, device)
        except OSError as error:
            raise out_of_memory(f"The host cannot back {size} bytes of simulated memory: {error}.") from error
        self._next_address += round_up(size, _ALIGNMENT) + _ALIGNMENT
        self._starts.append(allocation.address)
        self._allocations[allocation.address] = allocation
        self._used[device] = self._used.get(device, 0) + size
        return allocation.address

    def free(self, address: int) -> None:
        allocation = self._allocations.pop(address, None)
        if allocation is None:
            raise AclError(
                Status.ACL_ERROR_RT_PARAM_INVALID,
                f"{address:#x} is not the start of a live allocation; it may have been freed already.",
            )
        self._recent = None
        del self._starts[bisect.bisect_left(self._starts, address)]
        self._used[allocation.device] -= allocation.size

    def access(self, address: int, count: int, will_overwrite: bool = False) -> Array:
        allocation, start = self.locate(address, count)
        return allocation.access(start, start + count, will_overwrite)

    def fill(self, address: int, count: int, byte: int) -> None:
        allocation, start = self.locate(address, count)
        allocation.fill(start, start + count, byte)

    @property
    def allocations(self) -> list[Allocation]:
        return list(self._allocations.values())

    def is_device_address(self, address: int) -> bool:
        """Tell whether it lies among the addresses issued so far, live or not."""
        return _FIRST_ADDRESS <= address < self._next_address

    def find(self, address: int) -> Allocation | None:
        position = bisect.bisect_right(self._starts, address)
        allocation = self._allocations[self._starts[position - 1]] if position else None
        return allocation if allocation and address < allocation.address + allocation.size else None

    def locate(self, address: int, count: int) -> tuple[Allocation, int]:
        """Find the allocation that holds all of the range, and the range's offset in it."""
        allocation = self._recent
        if allocation is not None and 0 <= (start := address - allocation.address) < allocation.size - count:
            return allocation, start
        allocation = self._recent = self.find(address)
        if allocation is None:
            cause = (
                "was freed, or lies outside its allocation"
                if self.is_device_address(address)
                else "is not device memory"
            )
            raise AclError(Status.ACL_ERROR_RT_PARAM_INVALID, f"Address {address:#x} {cause}.")
        start = address - allocation.address
        if start + count > allocation.size:
            raise AclError(
                Status.ACL_ERROR_RT_PARAM_INVALID,
                f"{count} bytes at offset {start} run past the end of the {allocation.size}-byte "
                f"allocation at {allocation.address:#x}.",
            )
        return allocation, start


def out_of_memory(message: str) -> AclError:
    return AclError(Status.ACL_ERROR_RT_MEMORY_ALLOCATION, message, "EL0004")
