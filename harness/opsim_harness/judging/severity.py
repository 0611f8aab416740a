"""How bad a failure of accuracy is, judged by the other tolerance tables."""

import numpy as np

from opsim.dtypes import BY_NUMPY, convert
from opsim_harness.judging.evidence import Evidence
from opsim_harness.judging.tolerance import BUILT_IN, VENDORS, Table, load_table
from opsim_reports.model import Severity


def passing_tables(evidence: Evidence) -> tuple[str, ...]:
    """Name the built-in tables that pass the outputs, leaving out any that could not have failed them."""
    others = [load_table(name) for name in BUILT_IN if name != evidence.table.name]
    return tuple(table.name for table in others if _passes_on_merit(evidence, table))


def severity_of(tables: tuple[str, ...]) -> tuple[Severity, str]:
    """Grade a failure by the tables that pass it, and say so in words."""
    if not tables:
        return "wrong", "Wrong: no built-in table that can fail this case passes it."
    passes = f"It would pass under: {', '.join(tables)}."
    if set(tables).isdisjoint(VENDORS):
        return "borderline", f"Borderline: neither of the vendor's standards vouches for it. {passes}"
    return "imprecise", f"Imprecise: a standard of the vendor's passes it. {passes}"


def _passes_on_merit(evidence: Evidence, table: Table) -> bool:
    if not evidence.passes(table=table):
        return False
    # A table that lets a share of the elements miss may pass zeros, though some element's bound is tight.
    zeros = [
        np.broadcast_to(convert(np.zeros(()), BY_NUMPY[output.dtype]), output.shape)
        for output in evidence.outputs
    ]
    if not evidence.compare(outputs=zeros, table=table).passed:
        return True
    return evidence.compare(outputs=zeros).passed  # then zeros are right
