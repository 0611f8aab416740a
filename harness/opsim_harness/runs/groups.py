"""What a digest keeps of many passing cases: one record for each source, entry point and dtype."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import msgspec

from opsim_cases.samples.probes import PROBE_PREFIX
from opsim_reports.model import Accuracy, Result, Row

_ERROR_LEVELS = ("abs", "rel", "ulp", "bound", "excess")


class GroupKey(NamedTuple):
    source: str
    api: str
    dtype: str

    def __str__(self) -> str:
        return f"{self.api} {self.dtype}".rstrip() + f" of {self.source}"


class Group(msgspec.Struct, kw_only=True, omit_defaults=True):
    source: str
    api: str
    dtype: str
    cases: int
    verified: int
    ids: str  # a digest of the cases' ids
    arguments: str  # a digest of their fingerprints
    worst: Accuracy | None = None
    routes: dict[str, int] = {}  # how many cases ran each sequence of kernels

    @property
    def key(self) -> GroupKey:
        return GroupKey(self.source, self.api, self.dtype)

    def has_cases_of(self, other: "Group") -> bool:
        return (self.ids, self.arguments) == (other.ids, other.arguments)

    def typical_row(self, is_verified: bool = True) -> Row:
        """Make a row that stands for any one of the cases, with the worst error of them all."""
        return Row(
            id=str(self.key),
            api=self.api,
            verdict="pass",
            reason=None,
            status=0,
            checked=int(is_verified),
            source=self.source,
            dtype=self.dtype,
            accuracy=self.worst,
        )


def is_plain_pass(row: Row) -> bool:
    """Say whether a group may stand for the row. A digest lists every other row in full."""
    is_doubtful = row.is_intermittent or row.is_inconclusive
    return row.verdict == "pass" and not is_doubtful and not row.id.startswith(PROBE_PREFIX)


def summarise(key: GroupKey, rows: Sequence[Row]) -> Group:
    """Digest the rows' identities. Errors and routes are taken from those that pass."""
    ordered = sorted(rows, key=lambda row: row.id)
    passing = [row for row in rows if row.verdict == "pass"]
    measured = [row.accuracy for row in passing if row.accuracy]
    levels = {name: max((getattr(each, name) for each in measured), default=0.0) for name in _ERROR_LEVELS}
    # Only a run's own results hold kernels, and only on a back end that shows its plan.
    routes = Counter(" ".join(row.kernels) for row in passing if isinstance(row, Result) and row.kernels)
    return Group(
        source=key.source,
        api=key.api,
        dtype=key.dtype,
        cases=len(rows),
        verified=sum(row.is_verified for row in rows),
        ids=_digest(row.id for row in ordered),
        arguments=_digest(row.fingerprint for row in ordered),
        worst=brief_accuracy(Accuracy(**levels)),  # type: ignore[arg-type]
        routes=dict(sorted(routes.items())),
    )


def brief_accuracy(accuracy: Accuracy) -> Accuracy | None:
    """Keep two digits of each error, which leaves last-bit differences out of a diff."""
    levels = {name: float(f"{getattr(accuracy, name):.2g}") for name in _ERROR_LEVELS}
    levels["excess"] = float(f"{round(accuracy.excess, 2):.2g}")
    brief = msgspec.structs.replace(Accuracy(failed=accuracy.failed), **levels)
    return None if brief == Accuracy() else brief


def _digest(texts: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode(errors="surrogatepass")).hexdigest()[:12]
