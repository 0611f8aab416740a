"""What the judge asks of a back end."""

import abc
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from opsim.contracts.call import Call
from opsim.dtypes import Array
from opsim.native.observations import Observations
from opsim.params import Param
from opsim.status import Status
from opsim_cases.model import Case, NullPointer, TensorSpec, tensors_in
from opsim_harness.counters import Counters, read_counters
from opsim_harness.selection import Suites
from opsim_reports.model import Layers, Settings

# Told the name of each device call before it is made, and None once the device has answered.
Watch = Callable[[str | None], None]
COMPILING = "the compiler"  # a name for `Watch`; the compiler has a time limit of its own
# Runs the host code of a first phase, and may measure it.
HostRunner = Callable[[Callable[[], Any]], Any]
_FFTS_PLUS_TIMEOUT = 507048  # of a task for the cube and the vector cores together
# The first is our own limit on a sync, and the others are the device's limits on a kernel.
TIMEOUT_STATUSES = (
    Status.ACL_ERROR_RT_STREAM_SYNC_TIMEOUT,
    Status.ACL_ERROR_RT_AICORE_TIMEOUT,
    Status.ACL_ERROR_RT_VECTOR_CORE_TIMEOUT,
    Status.ACL_ERROR_RT_AICPU_TIMEOUT,
    Status.ACL_ERROR_RT_TASK_TIMEOUT,
    _FFTS_PLUS_TIMEOUT,
)


class MissingFunction(AttributeError):
    """A library lacks a function that a case needs."""


class PaddingWrite(NamedTuple):
    """A write into the bytes that aclrtMalloc adds past the end of an allocation."""

    owner: str  # in words that suit every case, such as "an output's storage"
    detail: str


class Outcome(msgspec.Struct, gc=False):
    status: int | None = None  # of the first phase; None if it was never called
    launch_status: int | None = None
    skip: tuple[str, str] | None = None  # a reason and a message, if the back end cannot make the call
    failed_call: str | None = None  # a runtime call that returned `failed_status`
    failed_status: int = 0
    message: str = ""  # from aclGetRecentErrMsg
    workspace_size: int = 0
    outputs: Sequence[Array] = ()  # tensor lists are flattened; one that values size has its real shape
    initial_outputs: Sequence[Array] = ()  # only where they did not start as the fill
    impossible_shape: str | None = None  # an output claims more elements than it was given room for
    stray_write: str | None = None
    changed_input: str | None = None
    padding_writes: Sequence[PaddingWrite] = ()
    # Only a simulator can show these, and only reports read them.
    kernels: Sequence[str] = ()
    steps: Sequence[object] = ()
    observations: Observations | None = None  # of users' own code


def output_tensors(call: Call) -> list[tuple[Param, TensorSpec]]:
    """List the tensors that `Outcome.outputs` holds the values of, each with its parameter."""
    pairs = zip(call.signature.outputs, call.outputs)
    return [(param, spec) for param, argument in pairs for spec in tensors_in(argument)]


def describe_impossible_shape(name: str, shape: Sequence[int], room: int) -> str | None:
    """Say so if an output that the values size cannot have this shape in `room` elements."""
    if min(shape, default=0) >= 0 and math.prod(shape) <= room:
        return None
    return f"{name} came back with the shape {list(shape)}, but was given room for {room:,} element(s)."


class Backend(abc.ABC):
    """One device, opened in a worker."""

    @abc.abstractmethod
    def execute(
        self, call: Call, operands: Sequence[Any] | None, fill: int, null: NullPointer | None
    ) -> Outcome:
        """Run both phases, with outputs, workspace and guards starting as the byte `fill`.

        With no operands the call is expected to be refused, and no kernel's result is wanted.
        """

    def check_health(self) -> str | None:
        """Say what is wrong with the device, if anything."""
        return None

    def close(self) -> None:
        return None


class FixedOutcomeBackend(Backend):
    """Returns a given outcome, to judge outputs that were computed elsewhere."""

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome

    def execute(
        self, call: Call, operands: Sequence[Any] | None, fill: int, null: NullPointer | None
    ) -> Outcome:
        return self._outcome


class Target(abc.ABC):
    """A back end as the main process knows it."""

    is_simulated = False  # Only opsim's own code runs.

    def __init__(self, settings: Settings) -> None:
        self.settings = settings  # with the SoC that the device reports
        self.devices: list[str] = []  # each wants a worker of its own; none for a back end on the CPU
        self.versions: dict[str, str] = {}
        self.providers: dict[str, str] = {}  # the file behind each function
        self.warnings: list[str] = []  # about the installation
        self.meant_to_offer: dict[str, list[str]] = {}  # entry points whose cases the gate must see verified
        self.suites = Suites()
        self.layers: list[Layers] = []
        self.include_folders: list[Path] = []  # where a program finds the headers of its entry points
        self.untested: list[str] = []  # what was asked for but cannot run, which fails the gate

    @property
    def is_built_from_source(self) -> bool:
        return self.settings.backend == "source"

    def check_selection(self, apis: set[str]) -> None:
        """Refuse a run on these entry points if it could show nothing."""
        return

    def explain_death(self, printed: str) -> tuple[str, str] | None:
        """From what a worker printed as it died, give the user's file and line, and lines for the message."""
        return None

    def read_counters(self, folder: Path) -> Counters:
        """Read the .gcda files that the workers left in a folder."""
        return read_counters(folder)

    @abc.abstractmethod
    def skip_reason(self, case: Case, call: Call) -> tuple[str, str] | None:
        """Return the reason and the message for skipping a case that cannot run here."""

    @abc.abstractmethod
    def open(self, device: str, watch: Watch, run_host: HostRunner) -> Backend: ...
