"""The cases of a run on users' code: those of the entry points that its folders define."""

from collections.abc import Callable, Iterable, Sequence

from opsim.socs import Soc
from opsim_cases.model import Case
from opsim_cases.samples.host_cases import host_cases
from opsim_cases.suites import suite_cases
from opsim_harness.selection import Suites
from opsim_harness.sources.loading import Sources


class SourceSuites(Suites):
    def __init__(
        self, sources: Sources, more_cases: Callable[[Sequence[Case]], Iterable[Case]] = lambda cases: ()
    ) -> None:
        self._signatures = [declared.signature for _, declared in sources.by_api.values()]
        self._more_cases = more_cases
        self._without_oracle = {api for api, (_, declared) in sources.by_api.items() if not declared.oracle}

    def lacks_oracle(self, api: str) -> bool:
        return api in self._without_oracle

    def names(self) -> list[str]:
        return list(dict.fromkeys(signature.suite for signature in self._signatures))

    def cases(self, name: str, soc: Soc) -> Iterable[Case]:
        apis = [signature.name for signature in self._signatures if signature.suite == name]
        if not apis:
            return suite_cases(name, soc)
        cases = [case for case in suite_cases(name, soc) if case.api in apis]
        return [*cases, *(case for api in apis for case in host_cases(api, soc)), *self._more_cases(cases)]
