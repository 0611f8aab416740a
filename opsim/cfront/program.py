"""One thread of a C program, seen from the simulator: its memory, and the socket on which it waits."""

import enum
import os
import select
import socket
import struct
import time

import numpy as np

from opsim.dtypes import Array
from opsim.runtime.calls import rt_invalid_param
from opsim.runtime.errors import AclError
from opsim.runtime.memory_calls import ForeignMemory

_REPLY = struct.Struct("qqq")
_PAGE_BYTES, _LONGEST_TEXT, _LONGEST_REQUEST = 4096, 1 << 24, 2048
_POLL_SECONDS = 1e-4


class Reply(enum.IntEnum):
    """As in glue.c."""

    RETURN = 0
    ALLOCATE = 1
    NEW_ARRAY = 2
    FREE = 3
    ALLOCATE_PAGES = 4
    GUARD = 5
    UNGUARD = 6


class Caller:
    def __init__(self, pid: int, channel: int, memory: int) -> None:
        self.pid = pid
        self.channel = socket.socket(fileno=channel)
        # A file, so that it closes only once no queued copy needs it.
        self._memory = open(memory, "r+b", buffering=0)  # noqa: SIM115
        self._texts: dict[str, int] = {}
        self._poller = select.poll()
        self._poller.register(self.channel, select.POLLIN)

    def receive(self) -> bytes:
        """Return a request, or nothing once the thread has ended. Polling first saves waking a core."""
        deadline = time.perf_counter() + _POLL_SECONDS
        while not self._poller.poll(0) and time.perf_counter() < deadline:
            os.sched_yield()
        return self.channel.recv(_LONGEST_REQUEST)

    def reply(self, kind: Reply, word: int, length: int = 0) -> None:
        self.channel.send(_REPLY.pack(kind, word, length))

    def ask(self, kind: Reply, word: int, length: int = 0) -> int:
        self.reply(kind, word, length)
        return int.from_bytes(self.receive(), "little")

    def read(self, address: int, count: int) -> bytes:
        try:
            content = os.pread(self._memory.fileno(), count, address) if count else b""
        except (OSError, OverflowError, MemoryError):
            content = b""
        if len(content) != count:
            raise _unreachable(address, count)
        return content

    def read_text(self, address: int) -> str:
        """Read up to the NUL a page at a time, since the page after it may not be mapped."""
        text = bytearray()
        while len(text) <= _LONGEST_TEXT:
            at = address + len(text)
            part, end, _ = self.read(at, _PAGE_BYTES - at % _PAGE_BYTES).partition(b"\0")
            text += part
            if end:
                return os.fsdecode(bytes(text))
        raise rt_invalid_param(f"The string at {address:#x} has no end within {_LONGEST_TEXT:,} bytes.")

    def transfer(self, address: int, buffer: "Array | bytes", is_write: bool) -> None:
        move, rest = os.pwritev if is_write else os.preadv, memoryview(buffer)  # type: ignore[arg-type, unused-ignore]
        count = len(rest)
        try:
            while rest and (moved := move(self._memory.fileno(), [rest], address + count - len(rest))):
                rest = rest[moved:]
        except (OSError, OverflowError):
            pass
        if rest:
            raise _unreachable(address, count)

    def lend_text(self, purpose: str, text: str) -> int:
        """A C string that stays valid until the next one for the same purpose."""
        if purpose in self._texts:
            self.ask(Reply.FREE, self._texts.pop(purpose))
        content = text.encode(errors="replace") + b"\0"
        address = self._texts[purpose] = self.ask(Reply.ALLOCATE, len(content))
        self.transfer(address, content, is_write=True)
        return address


class HostPointer(ForeignMemory):
    def __init__(self, caller: Caller, address: int, is_pinned: bool) -> None:
        self.caller, self.address, self.is_pinned = caller, address, is_pinned

    def read_into(self, target: Array) -> None:
        self.caller.transfer(self.address, target, is_write=False)

    def write(self, source: Array) -> None:
        self.caller.transfer(self.address, np.ascontiguousarray(source), is_write=True)


class BadHostPointer(AclError):
    pass


def _unreachable(address: int, count: int) -> AclError:
    message = f"The program has no {count} byte(s) of host memory at {address:#x}."
    return BadHostPointer(rt_invalid_param(message).status, message)
