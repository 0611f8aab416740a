"""What `opsim-test sweep` adds to a run: the error along the inputs, and the input of the worst."""

import numpy as np

from opsim.socs import SOCS
from opsim_cases.data import draw
from opsim_cases.model import Case, tensors_in
from opsim_cases.sweeps import sweep_cases
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.judge import Trial
from opsim_harness.runs.setup import RunSetup
from opsim_harness.selection import Selected
from opsim_harness.workers.events import Inspected
from opsim_harness.workers.schedule import run_jobs
from opsim_harness.workers.worker import RunConfig
from opsim_reports import text
from opsim_reports.model import Run, Sweep

_MOST_SPANS = 512


def describe_sweep(setup: RunSetup, run: Run) -> None:
    source = setup.target.settings.sources[0]
    cases = {case.id: case for case in sweep_cases(source, SOCS[setup.target.settings.soc])}
    measured = [
        (_first_input(cases[each.id]), each)
        for each in run.results
        if each.id in cases and each.accuracy and each.checked
    ]
    if not measured:
        return
    ordered = sorted(
        measured,
        key=lambda pair: (not np.signbit(pair[0]), np.nan_to_num(pair[0], nan=np.copysign(np.inf, pair[0]))),
    )
    points = [
        (f"{first:.3g}", each.accuracy.ulp, each.is_failing) for first, each in ordered if each.accuracy
    ]
    size = -(-len(points) // _MOST_SPANS)
    groups = [points[start : start + size] for start in range(0, len(points), size)]
    spans = [
        (group[0][0], max(ulp for _, ulp, _ in group), any(bad for *_, bad in group)) for group in groups
    ]
    worst = max((each for _, each in measured), key=lambda each: each.accuracy.ulp if each.accuracy else 0)
    job = prepare(Selected(cases[worst.id], source), setup.target)
    events = run_jobs(RunConfig(setup.target, setup.logs, inspect=_worst_input, is_detailed=True), [job])
    found = [event.answer for event in events if isinstance(event, Inspected)]
    values = sum(each.checked for _, each in measured)
    title = f"{worst.api} in {worst.dtype}: {values:,} values judged"
    if unjudged := sum(each.accuracy.unjudged for each in run.results if each.accuracy):
        title += f", and {unjudged:,} left unjudged"
    run.summary.sweep = Sweep(title, spans, found[0] if found else f"The worst span is {worst.id}.")


def _first_input(case: Case) -> float:
    with np.errstate(all="ignore"):
        return float(draw(tensors_in(*case.args.values())[0].but(shape=(1,)), "", (0, 0))[0])


def _worst_input(job: Job, trial: Trial) -> str:
    comparison, accuracy = trial.comparison, trial.result.accuracy
    if comparison is None or accuracy is None or not accuracy.ulp:
        return "Every finite result that was judged is exact."
    precision = comparison.limits.precision
    assert precision is not None
    expected, source = comparison.expected[0], trial.operands[0]
    with np.errstate(all="ignore"):
        got = trial.outcome.outputs[0].astype(np.float64)
        exponent = np.frexp(np.maximum(np.abs(expected), precision.smallest_normal))[1]
        # The element that has the judged figure, which an unjudged one may exceed.
        at = np.nanargmin(np.abs(np.abs(got - expected) / np.ldexp(precision.unit, exponent) - accuracy.ulp))
    bits = int(source.view(f"u{source.itemsize}")[at])
    return (
        f"Worst error: {text.figure(accuracy.ulp)} ULP at {float(source[at]):.9g} "
        f"({bits:#0{2 + 2 * source.itemsize}x}), which gives {got[at]:.9g} for {expected[at]:.12g}."
    )
