"""The back end of outputs that were computed elsewhere. It runs nothing."""

import msgspec

from opsim.contracts.call import Call
from opsim_cases.model import Case
from opsim_harness.backends.protocol import Backend, FixedOutcomeBackend, HostRunner, Outcome, Target, Watch
from opsim_reports.model import Settings

_NOTHING_GIVEN = "unsupported", "the case has no `got`, and no device is run"


class GivenTarget(Target):
    def __init__(self, settings: Settings) -> None:
        super().__init__(msgspec.structs.replace(settings, precheck=False))

    def skip_reason(self, case: Case, call: Call) -> tuple[str, str] | None:
        return None

    def open(self, device: str, watch: Watch, run_host: HostRunner) -> Backend:
        # The judge takes a case's own outputs, so only a case without any comes here.
        return FixedOutcomeBackend(Outcome(skip=_NOTHING_GIVEN))
