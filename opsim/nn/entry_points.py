"""The two phases of every entry point, built from its signature and its host function."""

import functools
import inspect
import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from opsim.nn.arguments import unwrap
from opsim.nn.contract import check_arguments
from opsim.nn.executor import Executor
from opsim.nn.object_calls import live_object
from opsim.nn.plan import Plan
from opsim.nn.registry import HostFunction, find_host_function, with_output
from opsim.registry import SIGNATURES
from opsim.runtime import machine
from opsim.runtime.calls import SUCCESS, integer
from opsim.runtime.errors import AclError, InvalidParam, report
from opsim.runtime.machine import Machine
from opsim.runtime.stream_calls import aclrtSynchronizeStream
from opsim.signatures import Signature
from opsim.status import Status

_INVALID, _NULL = Status.ACLNN_ERR_PARAM_INVALID, Status.ACLNN_ERR_PARAM_NULLPTR
_OUT_PARAMETERS = ("workspaceSize", "executor")
_sequence = itertools.count()
Planner = Callable[[Plan], Executor]


class EntryPoint:
    def __init__(self, signature: Signature, host_function: HostFunction, written_for: Signature) -> None:
        self.signature = signature
        self.host_function = host_function
        self._written_for = written_for

    def first_phase(self, /, *args: Any, **kwargs: Any) -> tuple[int, int, Executor | None]:
        """Return `(status, workspaceSize, executor)`. Pass either of those as None for a null pointer."""
        state = machine.current()
        try:
            nulls: Sequence[str] = ()
            if kwargs or len(args) != len(self.signature.params):
                args, nulls = self._bind(args, kwargs)
            return self._plan(state, args, self._planner(nulls))
        except AclError as error:
            return self._report(error, f"{self.signature.name}GetWorkspaceSize"), 0, None

    def second_phase(self, workspace: int | None, workspaceSize: int, executor: Executor, stream: Any) -> int:
        """Queue the kernels. This frees the executor, even on failure, unless it is repeatable."""
        status = self.queue_kernels(workspace, workspaceSize, executor, stream)
        return status or self.wait_for_shapes(executor, stream)

    def wait_for_shapes(self, executor: Executor, stream: Any) -> int:
        """As CANN does, synchronise the stream before returning if a kernel sets an output's shape."""
        if executor.sized_outputs and executor.plan.steps:
            return int(aclrtSynchronizeStream(stream))
        return SUCCESS

    def queue_kernels(
        self, workspace: int | None, workspaceSize: int, executor: Executor, stream: Any
    ) -> int:
        state = machine.current()
        try:
            with state.lock:
                self._launch(state, workspace, workspaceSize, executor, stream)
        except AclError as error:
            return self._report(error, self.signature.name)
        return SUCCESS

    def _planner(self, nulls: Sequence[str]) -> Planner:
        """Return what builds the executor. `nulls` names the out-parameters that are null pointers."""
        if nulls:
            raise AclError(_NULL, f"{nulls[0]} must not be null.")
        return self._build

    def _plan(self, state: Machine, args: tuple[Any, ...], build: Planner) -> tuple[int, int, Executor]:
        plan = Plan(state, self.signature, list(map(unwrap, self.signature.params, args)))
        for fault in state.faults:
            build = fault.wrap_host(plan, build)
        executor = build(plan)
        for fault in state.faults:
            fault.check_plan(plan)
        return SUCCESS, executor.workspace_size, executor

    def _build(self, plan: Plan) -> Executor:
        arguments = plan.arguments
        if self.signature.is_in_place and not self._written_for.is_in_place:
            if self.host_function.check_in_place_first:
                self.host_function.check_in_place_first(*arguments)
            arguments = with_output(self.signature, self._written_for, arguments)
        check_arguments(plan)
        self.host_function.function(plan, *arguments)
        return Executor(plan)

    def _launch(self, state: Machine, workspace: Any, size: Any, handle: Any, stream: Any) -> None:
        if isinstance(handle, Executor) and handle.is_destroyed:
            raise InvalidParam("executor has been freed: it serves one launch, unless it is made repeatable.")
        executor = live_object("executor", handle, Executor)
        executor.is_destroyed = not executor.is_repeatable
        address = 0 if workspace is None else integer("workspace", workspace, 0, _INVALID)
        if integer("workspaceSize", size, 0, _INVALID) and not address:
            raise AclError(_NULL, f"workspace is null, but workspaceSize is {size}.")
        try:
            queue = state.stream(stream)
        except AclError as error:
            raise AclError(Status.ACLNN_ERR_RUNTIME_ERROR, f"Cannot launch: {error}") from error
        for fault in state.faults:
            fault.check_launch(executor.plan)
        queue.tasks.extend(executor.tasks(state, address))

    def _bind(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[tuple[Any, ...], list[str]]:
        try:
            bound = python_signature(self.signature).bind(*args, **kwargs).arguments
        except TypeError as error:
            names = ", ".join(param.name for param in self.signature.params)
            raise InvalidParam(f"{self.signature.name}GetWorkspaceSize takes ({names}): {error}.") from None
        nulls = [name for name in _OUT_PARAMETERS if bound.pop(name, ...) is None]
        return tuple(bound.values()), nulls

    def _report(self, error: AclError, function: str) -> int:
        return report(error, function, f"{self.signature.name}_{next(_sequence)}")


def python_signature(signature: Signature) -> inspect.Signature:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    return inspect.Signature(
        [inspect.Parameter(param.name, kind) for param in signature.params]
        + [inspect.Parameter(name, kind, default=...) for name in _OUT_PARAMETERS]
    )


class _EntryPoints(Mapping[str, EntryPoint]):
    """Those that have a host function or a replacement, by name. Each is built when first asked for."""

    def __getitem__(self, name: str) -> EntryPoint:
        if name in _replacements:
            return _replacements[name]
        signature = SIGNATURES[name]
        found = find_host_function(signature)
        if found is None:
            raise KeyError(name)
        return _entry_point(signature, *found)

    def __iter__(self) -> Iterator[str]:
        modelled = [name for name, signature in SIGNATURES.items() if find_host_function(signature)]
        return iter(dict.fromkeys([*modelled, *_replacements]))

    def __len__(self) -> int:
        return sum(1 for _ in self)


def replace_entry_point(entry_point: EntryPoint) -> None:
    """Make this serve its name for the rest of the process, whether or not the model has one."""
    _replacements[entry_point.signature.name] = entry_point


_replacements: dict[str, EntryPoint] = {}
_entry_point = functools.cache(EntryPoint)
ENTRY_POINTS = _EntryPoints()
