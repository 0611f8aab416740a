"""What changed in a digest's groups, as far as a later run can tell."""

import functools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from opsim_cases.samples.probes import PROBE_PREFIX
from opsim_harness.runs.baseline import Header, Snapshot
from opsim_harness.runs.groups import Group, GroupKey, summarise
from opsim_harness.runs.upgrades import Upgrade
from opsim_reports import text
from opsim_reports.model import FILE_PREFIX, Accuracy, Change, ChangeKind, Row

Growth = Callable[[Accuracy | None, Accuracy | None], str | None]


class GroupFinder:
    """Finds the group in which a digest would have counted a later run's case."""

    def __init__(self, old: Snapshot, new: Header) -> None:
        self._old = old
        self._sources = {key.source for key in old.groups}
        self._recorded_source = functools.cache(self._find_source)
        # Whether the digest's run selected every case that the later one has in the same group.
        self.holds_all = not old.header.is_narrowed and old.header.keyword in (None, new.keyword)

    def group_of(self, row: Row) -> Group | None:
        if not self._old.groups or row.id in self._old.rows or row.id.startswith(PROBE_PREFIX):
            return None
        return self._old.groups.get(GroupKey(self._recorded_source(row.source), row.api, row.dtype))

    def _find_source(self, source: str) -> str:
        """Allow for a file that was reached through another of its folders, or was named by itself."""
        if source in self._sources or not source.startswith(FILE_PREFIX):
            return source
        alike = [each for each in self._sources if _ends_with(each, source) or _ends_with(source, each)]
        return alike[0] if len(alike) == 1 else source


def _ends_with(source: str, other: str) -> bool:
    return other.startswith(FILE_PREFIX) and source.endswith(f"/{other.removeprefix(FILE_PREFIX)}")


class GroupComparison:
    """A run's cases, grouped as the digest grouped its own."""

    def __init__(self, old: Snapshot, new: Snapshot, is_selected: Callable[[str], bool]) -> None:
        """`is_selected` says whether the run read a source of the digest."""
        finder = GroupFinder(old, new.header)
        self._recorded, self._upgrade = old.groups, Upgrade(old, new.header)
        self._holds_all = finder.holds_all
        self._members: defaultdict[GroupKey, list[Row]] = defaultdict(list)
        for row in new.rows.values():
            if group := finder.group_of(row):
                self._members[group.key].append(row)
        self._now = {key: summarise(key, rows) for key, rows in self._members.items()}
        self.intact = {key for key, now in self._now.items() if now.has_cases_of(old.groups[key])}
        is_narrowed = new.header.is_narrowed or old.header.is_narrowed
        has_whole_groups = new.is_complete and not is_narrowed and old.header.keyword == new.header.keyword
        read = {key.source for key in self._now}
        self._selected = {key for key in old.groups if key.source in read or is_selected(key.source)}
        self.whole = self._selected if has_whole_groups else self.intact

    @property
    def compared(self) -> int:
        """Count the run's cases that lie in a group."""
        return sum(group.cases for group in self._now.values())

    def rows_before(self) -> Iterator[Row]:
        """Yield a stand-in for each recorded case that the run is compared with."""
        for key in sorted(self._selected):
            group = self._recorded[key]
            if key in self.whole:
                yield from [group.typical_row()] * group.verified
                yield from [group.typical_row(is_verified=False)] * (group.cases - group.verified)
            else:
                for row in self._members.get(key, ()):
                    yield group.typical_row(is_verified=row.checked > 0 or row.verdict != "pass")

    def limits(self) -> list[str]:
        """Say what could not be compared."""
        if not (left := len(self._selected - self.whole)):
            return []
        return [
            f"{text.count(left, 'group')} of the digest cannot be checked for vanished or changed cases, "
            "since the two runs did not select the same ones"
        ]

    def changes(self, growth: Growth, has_same_data: bool) -> Iterator[Change]:
        for key in sorted(self._selected):
            before, now = self._recorded[key], self._now.get(key)
            if key in self.whole and key not in self.intact:
                yield self._change_of_cases(before, now)
            if now is None or not (self._holds_all or key in self.intact):
                continue
            for kind, detail in self._changes_of_results(before, now, growth):
                if kind == "error grown" and not has_same_data:
                    kind, detail = "changed", "other input values"
                yield Change(
                    "changed by upgrade" if self._is_excused(kind, before) else kind, str(key), detail
                )

    def _change_of_cases(self, before: Group, now: Group | None) -> Change:
        row, subject = before.typical_row(), str(before.key)
        if now is None:
            kind: ChangeKind = "withdrawn by upgrade" if self._upgrade.withdrew(row) else "vanished"
            return Change(kind, subject, f"was {text.count(before.cases, 'passing case')}")
        if before.ids == now.ids:
            detail = "the same ids, but other arguments"
            is_excused = self._upgrade.withdrew(row) or self._upgrade.is_alone
        else:
            detail = f"other ids: {before.cases:,} -> {text.count(now.cases, 'case')}"
            is_excused = self._upgrade.withdrew(row)
        return Change("changed by upgrade" if is_excused else "cases changed", subject, detail)

    def _changes_of_results(
        self, before: Group, now: Group, growth: Growth
    ) -> Iterator[tuple[ChangeKind, str]]:
        if grown := growth(before.worst, now.worst):
            yield "error grown", grown
        # A case that fails, skips or is inconclusive is reported under its own id.
        reported = sum(row.verdict != "pass" or row.is_inconclusive for row in self._members[before.key])
        is_intact = before.key in self.intact
        if is_intact and now.verified + reported < before.verified:
            yield "no longer verified", f"verified cases {before.verified:,} -> {now.verified:,}"
        has_other_counts = is_intact and not reported and now.routes != before.routes
        if before.routes and now.routes and (has_other_counts or now.routes.keys() - before.routes.keys()):
            yield "rerouted", f"{_routes(before.routes.items())} -> {_routes(now.routes.items())}"

    def _is_excused(self, kind: ChangeKind, group: Group) -> bool:
        upgrade = self._upgrade
        if upgrade.decides_values or (kind == "rerouted" and upgrade.has_new_simulator):
            return True
        may_have_other_cases = group.key not in self.intact and upgrade.may_have_changed(group.typical_row())
        return upgrade.is_alone and (may_have_other_cases or kind == "no longer verified")


def _routes(counts: Iterable[tuple[str, int]]) -> str:
    return ", ".join(f"{route} in {number:,}" for route, number in counts)
