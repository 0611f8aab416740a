"""`opsim-test report`."""

from datetime import UTC, datetime
from pathlib import Path

from opsim_harness.counters import read_counters
from opsim_harness.measuring.gcov import Gcov
from opsim_harness.runs import publish
from opsim_harness.runs.gates import check_coverage
from opsim_harness.runs.request import Request
from opsim_harness.runs.stored_runs import load_run
from opsim_harness.storage import RESULTS, SUMMARY, OutputFolder
from opsim_reports import competition
from opsim_reports.digest import Digest
from opsim_reports.model import VERDICTS, Coverage, GateCheck, Run, Settings, Summary
from opsim_reports.terminal import Terminal


def render_again(folder: Path, for_competition: bool, request: Request) -> int:
    """1 if a coverage gate that is given here is missed."""
    is_new = request.gcov_build is not None and not (folder / SUMMARY).exists()
    run = _run_without_cases(folder) if is_new else load_run(folder)
    summary = run.summary
    if request.gcov_build:
        gcov = Gcov(request.gcov_build, request.gcov_tool)
        gcov.add(read_counters(request.gcov_build))
        run.sources = gcov.analyse()
        summary.coverage = Coverage([source.summarise() for source in run.sources], is_simulated=False)
    checks = check_coverage(request.gates, summary.coverage)
    is_changed = bool(request.gcov_build or checks)
    if is_changed:
        summary.gate = [check for check in summary.gate if not check.is_about_coverage] + checks
        summary.passed = all(check.passed for check in summary.gate)
    digest, terminal = Digest(run), Terminal()
    with OutputFolder(folder) as output:
        publish.render(output, digest)
        if is_changed:
            publish.store(output, run)
        output.write({RESULTS: b""} if is_new else {})
        if for_competition:
            output.write({"competition.md": competition.render(digest).encode()})
    terminal.heading(summary.settings)
    terminal.summary(digest)
    if for_competition:
        terminal.say(f"Contest report: {folder / 'competition.md'}")
    return int(not all(check.passed for check in checks))


def _run_without_cases(folder: Path) -> Run:
    summary = Summary(
        settings=Settings(backend="none", soc="none"),
        versions={},
        started=datetime.now(UTC).isoformat(timespec="seconds"),
        is_complete=True,
        counts=dict.fromkeys(VERDICTS, 0),
        gate=[GateCheck(True, "No case was run; this report shows coverage only.")],
    )
    return Run(summary, [], [], str(folder))
