"""The built-in simulator as a back end."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import opsim
from opsim.api import PUBLIC
from opsim.configuration import configure
from opsim.contracts.call import Call
from opsim.faults.injection import parse_fault
from opsim.nn.registry import find_host_function
from opsim.runtime import machine
from opsim.runtime.binaries import Binaries
from opsim.socs import Soc
from opsim_cases.errors import InputError
from opsim_cases.model import Case, NullPointer
from opsim_harness.backends.driver import Driver
from opsim_harness.backends.protocol import Backend, HostRunner, Outcome, Target, Watch
from opsim_harness.storage import short_digest, source_digest
from opsim_reports.model import Settings


class _Api:
    """The simulator's functions as attributes, each looked up once."""

    def __getattr__(self, name: str) -> Any:
        if name not in PUBLIC:
            raise AttributeError(name)
        setattr(self, name, PUBLIC[name])
        return PUBLIC[name]


class _SimulatorDriver(Driver):
    def __init__(self, settings: Settings, soc: Soc, watch: Watch, run_host: HostRunner) -> None:
        super().__init__(_Api(), settings.timeout, watch)
        self.machine = configure(soc.name, faults=settings.faults, binaries=settings.binaries)
        self._run_host = run_host

    def plan(self, first_phase: Callable[[], Any], outcome: Outcome) -> Any:
        outcome.status, outcome.workspace_size, executor = self._run_host(first_phase)
        if executor is not None:
            outcome.steps, outcome.kernels = executor.plan.steps, executor.plan.route
        return executor


class Simulator(Backend):
    """One simulated machine for each SoC that the cases name."""

    def __init__(self, settings: Settings, watch: Watch, run_host: HostRunner) -> None:
        self._settings, self._watch, self._run_host = settings, watch, run_host
        self._drivers: dict[Soc, _SimulatorDriver] = {}

    def execute(
        self, call: Call, operands: Sequence[Any] | None, fill: int, null: NullPointer | None
    ) -> Outcome:
        if call.soc not in self._drivers:
            self._drivers[call.soc] = _SimulatorDriver(self._settings, call.soc, self._watch, self._run_host)
        driver = self._drivers[call.soc]
        machine.use(driver.machine)
        return driver.execute(call, operands, fill, null)


class SimulatorTarget(Target):
    is_simulated = True

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.devices:
            raise InputError("--device needs a back end other than sim")
        try:
            for fault in settings.faults:
                parse_fault(fault)
            Binaries([Path(path) for path in settings.binaries])
        except ValueError as error:
            raise InputError(str(error)) from None
        self.versions = {"simulator": source_digest(opsim)}
        self.versions |= {Path(path).name: short_digest(path) for path in settings.binaries}

    def skip_reason(self, case: Case, call: Call) -> tuple[str, str] | None:
        return (
            None
            if find_host_function(call.signature)
            else ("unsupported", f"{case.api} has no simulated kernel")
        )

    def open(self, device: str, watch: Watch, run_host: HostRunner) -> Backend:
        return Simulator(self.settings, watch, run_host)
