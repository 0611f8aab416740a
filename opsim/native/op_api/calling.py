"""Entry points whose two phases are the user's own C++."""

import ctypes
from collections.abc import Sequence
from functools import partial
from typing import Any

from opsim.native.nodes import Launcher
from opsim.native.op_api.library import ApiLibrary
from opsim.native.op_api.phases import FirstPhase, RealExecutor, Refused, SecondPhase
from opsim.nn.entry_points import EntryPoint, Planner
from opsim.nn.executor import Executor
from opsim.nn.plan import Plan
from opsim.nn.registry import HostFunction
from opsim.runtime import machine
from opsim.runtime.calls import integer
from opsim.runtime.errors import AclError
from opsim.runtime.machine import Machine
from opsim.signatures import Signature
from opsim.status import Status


class ApiCode:
    def __init__(self, library: ctypes.CDLL, launcher: Launcher) -> None:
        self._exports = library
        self._library = ApiLibrary(library)
        self._launcher = launcher

    def entry_point(self, signature: Signature) -> EntryPoint | None:
        """Return None unless the library exports both phases."""
        first, second = self._address(f"{signature.name}GetWorkspaceSize"), self._address(signature.name)
        if first is None or second is None:
            return None
        return _RealEntryPoint(signature, self._library, self._launcher, first, second)

    def _address(self, name: str) -> int | None:
        function = getattr(self._exports, name, None)
        return None if function is None else ctypes.cast(function, ctypes.c_void_p).value


class _RealEntryPoint(EntryPoint):
    """It makes no check that the real code could make, or that code's own would never be reached."""

    def __init__(
        self, signature: Signature, library: ApiLibrary, launcher: Launcher, first: int, second: int
    ) -> None:
        super().__init__(signature, HostFunction(self._fill), signature)
        self._library, self._launcher = library, launcher
        self._first, self._second = first, second

    def _fill(self, plan: Plan, *arguments: Any) -> None:
        self._build(plan)

    def _planner(self, nulls: Sequence[str]) -> Planner:
        return partial(self._build, nulls=nulls)

    def _build(self, plan: Plan, nulls: Sequence[str] = ()) -> Executor:
        with machine.current().lock:
            return FirstPhase(self._library, self._launcher, plan).run(self._first, nulls)

    def _launch(self, state: Machine, workspace: Any, size: Any, handle: Any, stream: Any) -> None:
        queue = partial(super()._launch, state)
        if handle is not None and (not isinstance(handle, RealExecutor) or handle.is_destroyed):
            # C++ would be given a dangling pointer, where the model says what is wrong.
            queue(workspace, size, handle, stream)
            return
        invalid = Status.ACLNN_ERR_PARAM_INVALID
        address = 0 if workspace is None else integer("workspace", workspace, 0, invalid)
        phase = SecondPhase(self._library, self.signature.name, queue)
        phase.run(self._second, address, integer("workspaceSize", size, 0, invalid), handle, stream)

    def _report(self, error: AclError, function: str) -> int:
        return error.status if isinstance(error, Refused) else super()._report(error, function)
