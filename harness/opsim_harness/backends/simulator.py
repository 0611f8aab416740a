"""The built-in simulator as a back end."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any

from opsim.api import PUBLIC
from opsim.runtime import machine
from opsim.socs import Soc
from opsim_cases.model import NullPointer
from opsim_cases.record import Call
from opsim_harness.backends.driver import Driver
from opsim_harness.backends.protocol import Outcome, Watch
from opsim_reports.model import Settings

# Runs the host code of a first phase, and may measure it.
HostRunner = Callable[[Callable[[], Any]], Any]


class _SimulatorDriver(Driver):
    def __init__(self, settings: Settings, soc: Soc, watch: Watch, run_host: HostRunner) -> None:
        super().__init__(SimpleNamespace(**PUBLIC), settings.timeout, watch)
        self.machine = machine.configure(soc.name, faults=settings.faults, binaries=settings.binaries)
        self._run_host = run_host

    def plan(self, api: str, arguments: list[Any], nulls: dict[str, None], outcome: Outcome) -> Any:
        first_phase = super().plan
        executor = self._run_host(lambda: first_phase(api, arguments, nulls, outcome))
        if executor is not None:
            outcome.steps, outcome.kernels = executor.plan.steps, executor.plan.route
        return executor


class Simulator:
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
