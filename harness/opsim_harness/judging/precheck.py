"""Whether a kernel can be reached at all, so that a broken install gives skips, not wrong answers."""

import numpy as np
from msgspec.structs import replace

from opsim_cases.binding import bind
from opsim_cases.model import tensors_in
from opsim_cases.op import OPS
from opsim_cases.operands import draw_operands
from opsim_cases.samples.probes import LARGE_SIDE, SMALL_SIDE, probe_case
from opsim_harness.judging.jobs import Job
from opsim_harness.judging.judge import OTHER_FILL, SENTINEL, Judge, Trial, differences, initial_outputs
from opsim_reports.model import Result, Settings


def probe_for(job: Job, side: int = SMALL_SIDE) -> Job:
    job = replace(job, op=OPS[job.case.api])
    case = probe_case(job.op, job.call, side)
    call = bind(case, job.call.soc)
    return replace(
        job,
        case=case,
        call=call,
        numerics=job.op.numerics(call),
        elements=max(tensor.size for tensor in tensors_in(*case.args.values())),
        is_probe=True,
        broken_rule=None,
    )


def run_probe(judge: Judge, probe: Job) -> Trial:
    """`skip` if its cases should be skipped, `timeout` if it hung; any other verdict lets them run."""
    trial = judge.try_job(probe)
    result = trial.result
    if result.reason == "unwritten" and judge.settings.backend != "source":
        for each in (probe, probe_for(probe, LARGE_SIDE)):
            is_silent = _writes_nothing(judge, each)
            if isinstance(is_silent, Trial):
                return is_silent
            if not is_silent:
                return trial
        result.verdict, result.reason = "skip", "no-output"
        result.message = f"{result.id} succeeded and wrote nothing, at a small and at a large size"
    return trial


def skip_for(job: Job, probe: Result, settings: Settings) -> Result | None:
    """The result of a case whose probe says that it should not run."""
    if probe.verdict == "skip" and probe.reason != "unsupported":
        return job.result(settings, "skip", probe.reason, probe.message)
    if probe.verdict in ("timeout", "crash"):
        return job.result(settings, "skip", "probe-failed", f"{probe.id} ended as {probe.verdict}")
    return None


def _writes_nothing(judge: Judge, probe: Job) -> bool | Trial:
    """Tell whether every element follows our fill and none the inputs, or, in place, nothing changes.

    Gives the trial instead if one of these runs hangs.
    """
    outputs = []
    is_untouched = True
    for fill in (SENTINEL, OTHER_FILL):
        for draw in (0, 1):
            with np.errstate(all="ignore"):
                operands = draw_operands(probe.op, probe.call, probe.case, judge.settings.seed + draw)
                outcome = judge.backend.execute(probe.call, operands, fill, None)
            if finding := judge.check_statuses(probe, outcome):
                hung = Trial(probe.result(judge.settings, *finding), outcome, operands)
                return hung if finding[0] == "timeout" else False
            if outcome.stray_write or outcome.changed_input:
                return False
            before = initial_outputs(probe.call, operands, outcome.outputs, fill)
            is_untouched &= not differences(outcome.outputs, before).any()
            outputs.append(outcome.outputs)
    first, other_inputs, refilled, both = outputs
    follows_inputs = differences(first, other_inputs).any() or differences(refilled, both).any()
    return is_untouched or bool(not follows_inputs and differences(first, refilled).all())
