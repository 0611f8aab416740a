"""Running one job on a back end, and deciding its verdict. Every interface comes through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec.structs import replace

from opsim.contracts.call import Call
from opsim.dtypes import Array
from opsim.status import Status, describe_status, status_name
from opsim_cases.model import TensorSpec, tensors_in
from opsim_cases.operands import draw_operands
from opsim_harness.backends.given import GivenTarget
from opsim_harness.backends.protocol import TIMEOUT_STATUSES, Backend, FixedOutcomeBackend, Outcome
from opsim_harness.backends.storage_views import dense_view, filled_view
from opsim_harness.judging import explain, given_outputs, observed
from opsim_harness.judging.compare import Comparison, Depth
from opsim_harness.judging.evidence import Evidence, compare_outputs
from opsim_harness.judging.jobs import Job, prepare
from opsim_harness.judging.missing_binary import GENERAL_STATUSES, Gap, find_missing_binary
from opsim_harness.judging.tolerance import Table, load_table
from opsim_harness.selection import Selected
from opsim_reports.model import Result, Settings

SENTINEL = 0x7B  # large in every float format, and neither 0, 1 nor -1 in any integer
OTHER_FILL = 0x00
_SCENARIO_ELEMENTS = 8
_QUICK_LOOK = 64
Finding = observed.Ruling


@dataclass(slots=True)
class Trial:
    """A result, with the evidence behind it."""

    result: Result
    outcome: Outcome
    operands: Sequence[Any]
    comparison: Comparison | None = None


class Judge:
    def __init__(self, settings: Settings, backend: Backend, is_detailed: bool = False) -> None:
        self.settings, self.backend, self._is_detailed = settings, backend, is_detailed
        self._table = load_table(settings.tolerance, settings.tolerance_text)
        self._keys_told: set[str] = set()

    def try_job(self, job: Job, given: Sequence[Any] | None = None) -> Trial:
        """Run the job and judge it. `given` replaces the inputs that the case would draw."""
        case = job.case
        if case.got:
            return self._try_given_outputs(job, case.got)
        result = job.result(self.settings, "pass", None, "")
        with np.errstate(all="ignore"):
            is_launched = case.compares_values and job.broken_rule is None
            operands = None
            if is_launched:
                operands = given or draw_operands(job.op, job.call, case, self.settings.seed)
            outcome = self.backend.execute(job.call, operands, SENTINEL, case.null)
            trial = Trial(result, outcome, operands or ())
            finding = None
            if seen := outcome.observations:
                observed.note_observations(seen, result, set() if job.is_probe else self._keys_told)
                finding = observed.rule_on_observations(job, outcome, seen, result)
            finding = finding or self.check_statuses(job, outcome)
            if finding is None and operands is not None:
                finding = self._check_outputs(job, trial)
                finding = finding and observed.rule_on_guess(job, finding)
        if finding is None and job.lacks_oracle and job.numerics and not case.golden:
            finding = "skip", "unsupported", observed.NO_ORACLE
        if result.place:
            result.elements = job.elements
        if outcome.status is not None:
            result.status, result.status_name = int(outcome.status), status_name(outcome.status)
        result.kernels = tuple(outcome.kernels)
        if finding is not None:
            result.verdict, result.reason, result.message = finding
        elif case.golden and trial.comparison:
            return self._check_golden(job, trial, case.golden)
        return trial

    def _try_given_outputs(self, job: Job, got: Mapping[str, TensorSpec]) -> Trial:
        if problem := given_outputs.why_unusable(job, got):
            return Trial(job.result(self.settings, "error", None, problem), Outcome(), ())
        outputs = [given_outputs.values_of(got[name]) for name in job.call.output_names]
        trial = self._try_outputs(replace(job, case=job.case.but(got=None)), outputs)
        trial.result.fingerprint = job.case.fingerprint()
        if self.settings.backend != "dump":
            trial.result.remarks += (given_outputs.NOT_RUN,)
        return trial

    def _try_outputs(self, job: Job, outputs: Sequence[Array]) -> Trial:
        backend = FixedOutcomeBackend(Outcome(0, 0, outputs=outputs))
        return Judge(self.settings, backend, self._is_detailed).try_job(job)

    def _check_golden(self, job: Job, trial: Trial, golden: Mapping[str, TensorSpec]) -> Trial:
        """Keep a pass from vouching for the golden values, which may be a device's dump."""
        trial.result.remarks += (given_outputs.TRUSTED,)
        plain = prepare(Selected(job.case.but(golden=None), job.source), GivenTarget(self.settings))
        # The simulator is not under test, so there the golden values are all that the case can be about.
        if self.settings.backend != "sim" or not isinstance(plain, Job):
            return trial
        outputs = list(trial.outcome.outputs)
        for position, name in enumerate(job.call.output_names):
            if name in golden and golden[name].dtype.numpy == outputs[position].dtype:
                outputs[position] = given_outputs.values_of(golden[name])
        own = self._try_outputs(plain, outputs)
        if own.result.verdict != "fail":
            return trial
        own.result.fingerprint = trial.result.fingerprint
        own.result.message = f"{given_outputs.GOLDEN_MISSES}\n{own.result.message}"
        return own

    def check_statuses(self, job: Job, outcome: Outcome) -> Finding | None:
        api, expect = job.case.api, job.case.expect
        if outcome.status == outcome.launch_status == expect.status == expect.launch_status == 0 and not (
            outcome.failed_call or outcome.skip
        ):
            return None
        detail = f"\n{outcome.message}" if outcome.message else ""
        if outcome.skip:
            return "skip", *outcome.skip
        if outcome.failed_call:
            how = f"returned {describe_status(outcome.failed_status)}" if outcome.failed_status else "failed"
            returned = f"{outcome.failed_call} {how}"
            if outcome.failed_status == Status.ACL_ERROR_RT_STREAM_SYNC_TIMEOUT:
                return (
                    "timeout",
                    outcome.failed_call,
                    f"{returned} after {self.settings.timeout:g} s.{detail}",
                )
            if outcome.failed_status in TIMEOUT_STATUSES:
                return "timeout", outcome.failed_call, f"{returned}: the device's own limit passed.{detail}"
            return "fail", "device-error", f"{returned}.{detail}"
        if ruling := observed.rule_on_refusal(job, outcome):
            return ruling
        phases = (
            (f"{api}GetWorkspaceSize", outcome.status, expect.status),
            (api, outcome.launch_status, expect.launch_status),
        )
        for function, status, expected in phases:
            if status is not None and status != expected:
                if skip := self._skip_for_missing_binary(job, function, status, outcome.message):
                    return skip
                if job.broken_rule:
                    detail = f"\nThe call breaks the contract: {job.broken_rule}.{detail}"
                mismatch = (
                    f"{function} returned {describe_status(status)}, expected {describe_status(expected)}."
                )
                is_lenient = job.broken_rule and not status and outcome.observations is not None
                return "fail", "not-refused" if is_lenient else "status", mismatch + detail
        if not expect.status and outcome.launch_status is None:
            cause = (
                job.broken_rule or "a launch can be expected to fail only for a null workspace or executor"
            )
            return (
                "error",
                None,
                f"The first phase accepted the call, but the case cannot be judged: {cause}.",
            )
        return None

    def _skip_for_missing_binary(self, job: Job, function: str, status: int, message: str) -> Finding | None:
        """Skip any case that meets one, since its route can hold a cast that its probe's does not."""
        # Code that opsim has built has no binary to miss.
        missing = None if self.settings.backend == "source" else find_missing_binary(status, message)
        if missing is None or not (self.settings.precheck or job.is_probe):
            return None
        # A hand-written API checks its arguments first, so a bad call should never reach the lookup.
        is_for_checks = job.broken_rule and job.case.expect.status < Status.ACLNN_ERR_INNER
        if is_for_checks and missing.gap is Gap.DTYPE and status in GENERAL_STATUSES:
            return None
        text = f"{function} returned {describe_status(status)}: {missing.gap.value}.\n{missing.evidence}"
        return "skip", "missing-binary", text.strip()

    def _check_outputs(self, job: Job, trial: Trial) -> Finding | None:
        result, outcome, operands = trial.result, trial.outcome, trial.operands
        if outcome.observations and outcome.observations.unsupported:
            return "skip", "unsupported", f"Values were not checked: {outcome.observations.unsupported[0]}"
        if outcome.impossible_shape:
            return "fail", "shape", outcome.impossible_shape
        depth = Depth.EVERYTHING if self._is_detailed or _is_spelt_out(job) else Depth.MISSES
        comparison = trial.comparison = (
            compare_trial(job, trial, self._table, depth) if job.numerics else None
        )
        if comparison is not None:
            statistics = comparison.statistics
            result.checked, result.is_weak = statistics.checked, statistics.is_weak
            result.is_inconclusive = comparison.passed and statistics.is_inconclusive
            result.accuracy, result.tolerance = statistics.accuracy(), comparison.limits.label
            if comparison.worst:
                result.worst = explain.worst_elements(
                    job.op, job.call, operands, outcome.outputs, comparison.worst
                )
        if outcome.stray_write:
            return "fail", "out-of-bounds", outcome.stray_write
        if outcome.changed_input:
            return "fail", "input-modified", outcome.changed_input
        if outcome.padding_writes and self.settings.strict_padding:
            return "fail", "out-of-bounds", f"{outcome.padding_writes[0].detail} That is in its padding."
        result.remarks += tuple(
            f"The padding past the end of {owner} was written; --strict-padding fails that."
            for owner in dict.fromkeys(write.owner for write in outcome.padding_writes)
        )
        if comparison is None:
            return None
        if comparison.method:
            result.remarks += (f"The bound was {comparison.method}.",)
        if comparison.wrong_shape:
            return "fail", "shape", comparison.wrong_shape
        if not comparison.passed:
            result.error_map = explain.error_map(job.call, outcome.outputs, comparison)
            message = explain.describe_misses(comparison, result.worst)
            if comparison.fails_predicate:
                message += (
                    "\nMany answers are right, and the expected one is an example. This is none of them."
                )
            inaccurate: Finding = "fail", "accuracy", f"Tolerance: {result.tolerance}."
            verdict, reason, cause = self._find_unwritten(job, trial, comparison) or inaccurate
            if reason in ("accuracy", "unwritten") and not job.is_probe:
                evidence = Evidence(
                    job=job,
                    operands=operands,
                    outputs=outcome.outputs,
                    table=self._table,
                    comparison=comparison,
                )
                cause += explain.diagnose(result, evidence, is_unwritten=reason == "unwritten")
            return verdict, reason, f"{message}\n{cause}"
        if job.call.signature.is_in_place and not result.is_weak:
            before = initial_outputs(job.call, operands, outcome.outputs, SENTINEL)
            result.is_weak = all(map(_same_bits, outcome.outputs, before))
        if job.op.is_deterministic and not job.is_probe:
            again = self.backend.execute(job.call, operands, OTHER_FILL, job.case.null)
            return self.check_statuses(job, again) or _check_same_bits(outcome, again)
        return None

    def _find_unwritten(self, job: Job, trial: Trial, comparison: Comparison) -> Finding | None:
        first, failing = trial.outcome, comparison.failing
        if not failing:
            return None
        before = first.initial_outputs or initial_outputs(job.call, trial.operands, first.outputs, SENTINEL)
        if not differences(first.outputs, before, failing).any():
            return "fail", "unwritten", "Every failing element still holds what it held before the launch."
        if not first.workspace_size:
            return None
        # A later cast or copy may have carried unwritten workspace into the output.
        refilled = self.backend.execute(job.call, trial.operands, OTHER_FILL, job.case.null)
        if refilled.failed_call or not differences(first.outputs, refilled.outputs, failing).all():
            return self.check_statuses(job, refilled)
        again = self.backend.execute(job.call, trial.operands, SENTINEL, job.case.null)
        stale: Finding = "fail", "unwritten", "Every failing element depends on workspace that nothing wrote."
        return self.check_statuses(job, again) or _check_same_bits(first, again) or stale


def compare_trial(job: Job, trial: Trial, table: Table, depth: Depth = Depth.VERDICT) -> Comparison:
    return compare_outputs(job, trial.operands, trial.outcome.outputs, table, depth)


def _is_spelt_out(job: Job) -> bool:
    """A few values written by hand are a scenario, whose elements a report should show."""
    return job.elements <= _SCENARIO_ELEMENTS and any(
        tensor.values for tensor in tensors_in(*job.call.inputs)
    )


def _same_bits(first: Array, second: Array) -> bool:
    head = slice(_QUICK_LOOK)
    return (
        first.flat[head].tobytes() == second.flat[head].tobytes() and not differences([first], [second]).any()
    )


def _check_same_bits(first: Outcome, second: Outcome) -> Finding | None:
    shapes = [[list(output.shape) for output in each.outputs] for each in (first, second)]
    if second.impossible_shape or shapes[0] != shapes[1]:
        how = second.impossible_shape or f"They were {shapes[0]}, and then {shapes[1]}."
        return "fail", "nondeterministic", f"The shapes differ between two runs on the same inputs. {how}"
    changed = differences(first.outputs, second.outputs)
    if not changed.any():
        return None
    share = f"{np.count_nonzero(changed):,} of {changed.size:,}"
    return "fail", "nondeterministic", f"{share} elements differ between two runs on the same inputs."


def initial_outputs(call: Call, operands: Sequence[Any], outputs: Sequence[Array], fill: int) -> list[Array]:
    """Return what each output held before the launch: its operand if it is updated, or else the fill."""
    before: list[Array] = []
    for param, argument in zip(call.signature.outputs, call.outputs):
        if param.is_read and argument is not None:
            operand = operands[call.signature.positions[param.name]]
            before += operand if param.is_list else [operand]
            continue
        for spec in tensors_in(argument):
            view = dense_view(spec, outputs[len(before)].shape) if param.is_sized_by_values else spec
            before.append(filled_view(view, fill))
    return before


def differences(
    first: Sequence[Array], second: Sequence[Array], masks: dict[int, Array] | None = None
) -> Array:
    """Tell for each element, or each masked one, whether its bits differ. Unlike shapes differ throughout."""
    found = [np.zeros(0, bool)]
    for position, pair in enumerate(zip(first, second)):
        if masks is None or position in masks:
            left, right = (np.atleast_1d(array).view(f"V{array.itemsize}") for array in pair)
            if left.shape != right.shape:
                found.append(np.ones(max(left.size, right.size), bool))
                continue
            chosen = ... if masks is None else masks[position]
            found.append((left[chosen] != right[chosen]).reshape(-1))
    return np.concatenate(found)
