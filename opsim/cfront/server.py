"""Serving a C program: each call is unpacked, checked for misuse, and made on the simulator."""

import contextlib
import operator
import socket
import struct
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

from opsim.api import PUBLIC
from opsim.cfront.findings import Misuse
from opsim.cfront.handles import Handles
from opsim.cfront.misuse import MisuseChecker
from opsim.cfront.program import BadHostPointer, Caller, HostPointer, Reply
from opsim.cfront.prototypes import CParam, Prototype, Role, all_prototypes
from opsim.dtypes import BY_CODE, DType, unpack
from opsim.faults.kinds import CALLER
from opsim.nn.entry_points import ENTRY_POINTS
from opsim.nn.executor import Executor
from opsim.nn.plan import Plan
from opsim.registry import SIGNATURES
from opsim.runtime.calls import invalid_param, rt_invalid_param
from opsim.runtime.errors import AclError, report
from opsim.runtime.machine import Machine
from opsim.runtime.memory import out_of_memory
from opsim.runtime.streams import Task
from opsim.status import Status

_NAME_BYTES = 128
_LONGEST_ARRAY = 1 << 24
_PAGE_FAULT = b"page fault"  # as in glue.c
_FIRST_PHASE = "GetWorkspaceSize"
_WORD, _REAL = struct.Struct("q"), struct.Struct("d")


class Server:
    def __init__(
        self,
        machine: Machine,
        announce: Callable[[Misuse], None],
        run_host: Callable[[Callable[[], Any]], Any] = operator.call,
        observe: Callable[[Plan], tuple[Task, Task]] | None = None,
    ) -> None:
        """`observe` gives tasks to run just before and just after each launch."""
        self.checker = MisuseChecker(machine, announce)
        self.apis: set[str] = set()
        self.call_in_progress: str | None = None
        self.serving_thread = 0  # the one that makes that call
        self._machine, self._run_host, self._observe = machine, run_host, observe
        self._prototypes = {name.encode(): prototype for name, prototype in all_prototypes().items()}
        self.handles = Handles()
        self._pinned = self.checker.pinned
        # These serve the calls that a program makes through `opsim_extension`, by name.
        self.extensions: dict[bytes, Callable[[Caller, list[int]], None]] = {}

    def accept(self, control: socket.socket) -> None:
        """Serve each thread of the program from a thread of ours, until the program has ended."""
        while True:
            pid, descriptors, _, _ = socket.recv_fds(control, _WORD.size, 2)
            if not pid:
                return
            caller = Caller(*_WORD.unpack(pid), *descriptors)
            threading.Thread(target=self._serve, args=(caller,), daemon=True).start()

    def finish(self, check_leaks: bool) -> None:
        """Let queued work run, as a device would have."""
        with self._machine.lock:
            for context in self._machine.contexts if self._observe else ():
                for stream in context.streams:
                    stream.advance()
            self._pinned.finish()
            if check_leaks:
                self.checker.check_leaks(self.handles.live())

    def _serve(self, caller: Caller) -> None:
        CALLER.set(caller.pid)
        with caller.channel, contextlib.suppress(ConnectionError):
            while request := caller.receive():
                words = memoryview(request)[_NAME_BYTES:].cast("q").tolist()
                with self._machine.lock:
                    answer = self._answer(caller, request[:_NAME_BYTES].rstrip(b"\0"), words)
                    self._pinned.update_guards(caller)
                caller.reply(Reply.RETURN, answer)

    def _answer(self, caller: Caller, name: bytes, words: list[int]) -> int:
        if name == _PAGE_FAULT:
            return self._pinned.explain_fault(caller.pid, words[0])
        if name in self.extensions:
            return self._extend(caller, name, words)
        prototype = self._prototypes.get(name)
        if prototype is None:
            message = f"This opsim has no {name.decode()}; run `opsim-test sdk` again."
            return report(AclError(Status.ACL_ERROR_API_NOT_SUPPORT, message), name.decode())
        self.call_in_progress, self.serving_thread = prototype.name, threading.get_ident()
        try:
            return self._call(caller, prototype, words)
        except AclError as error:
            if isinstance(error, BadHostPointer):
                self.checker.note("bad-host-pointer", prototype.name, error.message.rstrip("."))
            status = report(error, prototype.name)
            return 0 if prototype.returns.code == "P" else status
        finally:
            self.call_in_progress = None

    def _extend(self, caller: Caller, name: bytes, words: list[int]) -> int:
        self.call_in_progress, self.serving_thread = name.decode(), threading.get_ident()
        try:
            self.extensions[name](caller, words)
        except AclError as error:
            return report(error, name.decode())
        finally:
            self.call_in_progress = None
        return 0

    def _call(self, caller: Caller, prototype: Prototype, words: list[int]) -> int:
        name, targets = prototype.name, prototype.outputs
        args, handles = [], []
        for at, param in prototype.inputs:
            if param.role is not Role.VALUE:
                args.append(self._dereference(caller, prototype, words, at))
            elif param.is_handle:
                args.append(handle := self.handles.find(words[at]))
                handles.append(handle)
            else:
                args.append(_number(param, words[at]))
        self.checker.check_call(name, args, handles)
        nulls = {param.name: None for at, param in targets if not words[at]}
        if name.endswith(_FIRST_PHASE):
            self.apis.add(name.removesuffix(_FIRST_PHASE))
            result = self._run_host(partial(self._function(caller, name), *args, **nulls))
        elif nulls:
            status = (
                Status.ACL_ERROR_INVALID_PARAM
                if prototype.returns.base == "aclError"
                else Status.ACLNN_ERR_PARAM_NULLPTR
            )
            raise AclError(status, f"{next(iter(nulls))} must not be null.")
        else:
            result = self._function(caller, name)(*args)
        if not targets:
            return self._encode(caller, prototype.returns, result)
        for (at, param), value in zip(targets, () if result[0] else result[1:]):
            if param.role is Role.OUT_ARRAY:
                caller.transfer(words[at + 1], _WORD.pack(len(value)), is_write=True)
                address = caller.ask(Reply.NEW_ARRAY, _WORD.size * max(len(value), 1))
                caller.transfer(address, struct.pack(f"{len(value)}q", *value), is_write=True)
                content = _WORD.pack(address)
            else:
                content = struct.pack(param.code, self.handles.word(value) if param.is_handle else value)
            caller.transfer(words[at], content, is_write=True)
        return int(result[0])

    def _function(self, caller: Caller, name: str) -> Callable[..., Any]:
        if name.removesuffix(_FIRST_PHASE) in SIGNATURES and name not in PUBLIC:
            raise AclError(
                Status.ACLNN_ERR_INNER_FIND_KERNEL_ERROR, f"{name} has no simulated kernel.", "EZ1009"
            )
        if name in SIGNATURES:
            return partial(self._launch, name)
        if name in ("aclrtMemcpyAsync", "aclrtMemsetAsync"):
            return partial(self._queue_copy, name)
        if name in ("aclrtMallocHost", "aclrtFreeHost"):
            return partial(self._allocate_host if name == "aclrtMallocHost" else self._free_host, caller)
        if name == "aclrtRecordEvent":
            return self._record_event
        if name == "aclrtStreamWaitEvent":
            return self._wait_for_event
        function: Callable[..., Any] = PUBLIC[name]
        return function

    def _dereference(self, caller: Caller, prototype: Prototype, words: list[int], position: int) -> Any:
        param, word = prototype.params[position], words[position]
        if param.role is Role.ARRAY:
            return self._read_array(caller, param, word, words[prototype.counts[position]])
        if not word:
            return None
        if param.role is Role.TEXT:
            return caller.read_text(word)
        if param.role is Role.SCALAR_DATA:
            dtype = BY_CODE.get(words[position + 1], DType.UNDEFINED)
            self.checker.check_host_read(
                prototype.name, param.name, self._host_pointer(caller, word), dtype.size
            )
            return unpack(caller.read(word, dtype.size), dtype, 1)
        if self._machine.memory.is_device_address(word):
            return word
        return self._host_pointer(caller, word)

    def _host_pointer(self, caller: Caller, address: int) -> HostPointer:
        return HostPointer(caller, address, is_pinned=self._pinned.find(caller.pid, address) is not None)

    def _read_array(self, caller: Caller, param: CParam, address: int, count: int) -> list[Any] | None:
        if not address:
            if count and param.name == "storageDims":
                raise invalid_param(f"{param.name} is null, but its count is {count}.")
            return None if count else []
        if not 0 <= count <= _LONGEST_ARRAY:
            raise invalid_param(f"{param.name} cannot hold {count} items.")
        items = struct.unpack(
            f"{count}{param.code}", caller.read(address, count * struct.calcsize(param.code))
        )
        return list(map(self.handles.find, items) if param.is_handle else items)

    def _encode(self, caller: Caller, returns: CParam, value: Any) -> int:
        if value is None:
            return 0
        if returns.is_handle:
            return self.handles.word(value)
        if returns.role is Role.TEXT:
            return caller.lend_text(returns.name, value)
        return int(_WORD.unpack(_REAL.pack(value))[0] if returns.code == "f" else value)

    def _launch(self, name: str, workspace: int, size: int, executor: Any, stream: Any) -> int:
        is_live = isinstance(executor, Executor) and not executor.is_destroyed
        accesses = self.checker.check_launch(name, workspace, size, executor) if is_live else []
        try:
            queue = self._machine.stream(stream)
        except AclError:
            return int(PUBLIC[name](workspace, size, executor, stream))
        position = len(queue.tasks)
        entry_point = ENTRY_POINTS[name]
        status = entry_point.queue_kernels(workspace, size, executor, stream)
        if not status:
            if self._observe:
                before, after = self._observe(executor.plan)
                queue.tasks.insert(position, before)
                queue.tasks.append(after)
            self.checker.track(name, queue, accesses)
        return status or entry_point.wait_for_shapes(executor, stream)

    def _queue_copy(self, name: str, *args: Any) -> int:
        try:
            queue = self._machine.stream(args[-1])
        except AclError:
            return int(PUBLIC[name](*args))
        position = len(queue.tasks)
        status = int(PUBLIC[name](*args))
        if not status:
            self.checker.track_copy(name, args, queue, position)
        return status

    def _record_event(self, event: Any, stream: Any) -> int:
        status = int(PUBLIC["aclrtRecordEvent"](event, stream))
        if not status:
            self.checker.queued.record_event(event.milestone)
        return status

    def _wait_for_event(self, stream: Any, event: Any) -> int:
        status = int(PUBLIC["aclrtStreamWaitEvent"](stream, event))
        if not status and event.milestone:
            self.checker.queued.wait_for_event(self._machine.stream(stream), event.milestone)
        return status

    def _allocate_host(self, caller: Caller, size: int) -> tuple[int, int]:
        if not size:
            raise invalid_param("size must be at least 1, not 0.")
        address = self._pinned.allocate(caller, size)
        if not address:
            raise out_of_memory(f"{size} bytes of host memory could not be allocated.")
        return 0, address

    def _free_host(self, caller: Caller, address: int) -> int:
        if not address:
            raise invalid_param("hostPtr must not be null.")
        block = self._pinned.find(caller.pid, address)
        if block and block.address == address:
            self.checker.check_host_free(block)
            self._pinned.free(caller, block)
        elif not self._pinned.may_be_inherited(caller.pid, address):
            self.checker.note(
                "double-free", "aclrtFreeHost", f"{address:#x} is not live memory from aclrtMallocHost"
            )
            raise rt_invalid_param("hostPtr is not live memory from aclrtMallocHost.")
        return 0


def _number(param: CParam, word: int) -> int | float:
    if param.code in "fd":
        return float(_REAL.unpack(_WORD.pack(word))[0])
    return word % 2**64 if param.code in "PQ" else word
