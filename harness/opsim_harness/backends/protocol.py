"""What the judge asks of a back end."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from opsim.dtypes import Array
from opsim_cases.model import NullPointer
from opsim_cases.record import Call

# Told the name of each device call before it is made, and None once the device has answered.
Watch = Callable[[str | None], None]


@dataclass(slots=True)
class Outcome:
    status: int | None = None  # of the first phase; None if it was never called
    launch_status: int | None = None
    failed_call: str | None = None  # a runtime call that returned `failed_status`
    failed_status: int = 0
    message: str = ""  # from aclGetRecentErrMsg
    workspace_size: int = 0
    outputs: Sequence[Array] = ()  # tensor lists are flattened
    initial_outputs: Sequence[Array] = ()  # only where they did not start as the fill
    stray_write: str | None = None
    changed_input: str | None = None
    # Only a simulator can show these, and only reports read them.
    kernels: Sequence[str] = ()
    steps: Sequence[object] = ()


class Backend(Protocol):
    def execute(
        self, call: Call, operands: Sequence[Any] | None, fill: int, null: NullPointer | None
    ) -> Outcome:
        """Run both phases, with outputs, workspace and guards starting as the byte `fill`.

        With no operands the call is expected to be refused, and no kernel's result is wanted.
        """
