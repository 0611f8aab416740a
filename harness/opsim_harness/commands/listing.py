"""`opsim-test list`: the suites, the support matrix and the faults."""

from collections.abc import Sequence

from opsim.dtypes import NUMERIC
from opsim.faults.catalogue import KINDS
from opsim.socs import SOCS, Soc
from opsim_cases.record import Record, suites

Table = tuple[Sequence[str], Sequence[Sequence[str]]]


def suite_table(soc: Soc) -> Table:
    rows = [
        [
            name,
            ", ".join(api for record in records for api in record.apis),
            f"{sum(len(record.cases(soc)) for record in records):,}",
        ]
        for name, records in suites().items()
    ]
    return ["Suite", "Entry points", f"Cases on {soc}"], rows


def support_matrix(names: Sequence[str] = ()) -> Table:
    """A row for each entry point and group of SoCs that take the same dtypes."""
    chosen = [
        record for name, records in suites().items() if name in names or not names for record in records
    ]
    rows = [row for record in chosen for api in record.apis for row in _support_rows(record, api)]
    return ["Entry point", "SoCs", "Dtypes"], rows


def _support_rows(record: Record, api: str) -> list[list[str]]:
    socs_by_dtypes: dict[str, list[str]] = {}
    for soc in SOCS.values():
        supported = record.dtypes(api, soc)
        dtypes = " ".join(dtype.short for dtype in NUMERIC if dtype in supported) or "not offered"
        socs_by_dtypes.setdefault(dtypes, []).append(soc.name)
    return [[api, " ".join(socs), dtypes] for dtypes, socs in socs_by_dtypes.items()]


def fault_table() -> Table:
    return ["Fault", "Effect"], [[name, kind.summary] for name, kind in KINDS.items()]
