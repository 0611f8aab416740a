"""`opsim-test list`: the suites, the support matrix and the faults."""

from collections.abc import Sequence

from opsim.dtypes import BY_NUMPY
from opsim.faults.catalogue import KINDS
from opsim.registry import SIGNATURES, suites
from opsim.socs import SOCS, Soc
from opsim_cases.suites import suite_cases

Table = tuple[Sequence[str], Sequence[Sequence[str]]]


def suite_table(soc: Soc) -> Table:
    rows = [[name, ", ".join(apis), f"{len(suite_cases(name, soc)):,}"] for name, apis in suites().items()]
    return ["Suite", "Entry points", f"Cases on {soc}"], rows


def support_matrix(names: Sequence[str] = ()) -> Table:
    """Make a row for each entry point and group of SoCs that take the same dtypes."""
    chosen = [api for name, apis in suites().items() if name in names or not names for api in apis]
    return ["Entry point", "SoCs", "Dtypes"], [row for api in chosen for row in _support_rows(api)]


def _support_rows(api: str) -> list[list[str]]:
    socs_by_dtypes: dict[str, list[str]] = {}
    for soc in SOCS.values():
        supported = SIGNATURES[api].dtypes(soc)
        dtypes = " ".join(dtype.short for dtype in BY_NUMPY.values() if dtype in supported) or "not offered"
        socs_by_dtypes.setdefault(dtypes, []).append(soc.name)
    return [[api, " ".join(socs), dtypes] for dtypes, socs in socs_by_dtypes.items()]


def fault_table() -> Table:
    return ["Fault", "Effect"], [[name, kind.summary] for name, kind in KINDS.items()]
