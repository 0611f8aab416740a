"""`opsim-test list`: the suites, the support matrix, the faults and the classes that cases cover."""

from collections.abc import Collection, Iterable, Sequence

from opsim.dtypes import BY_NUMPY
from opsim.faults.catalogue import KINDS
from opsim.registry import SIGNATURES, suites
from opsim.socs import SOCS, Soc
from opsim_cases.classes import ASPECTS, PAIRS, Combination, Coverage, coverage_by_op
from opsim_cases.model import Case
from opsim_cases.suites import suite_cases

Table = tuple[Sequence[str], Sequence[Sequence[str]]]
_MOST_NAMED = 4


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


def class_tables(cases: Iterable[Case], soc: Soc) -> list[Table]:
    """Make a table for each operator, with a row for each aspect of its calls and each pair of aspects."""
    return [
        ([op.forms[0].name, "Covered", "Lacking"], _class_rows(coverage))
        for op, coverage in coverage_by_op(cases, soc).items()
    ]


def _class_rows(coverage: Coverage) -> list[list[str]]:
    rows = []
    for aspects in (*((aspect,) for aspect in ASPECTS), *PAIRS):
        covered, lacking = (_names(combinations, aspects) for combinations in coverage)
        if covered or lacking:
            named = ", ".join(lacking[:_MOST_NAMED])
            more = f" and {len(lacking) - _MOST_NAMED} more" if len(lacking) > _MOST_NAMED else ""
            rows.append(
                [" x ".join(aspects), f"{len(covered)} of {len(covered) + len(lacking)}", named + more]
            )
    return rows


def _names(combinations: Collection[Combination], aspects: tuple[str, ...]) -> list[str]:
    chosen = (classes for classes in combinations if tuple(each.aspect for each in classes) == aspects)
    return sorted("/".join(each.name for each in classes) for classes in chosen)


def fault_table() -> Table:
    return ["Fault", "Effect"], [[name, kind.summary] for name, kind in KINDS.items()]
