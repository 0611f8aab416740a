"""Running a call through CANN's own functions, as a test program would."""

import itertools
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import Array
from opsim.shapes import Shape
from opsim.status import describe_status
from opsim_cases.model import NullPointer
from opsim_harness.backends.arena import COPY_BYTES, GUARD_BYTES, Arena, padding_after
from opsim_harness.backends.handles import Cleanup, Handles
from opsim_harness.backends.protocol import (
    TIMEOUT_STATUSES,
    Backend,
    MissingFunction,
    Outcome,
    PaddingWrite,
    Watch,
    describe_impossible_shape,
)
from opsim_harness.backends.storage_views import room_in

_TIMED_SYNC = "aclrtSynchronizeStreamWithTimeout"
_TO_DEVICE, _TO_HOST = 1, 2
_SMALLEST_BUFFER, _LARGEST_KEPT_BUFFER = 1 << 20, 64 << 20
_MOST_CHANGES_DESCRIBED = 1 << 20


class _RuntimeFailure(Exception):
    def __init__(self, function: str, status: int) -> None:
        self.function, self.status = function, status


class Driver(Backend):
    """`acl` has CANN's functions in the form in which `import opsim` offers them."""

    def __init__(self, acl: Any, timeout: float, watch: Watch, device: int = 0) -> None:
        self._acl, self._watch, self._device = acl, watch, device
        self._timeout_ms = min(max(round(timeout * 1000), 1), 2**31 - 1)
        self._stream: Any = None
        self._is_device_set = False
        self._buffers: dict[str, tuple[int, int]] = {}  # kept between cases: address and size

    def execute(
        self, call: Call, operands: Sequence[Any] | None, fill: int, null: NullPointer | None
    ) -> Outcome:
        outcome = Outcome()
        cleanup: Cleanup = []
        try:
            self._execute(call, operands, fill, null, outcome, cleanup)
        except _RuntimeFailure as failure:
            outcome.failed_call, outcome.failed_status = failure.function, failure.status
        except MissingFunction as missing:
            outcome.skip = "missing-binary", f"no library exports {missing}"
        if outcome.status or outcome.launch_status or outcome.failed_call:
            outcome.message = (self._optional("aclGetRecentErrMsg") or "").strip()
        # After a timeout the device may still be using all of it; the worker ends instead.
        if outcome.failed_status not in TIMEOUT_STATUSES:
            for destroy, handle in cleanup:
                self._optional(destroy, handle)
            if outcome.failed_call and outcome.failed_call.startswith("aclrtSynchronize"):
                # A stream that has faulted is not used again.
                self._optional("aclrtDestroyStreamForce", self._stream)
                self._stream = None
        self._watch(None)
        return outcome

    def check_health(self) -> str | None:
        try:
            self._connect()
            address = self._buffer("tensors", GUARD_BYTES, [])
            self._fill(address, GUARD_BYTES, 1)
            self._synchronize(self._stream)
            return (
                None if self._download(address, GUARD_BYTES).min() == 1 else "its memory does not read back"
            )
        except _RuntimeFailure as failure:
            return f"{failure.function} returned {describe_status(failure.status)}"

    def close(self) -> None:
        for address, _ in self._buffers.values():
            self._optional("aclrtFree", address)
        if self._stream is not None:
            self._optional("aclrtDestroyStream", self._stream)
        if self._is_device_set:
            self._optional("aclrtResetDevice", self._device)
        self._optional("aclFinalize")

    def plan(self, first_phase: Callable[[], Any], outcome: Outcome) -> Any:
        """Run the first phase, and return the executor."""
        outcome.status, outcome.workspace_size, executor = first_phase()
        return executor

    def _execute(
        self,
        call: Call,
        operands: Sequence[Any] | None,
        fill: int,
        null: NullPointer | None,
        outcome: Outcome,
        cleanup: Cleanup,
    ) -> None:
        api, arena = call.signature.name, Arena(call, fill)
        self._connect()
        # A call that is never launched needs addresses, but no memory behind them.
        is_launched = operands is not None or (null or "").startswith("launch")
        base = self._buffer(
            "tensors", arena.size if is_launched else min(arena.size, _LARGEST_KEPT_BUFFER), cleanup
        )
        if operands is not None:
            arena.load(operands)
            for start in range(0, arena.size, COPY_BYTES):
                image = arena.image(start, min(start + COPY_BYTES, arena.size))
                self._call("aclrtMemcpy", base + start, image.size, image, image.size, _TO_DEVICE)
        args = call.args
        self._watch("aclCreateTensor")
        handles = Handles(self._acl, arena, base, cleanup)
        arguments = [handles.make(param, args[param.name]) for param in call.signature.params]
        # Errors pile up until they are read, and even a call that succeeds may leave some behind.
        self._optional("aclGetRecentErrMsg")
        self._watch(first_phase := f"{api}GetWorkspaceSize")
        nulls: dict[str, None] = {null: None} if null in ("workspaceSize", "executor") else {}
        executor = self.plan(partial(getattr(self._acl, first_phase), *arguments, **nulls), outcome)
        if outcome.status:
            return
        if null == "launch.executor" or (operands is None and null != "launch.workspace"):
            cleanup.append(("aclDestroyAclOpExecutor", executor))
            if null != "launch.executor":
                return
            executor = None
        size, workspace = outcome.workspace_size, None
        if null == "launch.workspace":
            size = size or GUARD_BYTES
        elif size:
            guarded = self._buffer("workspace", size + 2 * GUARD_BYTES, cleanup)
            self._fill(guarded, size + 2 * GUARD_BYTES, fill)
            workspace = guarded + GUARD_BYTES
        stream = None if null == "launch.stream" else self._stream
        self._watch(api)
        outcome.launch_status = getattr(self._acl, api)(workspace, size, executor, stream)
        # A launch that fails may have queued its first kernels, which must not run into the next case.
        self._synchronize(stream)
        if operands is not None and not outcome.launch_status:
            self._read_back(arena, base, self._read_shapes(arena, handles, outcome), outcome)
            if workspace is not None and not outcome.stray_write:
                self._check_workspace(workspace, padding_after(size, call.soc), fill, outcome)

    def _buffer(self, purpose: str, size: int, cleanup: Cleanup) -> int:
        if size > _LARGEST_KEPT_BUFFER:
            cleanup.append(("aclrtFree", self._call("aclrtMalloc", size, 0)))
            return int(cleanup[-1][1])
        if self._buffers.get(purpose, (0, 0))[1] < size:
            if purpose in self._buffers:
                self._call("aclrtFree", self._buffers.pop(purpose)[0])
            room = min(max(2 * size, _SMALLEST_BUFFER), _LARGEST_KEPT_BUFFER)
            self._buffers[purpose] = self._call("aclrtMalloc", room, 0), room
        return self._buffers[purpose][0]

    def _read_shapes(self, arena: Arena, handles: Handles, outcome: Outcome) -> dict[str, Shape]:
        """Ask for the shape of each output that the values size, and return those that are possible."""
        shapes = {}
        for slot in arena.slots.values():
            if slot.is_sized_by_values:
                shape = tuple(self._call("aclGetViewShape", handles.tensors[slot.name]))
                if problem := describe_impossible_shape(slot.name, shape, room_in(slot.spec)):
                    outcome.impossible_shape = problem
                else:
                    shapes[slot.name] = shape
        return shapes

    def _read_back(self, arena: Arena, base: int, shapes: dict[str, Shape], outcome: Outcome) -> None:
        # A small arena comes back in one copy. Of a large one only the outputs are kept whole.
        first_kept = 0 if arena.size <= COPY_BYTES else arena.outputs_start
        kept = self._download(base + first_kept, arena.size - first_kept)
        outcome.outputs = arena.take_outputs(kept[arena.outputs_start - first_kept :], shapes)
        if not first_kept and kept.tobytes() == arena.image(0, arena.size).tobytes():
            return
        starts = [*range(0, first_kept, COPY_BYTES), *range(first_kept, arena.size, COPY_BYTES)]
        changes: list[Array] = []
        for start, stop in itertools.pairwise([*starts, arena.size]):
            if start >= first_kept:
                after = kept[start - first_kept : stop - first_kept]
            else:
                after = self._download(base + start, stop - start)
            image = arena.image(start, stop)
            # As words, which numpy compares faster than bytes.
            if (after.view(np.uint64) != image.view(np.uint64)).any() and sum(
                map(len, changes)
            ) < _MOST_CHANGES_DESCRIBED:
                changes.append(np.flatnonzero(after != image) + start)
        if changes:
            arena.describe_changes(np.concatenate(changes), outcome)

    def _check_workspace(self, workspace: int, padding: int, fill: int, outcome: Outcome) -> None:
        size, untouched = outcome.workspace_size, bytes([fill])
        before = self._download(workspace - GUARD_BYTES, GUARD_BYTES).tobytes()
        after = self._download(workspace + size, GUARD_BYTES).tobytes()
        if before == after == untouched * GUARD_BYTES:
            return
        is_before = before != untouched * GUARD_BYTES
        where = "before" if is_before else "past the end of"
        detail = f"Bytes were written {where} the {size:,}-byte workspace that the first phase asked for."
        if is_before or after[padding:].strip(untouched):
            outcome.stray_write = detail
        else:
            outcome.padding_writes = [*outcome.padding_writes, PaddingWrite("the workspace", detail)]

    def _connect(self) -> None:
        if not self._is_device_set:
            self._call("aclrtSetDevice", self._device)
            self._is_device_set = True
            # A hung kernel would otherwise hold its cores for up to 18 minutes after we have given up on it.
            self._optional("aclrtSetOpExecuteTimeOut", math.ceil(self._timeout_ms / 1000))
        if self._stream is None:
            self._stream = self._call("aclrtCreateStream")

    def _synchronize(self, stream: Any) -> None:
        """Older toolkits have no timed sync; the parent's watch on this process then sets the limit."""
        if hasattr(self._acl, _TIMED_SYNC):
            self._call(_TIMED_SYNC, stream, self._timeout_ms)
        else:
            self._call("aclrtSynchronizeStream", stream)

    def _fill(self, address: int, size: int, byte: int) -> None:
        if hasattr(self._acl, "aclrtMemset"):
            self._call("aclrtMemset", address, size, byte, size)
        else:
            self._call("aclrtMemcpy", address, size, np.full(size, byte, np.uint8), size, _TO_DEVICE)

    def _optional(self, function: str, *arguments: Any) -> Any:
        """Make a call that no verdict depends on, and that a small library may lack."""
        self._watch(function)
        found = getattr(self._acl, function, None)
        return found and found(*arguments)

    def _download(self, address: int, size: int) -> Array:
        host = np.empty(size, np.uint8)
        self._call("aclrtMemcpy", host, size, address, size, _TO_HOST)
        return host

    def _call(self, function: str, *arguments: Any) -> Any:
        self._watch(function)
        result = getattr(self._acl, function)(*arguments)
        status = result[0] if type(result) is tuple else result
        if status:
            raise _RuntimeFailure(function, status)
        return None if status is result else result[1]
