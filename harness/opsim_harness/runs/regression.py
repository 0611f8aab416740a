"""What changed between a baseline and a run."""

from collections.abc import Iterator

from opsim_cases.probes import PROBE_PREFIX
from opsim_harness.runs.baseline import Header, Snapshot, note_of
from opsim_harness.runs.environment import DATA_KEY
from opsim_reports import text
from opsim_reports.digest import tabulate, tally
from opsim_reports.model import FILE_PREFIX, Accuracy, Change, Comparison, Coverage, Row, Summary

# An error has grown once it doubles and takes a further tenth of the bound, which last bits never do.
_GROWTH_FACTOR, _GROWTH_MARGIN = 2.0, 0.1
_NO_ERROR = Accuracy()


def mismatches(old: Header, new: Header) -> list[str]:
    """The settings that make two sets of verdicts mean different things."""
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


def compare_snapshots(old: Snapshot, new: Snapshot) -> Comparison:
    """`old` is narrowed to what `new` selected."""
    selected = {
        row.id: row
        for row in old.select(new.header.keyword, {*old.rows, *new.rows})
        if covers(new.header.scope, row.source)
    }
    shared = {name: row for name, row in old.rows.items() if name in new.rows}
    same_data = _has_same_data(old.header, new.header.seed, new.header.versions)
    changes, known = [], {}
    for name, row in sorted(new.rows.items()):
        change = _change(shared.get(name), row, same_data)
        if change is not None:
            changes.append(change)
        elif row.is_failing:
            known[name] = note_of(shared[name])
    for name, row in selected.items() if new.is_complete else ():
        if name not in new.rows:
            # A probe has a row only while it hangs or crashes.
            changes.append(
                Change("fixed" if name.startswith(PROBE_PREFIX) else "vanished", name, f"was {_state(row)}")
            )
    before = list((selected | shared).values())
    differences = _differences(old.header, new.header)
    is_comparable = (
        new.is_complete and len(before) == len(old.rows) and old.header.backend == new.header.backend
    )
    coverage = old.coverage if is_comparable and old.coverage.files and new.coverage.files else None
    if coverage is not None:
        changes += _coverage_drops(coverage, new.coverage)
    elif old.coverage.files:
        differences.append("coverage is not compared, since the two did not measure the same cases")
    return Comparison(
        old.name, differences, len(shared), changes, known, tally(before), tabulate(before), coverage
    )


def is_known_failure(baseline: Snapshot, summary: Summary, failure: Row) -> bool:
    same_data = _has_same_data(baseline.header, summary.settings.seed, summary.versions)
    return _change(baseline.rows.get(failure.id), failure, same_data) is None


def _has_same_data(old: Header, seed: int, versions: dict[str, str]) -> bool:
    return old.seed == seed and old.versions.get(DATA_KEY) == versions.get(DATA_KEY)


def covers(scope: list[str], source: str) -> bool:
    if not source.startswith(FILE_PREFIX):
        return not scope or source in scope
    return any(FILE_PREFIX + part in scope for part in source.removeprefix(FILE_PREFIX).split("/"))


def _state(row: Row) -> str:
    status = f" {row.status}" if row.reason == "status" else ""
    return f"{row.verdict} / {row.reason}{status}" if row.reason else row.verdict


def _change(before: Row | None, row: Row, same_data: bool) -> Change | None:
    if before is None:
        return Change(
            "newly failing" if row.is_failing else "new",
            row.id,
            f"new, {_state(row)}" if row.is_failing else _state(row),
        )
    was, now = _state(before), _state(row)
    detail = now if was == now else f"{was} -> {now}"
    if row.verdict == "skip" and before.verdict != "skip" and before.fingerprint == row.fingerprint:
        return Change("newly skipped", row.id, detail)
    if before.fingerprint != row.fingerprint:
        return Change("changed", row.id, detail)
    if was != now:
        return Change(
            "newly failing" if row.is_failing else "fixed" if row.verdict == "pass" else "changed",
            row.id,
            detail,
        )
    growth = _growth(before.accuracy or _NO_ERROR, row.accuracy or _NO_ERROR)
    if growth is None:
        return None
    return (
        Change("error grown", row.id, growth)
        if same_data
        else Change("changed", row.id, "other input values")
    )


def _growth(before: Accuracy, now: Accuracy) -> str | None:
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
