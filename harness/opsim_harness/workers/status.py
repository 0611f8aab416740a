"""What a worker is doing, in memory that its parent can read even after a crash."""

import mmap
import struct
import time
from typing import NamedTuple

NO_JOB = -1


class Activity(NamedTuple):
    job: int  # counted from 0 for each worker
    serial: int  # changes with every call, so that the parent can tell a stuck call from many quick ones
    began: float  # when the job began
    call: str  # empty while the harness itself works


class SharedWorkerStatus:
    _LAYOUT = struct.Struct("qqd96s")

    def __init__(self) -> None:
        self._memory = mmap.mmap(-1, self._LAYOUT.size)
        self._serial = 0
        self.begin(NO_JOB)

    def begin(self, job: int) -> None:
        self._job, self.began = job, time.time()
        self.write(None)

    def write(self, call: str | None) -> None:
        self._serial += 1
        self._LAYOUT.pack_into(
            self._memory, 0, self._job, self._serial, self.began, call.encode() if call else b""
        )

    def read(self) -> Activity:
        job, serial, began, call = self._LAYOUT.unpack_from(self._memory)
        return Activity(job, serial, began, call.rstrip(b"\0").decode(errors="replace"))


def seconds_since(began: float) -> float:
    return round(max(time.time() - began, 0.0), 6)
