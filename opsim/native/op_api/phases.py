"""One run of each real phase, and the answers to what it asks on the way."""

import ctypes
from collections.abc import Callable, Sequence
from typing import Any

from opsim.dtypes import FLOAT64, UINT64
from opsim.native.launches.findings import note, record
from opsim.native.nodes import Launcher, Node
from opsim.native.observations import Finding, observed
from opsim.native.op_api.arguments import Arguments
from opsim.native.op_api.library import ApiLibrary, Argument
from opsim.native.op_api.messages import (
    LaunchMessage,
    ListMessage,
    Request,
    TensorMessage,
    attribute_of,
    decode,
)
from opsim.native.op_api.storages import Storages
from opsim.native.op_host.base import errors_since
from opsim.nn.executor import Executor
from opsim.nn.objects import Tensor
from opsim.nn.plan import Operand, Plan
from opsim.runtime import machine
from opsim.runtime.errors import AclError, InvalidParam, keep_unread, report
from opsim.status import Status

_UNSET_SIZE = 0xDEAD_0000_0000_0000
_FIRST_INNER_STATUS = 200000
Queue = Callable[[int, int, Any, Any], None]  # from the workspace, its size, the executor and the stream


class Refused(AclError):
    """The real code returned this status. It has logged what it had to say."""

    def __init__(self, status: int) -> None:
        super().__init__(status, "The operator's own code refused the call.")


class RealExecutor(Executor):
    def __init__(self, plan: Plan, arguments: Arguments, pointer: int) -> None:
        super().__init__(plan)
        self.arguments = arguments  # It keeps the C++ objects alive.
        self.pointer = pointer


class _Phase:
    def __init__(self, library: ApiLibrary, name: str) -> None:
        self._library, self._name = library, name
        self._mark = 0
        self._place = ""
        self._exception = ""

    def _call(self, function: int, arguments: Sequence[Argument]) -> None:
        self._mark = self._library.base.begin_call(machine.current().soc)
        try:
            status = self._library.call(function, arguments, self._serve)
        finally:
            self._place = self._library.take_place()
            self._keep_errors()
        if self._exception:
            message = f"{self._name} threw {self._exception}, which would end the caller's program."
            # The stub of a function that nobody defines throws too, and that is not the user's fault.
            if not observed().was_cut_short:
                self._find("exception", message, "Check the arguments first, and return a status.")
            raise AclError(Status.ACLNN_ERR_INNER, message)
        if status:
            raise Refused(status)

    def _serve(self, request: int, details: bytes) -> int:
        try:
            return self._answer(request, details) or 0
        except AclError as error:
            self._keep_errors()
            return report(error, self._name, self._name)

    def _answer(self, request: int, details: bytes) -> int | None:
        if request == Request.EXCEPTION:
            kind, what = decode(details, tuple[str, str])
            self._exception = f"{kind} ({what})" if what else kind
        elif request == Request.GAP:
            note(observed().unsupported, f"opsim cannot {decode(details, str)}")
        elif request == Request.COPY:
            target, source, count = decode(details, tuple[int, int, int])
            ctypes.memmove(_on_host(target, count), _on_host(source, count), count)
        elif request != Request.FORBID_REPEATS:
            note(observed().unsupported, f"opsim cannot build and launch an executor within {self._name}")
        return None

    def _keep_errors(self) -> None:
        """Hand what OP_LOGE said to aclGetRecentErrMsg. The process log has it already."""
        for line in errors_since(self._mark):
            if line.status >= 0:
                code = "EZ1001" if line.status < _FIRST_INNER_STATUS else None
                keep_unread(AclError(line.status, line.text, code))

    def _find(self, rule: str, message: str, remedy: str, place: str = "") -> None:
        record(Finding(reason="host", rule=rule, place=place or self._place, message=message, remedy=remedy))


class FirstPhase(_Phase):
    def __init__(self, library: ApiLibrary, launcher: Launcher, plan: Plan) -> None:
        super().__init__(library, f"{plan.signature.name}GetWorkspaceSize")
        self._launcher, self._plan = launcher, plan
        self._arguments = Arguments(library)
        self._storages = Storages(plan, self._arguments.tensors)
        self._sized_outputs: list[Tensor] = []
        self._size_place = ""

    def run(self, function: int, nulls: Sequence[str]) -> RealExecutor:
        plan, arguments = self._plan, self._arguments
        size, pointer = ctypes.c_uint64(_UNSET_SIZE), ctypes.c_uint64(0)
        made = [
            arguments.make(param.kind, value) for param, value in zip(plan.signature.params, plan.arguments)
        ]
        made.append(0 if "workspaceSize" in nulls else ctypes.addressof(size))
        made.append(0 if "executor" in nulls else ctypes.addressof(pointer))
        try:
            self._call(function, made)
        finally:
            arguments.adopt(pointer.value)
        self._show_new_shapes()
        executor = RealExecutor(plan, arguments, pointer.value)
        executor.sized_outputs += [out for out in self._sized_outputs if out not in executor.sized_outputs]
        if not nulls:
            self._check_results(executor, size.value)
        return executor

    def _check_results(self, executor: RealExecutor, size: int) -> None:
        if not executor.pointer:
            message = f"{self._name} returned success, but gave its caller no executor."
            self._find("executor-not-released", message, "Call ReleaseTo(executor) before each such return.")
        needed, given = executor.workspace_size, 0 if size == _UNSET_SIZE else size
        said = (
            "left *workspaceSize unset" if size == _UNSET_SIZE else f"asked for {size:,} bytes of workspace"
        )
        if given < needed:
            message = f"{self._name} {said}, but its launches need {needed:,} bytes."
            remedy = "Set *workspaceSize from the executor's GetWorkspaceSize() after the last launch."
            self._find("workspace-size", message, remedy, self._size_place)
        elif size == _UNSET_SIZE:
            note(observed().remarks, f"{self._name} {said}.")
        executor.workspace_size = given

    def _show_new_shapes(self) -> None:
        """The caller sees a shape that the real code gave to its tensor."""
        for pointer, tensor in self._arguments.tensors.items():
            shape = self._library.shape_of(pointer)
            if shape != tensor.shape and min(shape, default=0) >= 0 and tensor not in self._sized_outputs:
                tensor.replacement = tensor.dense(shape)

    def _answer(self, request: int, details: bytes) -> int | None:
        if request == Request.LAUNCH:
            self._launch(self._node(decode(details, LaunchMessage)))
        elif request == Request.WORKSPACE_SIZE:
            self._size_place = decode(details, str)
            return min(Executor(self._plan).workspace_size, 2**63 - 1)
        elif request == Request.INFER_SHAPES:
            self._infer_shapes(decode(details, LaunchMessage))
        elif request == Request.MOVE:
            self._storages.move(decode(details, TensorMessage))
        elif request == Request.FORBID_REPEATS:
            self._plan.is_repeatable = False
        else:
            return super()._answer(request, details)
        return None

    def _launch(self, node: Node) -> None:
        if node.op_type == "ViewCopy" and not node.place:
            source, target = node.inputs[0], node.outputs[0]
            assert isinstance(source, Tensor) and isinstance(target, Tensor)
            if self._storages.write_directly(source, target):
                return
        if node.shapes_output is not None:
            self._plan.is_repeatable = False
            self._sized_outputs += [out for out in node.outputs if isinstance(out, Tensor)]
        self._launcher.queue(self._plan, node)

    def _infer_shapes(self, message: LaunchMessage) -> None:
        shapes = self._launcher.infer_shapes(self._plan, self._node(message))
        groups = (out["tensors"] if isinstance(out, dict) else [out] for out in message.outputs)
        for out, shape in zip((out for group in groups for out in group if out is not None), shapes):
            self._library.resize(out.pointer, shape)

    def _node(self, message: LaunchMessage) -> Node:
        shapes_output = next((self._storages.tensor(each) for each in message.shapes_outputs if each), None)
        outputs = list(map(self._operand, message.outputs))
        if shapes_output is not None:
            # The kernel resizes the caller's own tensor, whatever shape the first phase has given it.
            pointers = (out.pointer if isinstance(out, TensorMessage) else 0 for out in message.outputs)
            outputs = [self._arguments.tensors.get(at, out) for at, out in zip(pointers, outputs)]
        return Node(
            op_type=message.op_type,
            inputs=list(map(self._operand, message.inputs)),
            outputs=outputs,
            attributes=list(map(attribute_of, message.attributes)),
            is_for_aicpu=message.is_for_aicpu,
            attribute_names=message.attribute_names,
            shapes_output=shapes_output,
            place=message.place,
        )

    def _operand(self, message: TensorMessage | ListMessage | int | None) -> Operand | None:
        if isinstance(message, int):
            return self._plan.constant(message % 2**64, UINT64)
        if isinstance(message, dict) and "real" in message:
            return self._plan.constant(float(message["real"]), FLOAT64)
        if isinstance(message, dict):
            return [self._storages.tensor(each) for each in message["tensors"] if each is not None]
        return None if message is None else self._storages.tensor(message)


class SecondPhase(_Phase):
    """`queue` does what CommonOpExecutorRun does."""

    def __init__(self, library: ApiLibrary, name: str, queue: Queue) -> None:
        super().__init__(library, name)
        self._queue = queue
        self._executors: dict[int, RealExecutor] = {}
        self._streams: dict[int, Any] = {0: None}
        self._has_run = False

    def run(
        self, function: int, workspace: int, size: int, executor: RealExecutor | None, stream: Any
    ) -> None:
        pointer = executor.pointer if executor else 0
        stream_word = 0 if stream is None else id(stream)
        self._streams[stream_word] = stream
        if executor:
            self._executors[pointer] = executor
        self._call(function, [workspace, size, pointer, stream_word])
        if executor and executor.plan.steps and not self._has_run:
            message = f"{self._name} returned success, but launched nothing."
            self._find("second-phase", message, "Return CommonOpExecutorRun with all four arguments.")

    def _answer(self, request: int, details: bytes) -> int | None:
        if request != Request.RUN:
            return super()._answer(request, details)
        workspace, size, executor, stream = decode(details, tuple[int, int, int, int])
        if executor not in self._executors:
            raise InvalidParam("CommonOpExecutorRun was given another executor than the first phase made.")
        self._queue(workspace, size, self._executors[executor], self._streams.get(stream, stream))
        self._has_run = True
        return None


def _on_host(address: int, count: int) -> int:
    memory = machine.current().memory
    return int(memory.access(address, count).ctypes.data) if memory.is_device_address(address) else address
