"""From a run's results to its counts, its comparison with the baseline and its gate. No file is touched."""

from collections import Counter

from opsim_harness.runs.baseline import Snapshot, header_of, snapshot_of
from opsim_harness.runs.gaps import GapFinder
from opsim_harness.runs.gates import Gates, check_coverage, check_skip_limits, check_verdicts
from opsim_harness.runs.regression import Expectations, compare_snapshots
from opsim_reports.digest import tally
from opsim_reports.model import VERDICTS, Coverage, GateCheck, Run


def conclude(run: Run, gates: Gates, baseline: Snapshot | None, problems: list[str]) -> None:
    """Fill in the run's summary. Each of `problems` fails the gate."""
    summary = run.summary
    counted, total = Counter(result.verdict for result in run.results), tally(run.results)
    summary.counts = {verdict: counted[verdict] for verdict in VERDICTS}
    summary.verified, summary.status_only = total.verified, total.status_only
    summary.inconclusive = total.inconclusive
    is_simulated = summary.settings.backend == "sim"
    summary.coverage = Coverage([source.summarise() for source in run.sources], is_simulated)
    if baseline is not None:
        summary.comparison = compare_snapshots(baseline, snapshot_of(run))
        if summary.shard:
            changes = summary.comparison.changes
            summary.comparison.changes = [each for each in changes if each.kind != "coverage dropped"]
    summary.gate = _check(run, gates, baseline) + [GateCheck(False, problem) for problem in problems]
    summary.passed = all(check.passed for check in summary.gate)


def _check(run: Run, gates: Gates, baseline: Snapshot | None) -> list[GateCheck]:
    summary, is_shard = run.summary, run.summary.shard is not None
    checks = check_verdicts(run.results, summary.comparison, gates.strict_baseline, is_shard)
    gaps = GapFinder(
        run.results,
        gates.max_skips,
        is_in_baseline=Expectations(baseline, header_of(summary)).accepts_gap
        if baseline
        else lambda row: False,
        is_limit_chosen=summary.settings.is_max_elements_chosen,
    )
    if is_shard or not summary.is_complete:
        checks += gaps.check_part()
    else:
        checks += gaps.check_whole(summary.asked_for)
    if is_shard:
        return checks  # `merge` holds the whole against the limits
    return checks + check_skip_limits(gates.max_skips, run.results) + check_coverage(gates, summary.coverage)
