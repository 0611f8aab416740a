"""The simulated machine: its configuration, and the state that all runtime calls share."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from opsim.dtypes import Array
from opsim.runtime.binaries import Binaries
from opsim.runtime.errors import AclError
from opsim.runtime.memory import DeviceMemory
from opsim.runtime.streams import Context, Stream
from opsim.socs import Soc
from opsim.status import Status


class _ThreadState(threading.local):
    context: Context | None = None


class Machine:
    def __init__(
        self, *, soc: Soc, faults: Sequence[Any], binaries: Binaries, devices: int, memory: int
    ) -> None:
        self.soc = soc
        self.faults = faults  # the runtime asks only whether they fail allocations; launches do the rest
        self.binaries = binaries
        self.device_count = devices
        self.memory = DeviceMemory(memory)
        self.pinned: dict[int, Array] = {}  # host address to buffer
        self.init_count = 0
        self.init_config: object = None
        self.is_finalized = False
        self.contexts: list[Context] = []
        self.device_references: dict[int, int] = {}
        self.thread = _ThreadState()
        self.lock = threading.RLock()
        self.changed = threading.Condition(self.lock)

    def context(self) -> Context:
        context = self.thread.context
        if context is None or context.is_destroyed:
            raise AclError(
                Status.ACL_ERROR_RT_CONTEXT_NULL,
                "This thread has no current context; call aclrtSetDevice or aclrtCreateContext first.",
            )
        return context

    def stream(self, handle: object, *, must_be_ours: bool = True) -> Stream:
        """Return the live stream behind `handle`. None is the current context's default stream."""
        context = self.context()
        if handle is None:
            return context.default_stream
        if not isinstance(handle, Stream) or handle.is_destroyed:
            raise AclError(Status.ACL_ERROR_RT_STREAM_CONTEXT, "stream is not a live stream.")
        if must_be_ours and handle.context is not context:
            raise AclError(Status.ACL_ERROR_RT_STREAM_CONTEXT, "stream belongs to another context.")
        return handle

    def wait(self, stream: Stream, is_done: Callable[[], bool], timeout_ms: int = -1) -> bool:
        """Block until `is_done`, letting other threads in. False if the timeout expires first."""
        if is_done():
            return True
        aborts = stream.aborts
        seconds = None if timeout_ms < 0 or stream.ignores_timeouts else timeout_ms / 1000
        finished = self.changed.wait_for(lambda: stream.aborts != aborts or is_done(), seconds)
        if stream.aborts != aborts:
            raise AclError(Status.ACL_ERROR_RT_STREAM_ABORT, "The stream was aborted while this call waited.")
        return finished


_current: Machine | None = None
_make_default: Callable[[], Machine]


def current() -> Machine:
    return _current or _make_default()


def use(machine: Machine) -> None:
    global _current
    _current = machine


def default_to(configure: Callable[[], Machine]) -> None:
    """Say what builds and installs a machine if the first call finds none."""
    global _make_default
    _make_default = configure
