"""What users' own code showed besides its outputs: broken rules, and what opsim could not run."""

import os
import re
from collections.abc import Sequence

from opsim.contracts.checking import violations
from opsim.contracts.operands import tensors_in
from opsim.dtypes import LOW_PRECISION, DType
from opsim.native.observations import Finding, Observations
from opsim.status import describe_status
from opsim_harness.backends.protocol import Outcome
from opsim_harness.judging import guesses
from opsim_harness.judging.jobs import Job
from opsim_reports.model import Result, Verdict
from opsim_reports.text import shown_path, storable

Ruling = tuple[Verdict, str | None, str]
NO_ORACLE = (
    "Statuses, memory and repeatability were checked, but not values. Name an oracle with --reference."
)
_REFUSALS = ("dtype-row", "tiling-status", "infer-status")  # rules by which code only turns a call down
_ERROR_HEADING = re.compile(r".*?\(E\w{5}\): ")
_MOST_FINDINGS = 6


def note_observations(seen: Observations, result: Result, keys_told: set[str]) -> None:
    """Copy into the result what does not bear on its verdict."""
    result.remarks += tuple(map(storable, dict.fromkeys(seen.remarks)))
    result.has_real_kernel = bool(seen.real_kernels)
    result.tiling_keys = tuple(dict.fromkeys((each.op_type, each.key) for each in seen.tilings))
    for op_type in seen.declared_keys.keys() - keys_told:
        result.kernel_keys += tuple((op_type, key) for key in sorted(seen.declared_keys[op_type]))
        keys_told.add(op_type)


def rule_on_observations(job: Job, outcome: Outcome, seen: Observations, result: Result) -> Ruling | None:
    """Give the verdict that comes before any on statuses and values, if there is one."""
    if seen.was_cut_short:
        return "skip", "unsupported", seen.unsupported[0]
    is_valid = job.broken_rule is None and not job.case.expect.status
    may_be_refused = _may_be_refused(job)
    findings = [
        each
        for each in seen.findings
        if each.reason == "host" or (is_valid and not (may_be_refused and each.rule in _REFUSALS))
    ]
    if any(map(guesses.is_in_doubt, findings)) and (guess := guesses.what_was_guessed(job)):
        certain = [each for each in findings if not guesses.is_in_doubt(each)]
        if not certain:
            return "skip", "unsupported", guesses.doubt(guess, describe_findings(findings))
        findings = certain
    if findings:
        result.place = storable(shown_path(findings[0].place))
        return "fail", findings[0].reason, describe_findings(findings)
    if is_valid and outcome.status and seen.unsupported:
        return "skip", "unsupported", seen.unsupported[0]
    return None


def rule_on_refusal(job: Job, outcome: Outcome) -> Ruling | None:
    """Where no rule says that a call must be taken, code that refuses it is not wrong."""
    expect = job.case.expect
    if expect.is_first_phase_only and (job.broken_rule or expect.status or not outcome.status):
        return "pass", None, ""
    # CANN is not known to give the model's status for such a call, so users' code may give another.
    is_status_open = outcome.observations is not None and expect.is_simulator_only and job.broken_rule
    if is_status_open and (outcome.status or _breaks_only_our_rule(job)):
        return "pass", None, ""
    if is_status_open and (dtype := _dtype_left_out(job)):
        return "skip", "unsupported", f"The code takes {dtype}, which opsim's own operator leaves out."
    is_open = _may_be_refused(job) and not expect.status
    # Where the first phase drops a launch's status, the refusal shows in the second.
    if is_open and (outcome.status or (outcome.launch_status and _was_turned_down(outcome))):
        return "skip", "unsupported", f"The code refuses the call: {_first_complaint(outcome)}"
    return None


def rule_on_guess(job: Job, ruling: Ruling) -> Ruling:
    """Withdraw a verdict on the outputs that may come from a wrong guess."""
    if ruling[1] in guesses.REASONS_IN_DOUBT and (guess := guesses.what_was_guessed(job)):
        return "skip", "unsupported", guesses.doubt(guess, ruling[2])
    return ruling


def _may_be_refused(job: Job) -> bool:
    expect = job.case.expect
    return expect.is_first_phase_only or (job.call.signature.contract.is_inferred and not expect.is_promised)


def _was_turned_down(outcome: Outcome) -> bool:
    findings = outcome.observations.findings if outcome.observations else ()
    return any(each.rule in _REFUSALS for each in findings)


def _breaks_only_our_rule(job: Job) -> bool:
    """The simulator refuses an output that overlaps itself, but no document of CANN rules one out."""
    return all(each.rule == "overlapping-output" for each in violations(job.call))


def _dtype_left_out(job: Job) -> DType | None:
    """CANN documents these dtypes for some operators whose declarations here do not list them."""
    call = job.call
    if not call.signature.family or any(each.rule != "dtype" for each in violations(call)):
        return None
    named = [each for each in call.inputs if isinstance(each, DType)]
    given = [*(tensor.dtype for tensor in tensors_in(*call.inputs)), *named]
    return next((dtype for dtype in given if dtype in LOW_PRECISION), None)


def _first_complaint(outcome: Outcome) -> str:
    """Leave out the time and the process, so that like refusals are counted together."""
    first = outcome.message.partition("\n")[0]
    return _ERROR_HEADING.sub("", first).strip() or describe_status(outcome.status or 0)


def describe_findings(findings: Sequence[Finding]) -> str:
    lines = []
    for finding in findings[:_MOST_FINDINGS]:
        place = f"{shown_path(finding.place)}: " if finding.place else ""
        is_named = os.path.basename(finding.other_place) in finding.message
        other = "" if is_named else f" The other line is {shown_path(finding.other_place)}."
        lines.append(
            f"{place}{finding.message}{other} {finding.remedy} [{finding.rule}]".replace("  [", " [")
        )
    if len(findings) > _MOST_FINDINGS:
        lines.append(f"There are {len(findings) - _MOST_FINDINGS} more findings.")
    return "\n".join(lines)
