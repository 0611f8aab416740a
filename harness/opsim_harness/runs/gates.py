"""Whether a run may ship, and why not."""

import shlex
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from fractions import Fraction
from typing import NamedTuple

from opsim_reports import text
from opsim_reports.model import BY_UPGRADE, REGRESSIONS, Comparison, Coverage, FileCoverage, GateCheck, Row

_MOST_NAMED = 3


class CoverageFloor(NamedTuple):
    """Percentages, in the order of FileCoverage.figures."""

    min_line: float | None = None
    min_branch: float | None = None
    min_taken: float | None = None


@dataclass(frozen=True, kw_only=True)
class Gates:
    total: CoverageFloor = field(default_factory=CoverageFloor)
    files: Mapping[str, CoverageFloor] = field(default_factory=dict)  # by glob
    max_skips: Mapping[str, int] = field(default_factory=dict)  # by reason; "" is for all
    strict_baseline: bool = False
    counts_upgrades: bool = False

    @property
    def needs_coverage(self) -> bool:
        return any(limit is not None for floor in (self.total, *self.files.values()) for limit in floor)


def check_skip_limits(limits: Mapping[str, int], rows: Sequence[Row]) -> list[GateCheck]:
    skips = Counter(row.reason for row in rows if row.verdict == "skip")
    checks = []
    for reason, limit in limits.items():
        number = skips[reason] if reason else skips.total()
        kind = f" as {reason}" if reason else ""
        checks.append(
            GateCheck(number <= limit, f"{text.count(number, 'case')} skipped{kind}; the limit is {limit:,}.")
        )
    return checks


def check_verdicts(
    rows: Sequence[Row], comparison: Comparison | None, is_strict: bool, is_shard: bool = False
) -> list[GateCheck]:
    known = comparison.known_failures if comparison else {}
    failing = Counter(row.verdict for row in rows if row.is_failing and row.id not in known)
    beyond = f" beyond the {len(known):,} known" if known else ""
    listed = ", ".join(f"{number:,} {verdict}" for verdict, number in failing.items())
    kinds_of_failure = "" if failing.keys() == {"fail"} else f" ({listed})"
    if intermittent := sum(row.is_intermittent and row.is_failing and row.id not in known for row in rows):
        kinds_of_failure += f"; {intermittent:,} of them intermittently"
    checks = [
        GateCheck(False, f"{text.count(failing.total(), 'case')} failed{beyond}{kinds_of_failure}.")
        if failing
        else GateCheck(True, f"No case failed{beyond}.")
    ]
    if comparison is None:
        return checks
    kinds = Counter(change.kind for change in comparison.changes)
    regressions = ", ".join(f"{kinds[kind]:,} {kind}" for kind in REGRESSIONS if kinds[kind])
    # A shard may well hold only new cases.
    if not comparison.compared and not is_shard:
        checks.append(
            GateCheck(False, f"{comparison.name} holds none of these cases, so nothing was compared.")
        )
    elif regressions:
        advice = _advice(comparison, REGRESSIONS)
        checks.append(GateCheck(False, f"Regressions from {comparison.name}: {regressions}.{advice}"))
    else:
        checks.append(
            GateCheck(
                True, f"No regression from {comparison.name} in {text.count(comparison.compared, 'case')}."
            )
        )
    if by_upgrade := sum(kinds[kind] for kind in BY_UPGRADE):
        excused = sum(change.kind in BY_UPGRADE and change.subject in known for change in comparison.changes)
        failures = f", of which {excused:,} FAIL" if excused else ""
        unit = "row" if comparison.is_digest else "case"
        upgrade = f"An upgrade of opsim added, changed or withdrew {text.count(by_upgrade, unit)}{failures}."
        checks.append(GateCheck(True, f"{upgrade} They count once the baseline is recorded again."))
    if is_strict:
        fixed = kinds["fixed"]
        checks.append(
            GateCheck(
                not fixed, f"{fixed:,} of the baseline's entries are fixed; a strict baseline allows none."
            )
        )
    if is_strict and kinds["rerouted"]:
        rerouted = f"Other kernels ran in {text.count(kinds['rerouted'], 'group')}"
        advice = _advice(comparison, ["rerouted"])
        checks.append(GateCheck(False, f"{rerouted}; a strict baseline allows none.{advice}"))
    return checks


def _advice(comparison: Comparison, kinds: Sequence[str]) -> str:
    """Name the first changes from a digest, and say how to accept them."""
    if not comparison.is_digest:
        return ""
    subjects = list(dict.fromkeys(each.subject for each in comparison.changes if each.kind in kinds))
    return (
        f" See {'; '.join(subjects[:_MOST_NAMED])}. If that is meant, record a whole run again with "
        f"`opsim-test baseline DIR --digest -o {shlex.quote(comparison.name)}`."
    )


def check_coverage(gates: Gates, coverage: Coverage) -> list[GateCheck]:
    return [GateCheck(check.passed, check.text, True) for check in _check_coverage(gates, coverage)]


def _check_coverage(gates: Gates, coverage: Coverage) -> Iterator[GateCheck]:
    yield from _check_floor(gates.total, coverage.total, "")
    for pattern, floor in gates.files.items():
        files = [
            file
            for file in coverage.files
            if fnmatchcase(file.path, pattern) or fnmatchcase(file.path, f"*/{pattern}")
        ]
        missed = [
            check
            for file in files
            for check in _check_floor(floor, file, f" of {file.path}")
            if not check.passed
        ]
        if not files:
            yield GateCheck(False, f"A gate names {pattern}, but no such host file was measured.")
        elif not missed:
            yield GateCheck(
                True, f"Coverage is within its limits in {text.count(len(files), 'file')} matching {pattern}."
            )
        yield from missed


def _check_floor(floor: CoverageFloor, file: FileCoverage, where: str) -> Iterator[GateCheck]:
    for noun, limit, pair in zip(("Lines", "Branches executed", "Branches taken"), floor, file.figures):
        if limit is None:
            continue
        if not file.lines[1]:
            yield GateCheck(False, f"{noun}{where}: no coverage was collected; the limit is {limit:g}%.")
        else:
            is_met = 100 * pair[0] >= Fraction(str(limit)) * pair[1]
            yield GateCheck(is_met, f"{noun}{where}: {text.fraction(pair)}; the limit is {limit:g}%.")
