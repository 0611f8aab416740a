"""What changed between a baseline and a run."""

from collections.abc import Container, Iterator

from opsim_cases.errors import InputError
from opsim_cases.samples.probes import PROBE_PREFIX
from opsim_harness.runs.baseline import Header, Snapshot, note_of
from opsim_harness.runs.environment import DATA_KEY
from opsim_harness.runs.group_changes import GroupComparison, GroupFinder
from opsim_harness.runs.groups import Group, GroupKey
from opsim_harness.runs.upgrades import Upgrade
from opsim_harness.selection import covers
from opsim_reports import text
from opsim_reports.digest import tabulate, tally
from opsim_reports.model import (
    BY_UPGRADE,
    FILE_PREFIX,
    Accuracy,
    Change,
    ChangeKind,
    Comparison,
    Coverage,
    Row,
)

# An error has grown once it doubles and takes a further tenth of the bound, which last bits never do.
_GROWTH_FACTOR, _GROWTH_MARGIN = 2.0, 0.1
_NO_ERROR = Accuracy()


def mismatches(old: Header, new: Header) -> list[str]:
    """List the settings that make two sets of verdicts mean different things."""
    pairs = {"back end": (old.backend, new.backend), "SoC": (old.soc, new.soc), "seed": (old.seed, new.seed)}
    found = [f"{name}: {before} -> {now}" for name, (before, now) in pairs.items() if before != now]
    if old.tolerance_digest != new.tolerance_digest:
        now = new.tolerance if new.tolerance != old.tolerance else "other limits of the same name"
        found.append(f"tolerance: {old.tolerance} -> {now}")
    return found


def _differences(old: Header, new: Header) -> list[str]:
    before, now = (
        {**header.versions, "injected faults": " ".join(header.faults) or "none"} for header in (old, new)
    )
    changed = [name for name in {**before, **now} if before.get(name) != now.get(name)]
    return mismatches(old, new) + [
        f"{name}: {before.get(name, 'none')} -> {now.get(name, 'none')}" for name in changed
    ]


class Expectations:
    """What a baseline says of each case of a later run."""

    def __init__(self, old: Snapshot, new: Header, intact: Container[GroupKey] = ()) -> None:
        """`intact` holds the groups of a digest that are known to have the same cases still."""
        self.upgrade = Upgrade(old, new)
        self._rows = old.rows
        self._groups, self._intact = GroupFinder(old, new), intact
        self.has_same_data = old.header.seed == new.seed and (
            old.header.versions.get(DATA_KEY) == new.versions.get(DATA_KEY)
        )

    def change_in(self, row: Row) -> Change | None:
        before = self._rows.get(row.id)
        group = self._groups.group_of(row)
        if group and (self._groups.holds_all or group.key in self._intact):
            return self._change_in_group(group, row)
        if before is None:
            if self.upgrade.added(row):
                return Change("added by upgrade", row.id, _state(row))
            if row.is_failing:
                return Change("newly failing", row.id, f"new, {_state(row)}")
            return Change("new", row.id, _state(row))
        change = self._change_from(before, row)
        if change is not None and self._is_by_upgrade(change.kind, before, row):
            change.kind = "changed by upgrade"
        return change

    def note_on_failure(self, row: Row) -> str | None:
        """Give the note on a failure that does not count against the gate, and None for any other."""
        change = self.change_in(row)
        if change is None:
            before = self._rows[row.id]
            return note_of(before) or ("intermittent" if before.is_intermittent else "")
        return change.kind if change.kind in BY_UPGRADE else None

    def accepts_gap(self, row: Row) -> bool:
        """Tell whether the baseline holds that this case is not tested, and for the same reason."""
        before = self._rows.get(row.id)
        if before is not None and _state(before) == _state(row):
            return True
        change = self.change_in(row)
        return change is not None and change.kind in BY_UPGRADE

    def _change_in_group(self, group: Group, row: Row) -> Change | None:
        """Compare a case with the plain pass that it was, if the digest had it at all."""
        kind: ChangeKind
        if row.is_failing:
            kind = "newly failing"
        elif row.verdict == "skip":
            kind = "newly skipped"
        elif row.is_inconclusive:
            kind = "no longer verified"
        else:
            return None
        upgrade = self.upgrade
        may_be_added = group.key not in self._intact and upgrade.may_have_changed(row)
        is_judged_anew = kind == "no longer verified"
        if self._is_by_upgrade(kind, row, row) or (upgrade.is_alone and (may_be_added or is_judged_anew)):
            kind = "changed by upgrade"
        now = "inconclusive" if row.is_inconclusive else _state(row)
        return Change(kind, row.id, f"pass -> {now}" if group.key in self._intact else now)

    def _change_from(self, before: Row, row: Row) -> Change | None:
        was, now = _state(before), _state(row)
        detail = now if was == now else f"{was} -> {now}"
        if before.fingerprint != row.fingerprint:
            return Change("changed", row.id, detail)
        if row.verdict == "skip" and before.verdict != "skip":
            return Change("newly skipped", row.id, detail)
        if before.is_intermittent and (was == now or "pass" in (was, now)):
            return None
        if row.is_failing and was != now:
            return Change("newly failing", row.id, detail)
        if was != now:
            return Change("fixed" if row.verdict == "pass" else "changed", row.id, detail)
        growth = _growth(before.accuracy, row.accuracy)
        if growth is None:
            return None
        if self.has_same_data:
            return Change("error grown", row.id, growth)
        return Change("changed", row.id, "other input values")

    def _is_by_upgrade(self, kind: ChangeKind, before: Row, row: Row) -> bool:
        if before.fingerprint != row.fingerprint:
            return self.upgrade.may_have_changed(row)
        if kind == "fixed" or row.reason == "unsupported":
            return self.upgrade.is_alone
        # A case of the user's own that begins to fail always counts.
        return self.upgrade.decides_values and not (kind == "newly failing" and row.is_from_file)


def compare_snapshots(old: Snapshot, new: Snapshot) -> Comparison:
    """Compare `new` with the part of `old` that it selected."""
    if new.groups:
        raise InputError(f"{new.name} is a digest, which can only be the older of the two")
    inside = _roots_inside(new, old)
    groups = GroupComparison(old, new, is_selected=lambda source: _reads(new, source, inside))
    expectations, selected = Expectations(old, new.header, groups.intact), selected_by(new, old)
    shared = {name: row for name, row in old.rows.items() if name in new.rows}
    changes, known = [], {}
    for name, row in sorted(new.rows.items()):
        if change := expectations.change_in(row):
            changes.append(change)
        if row.is_failing and (note := expectations.note_on_failure(row)) is not None:
            known[name] = note
    if new.is_complete:
        absent = [row for name, row in selected.items() if name not in new.rows]
        # A run that was narrowed in other ways does not show which generated cases exist.
        absent = [row for row in absent if row.is_from_file or not new.header.is_narrowed]
        changes += _absences(absent, expectations.upgrade)
    changes += groups.changes(_growth, expectations.has_same_data)
    before = [*(selected | shared).values(), *groups.rows_before()]
    differences = _differences(old.header, new.header) + groups.limits()
    has_all_cases = len(selected | shared) == len(old.rows) and len(groups.whole) == len(old.groups)
    is_comparable = new.is_complete and has_all_cases and old.header.backend == new.header.backend
    coverage = old.coverage if is_comparable and old.coverage.files and new.coverage.files else None
    if coverage is None and old.coverage.files:
        differences.append("coverage is not compared, since the two did not measure the same cases")
    elif coverage is not None:
        has_other_cases = any(each.kind in ("changed by upgrade", "withdrawn by upgrade") for each in changes)
        for drop in _coverage_drops(coverage, new.coverage):
            if has_other_cases or expectations.upgrade.rewrote(drop.subject):
                differences.append(f"the upgrade lowers the coverage of {drop.subject}: {drop.detail}")
            else:
                changes.append(drop)
    return Comparison(
        name=old.name,
        differences=differences,
        compared=len(shared) + groups.compared,
        changes=changes,
        known_failures=known,
        before=tally(before),
        cells_before=tabulate(before),
        coverage_before=coverage,
        is_digest=bool(old.groups),
    )


def selected_by(run: Snapshot, old: Snapshot) -> dict[str, Row]:
    """Find the rows of `old` that the run would hold too, if their cases still existed."""
    inside = _roots_inside(run, old)
    return {
        row.id: row
        for row in old.select(run.header.keyword, {*old.rows, *run.rows})
        if _reads(run, row.source, inside)
    }


def _reads(run: Snapshot, source: str, roots_inside: set[str]) -> bool:
    return covers(run.header.scope, source) or _root_of(source) in roots_inside


def _roots_inside(run: Snapshot, old: Snapshot) -> set[str]:
    """Find the files and folders that `old` named, of those that lie inside a folder that the run named."""
    # A case that is found again one folder down shows this too, wherever the baseline has been moved.
    found_again = {
        _root_of(before.source)
        for name, before in old.rows.items()
        if name in run.rows and run.rows[name].source.endswith(f"/{before.source.removeprefix(FILE_PREFIX)}")
    }
    if found_again and not old.paths:
        return {source for source in old.header.scope if source.startswith(FILE_PREFIX)}
    inside = (path for path in old.paths if any(map(path.is_relative_to, run.paths)))
    return found_again | {FILE_PREFIX + text.storable(path.name) for path in inside}


def _root_of(source: str) -> str:
    return source.partition("/")[0]


def _absences(rows: list[Row], upgrade: Upgrade) -> Iterator[Change]:
    for row in rows:
        kind: ChangeKind = "withdrawn by upgrade" if upgrade.withdrew(row) else "vanished"
        if row.id.startswith(PROBE_PREFIX):
            # A probe has a row only while it fails.
            if row.is_intermittent:
                continue
            kind = "withdrawn by upgrade" if upgrade.is_alone else "fixed"
        yield Change(kind, row.id, f"was {_state(row)}")


def _state(row: Row) -> str:
    status = f" {row.status}" if row.reason == "status" else ""
    return f"{row.verdict} / {row.reason}{status}" if row.reason else row.verdict


def _growth(before: Accuracy | None, now: Accuracy | None) -> str | None:
    before, now = before or _NO_ERROR, now or _NO_ERROR
    if now.excess > _GROWTH_FACTOR * before.excess + _GROWTH_MARGIN:
        return f"worst error {text.figure(before.ulp)} -> {text.figure(now.ulp)} ULP"
    if now.failed > _GROWTH_FACTOR * before.failed + 1:
        return f"failing elements {before.failed:,} -> {now.failed:,}"
    return None


def _coverage_drops(old: Coverage, new: Coverage) -> Iterator[Change]:
    now = {file.path: file for file in new.files}
    for before in old.files:
        figures = zip(
            ("lines", "branches executed", "taken"), before.figures, now.get(before.path, before).figures
        )
        drops = [
            f"{noun} {text.percent(a)} -> {text.percent(b)}"
            for noun, a, b in figures
            if text.share(b) < text.share(a)
        ]
        if drops:
            yield Change("coverage dropped", before.path, ", ".join(drops))
