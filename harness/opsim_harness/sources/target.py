"""`--source` as a back end: the simulator, with the user's code in place of the model's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from opsim.contracts.call import Call
from opsim.native.observations import observed, take_observations
from opsim_cases.errors import InputError
from opsim_cases.model import Case, NullPointer
from opsim_harness.backends.protocol import Backend, HostRunner, Outcome, Watch
from opsim_harness.backends.simulator import Simulator, SimulatorTarget
from opsim_harness.counters import DUMP_SIGNAL, FATAL_SIGNALS, Counters
from opsim_harness.measuring.source_counts import read_source_counts
from opsim_harness.sources.finding import is_for_soc
from opsim_harness.sources.installing import install
from opsim_harness.sources.layers import layers_of
from opsim_harness.sources.loading import Sources
from opsim_harness.sources.stacks import explain_death, print_stack_on
from opsim_harness.sources.suites import SourceSuites
from opsim_harness.sources.tiling_cases import tiling_cases
from opsim_harness.sources.units import surfaces_digest
from opsim_reports.model import Settings
from opsim_reports.text import shown_path


class _ObservedSimulator(Simulator):
    def execute(
        self, call: Call, operands: Sequence[Any] | None, fill: int, null: NullPointer | None
    ) -> Outcome:
        take_observations()
        observed().vector_cores = call.vector_cores
        outcome = super().execute(call, operands, fill, null)
        outcome.observations = take_observations()
        return outcome


class SourceTarget(SimulatorTarget):
    is_simulated = False

    def __init__(self, settings: Settings, sources: Sources) -> None:
        super().__init__(msgspec.structs.replace(settings, soc=sources.soc.name))
        self.sources, self.suites = sources, SourceSuites(sources, self._cases_at_tiling_changes)
        self.meant_to_offer = {api: [api] for api in sources.by_api}
        self.versions |= {"C++ headers": surfaces_digest(), "compiler": sources.compiler.version}
        for operator in sources.operators:
            built = operator.built
            self.versions[f"source of {built.folder.name}"] = built.digest
            self.layers.append(layers_of(operator))
            self.include_folders += built.include_folders
            self.untested += built.gaps
            self.warnings += dict.fromkeys(
                remark for each in operator.entry_points for remark in each.remarks
            )
            if not (built.entry_points or built.tiling_files or built.inference_files):
                why = next(iter(built.left_out.values()), "it has no API, tiling or shape inference")
                raise InputError(f"none of the code in {shown_path(built.folder.path)} can run: {why}")

    def check_selection(self, apis: set[str]) -> None:
        if apis.isdisjoint(self.sources.by_api):
            raise InputError(
                f"no case calls the source's code, which defines {', '.join(self.sources.by_api)}"
            )

    def skip_reason(self, case: Case, call: Call) -> tuple[str, str] | None:
        if case.api not in self.sources.by_api:
            return "unsupported", f"the source does not define {case.api}"
        built = self.sources.by_api[case.api][0].built
        folder = built.folder
        if call.soc is not built.soc and call.soc in folder.socs:
            is_same = (
                is_for_soc(file, folder, call.soc) == (file in built.files) for file in folder.host_files
            )
            if not all(is_same):
                return "unsupported", f"the case is for {call.soc}, which has another tiling; give that --soc"
        return None

    def open(self, device: str, watch: Watch, run_host: HostRunner) -> Backend:
        watch("dlopen")
        print_stack_on(self.sources.stack_printer, (*FATAL_SIGNALS, DUMP_SIGNAL))
        for operator in self.sources.operators:
            install(operator, watch)
        return _ObservedSimulator(self.settings, watch, run_host)

    def _cases_at_tiling_changes(self, cases: Sequence[Case]) -> list[Case]:
        """Only a real kernel reads the tiling, so only it can go wrong where that changes."""
        operators = self.sources.by_api
        return tiling_cases(
            [each for each in cases if not isinstance(operators[each.api][0].kernels, str)], self
        )

    def explain_death(self, printed: str) -> tuple[str, str] | None:
        return explain_death(printed, self.sources.folders)

    def read_counters(self, folder: Path) -> Counters:
        return read_source_counts(folder, self.sources.compiler.coverage_tool(), self.sources.name_of)
