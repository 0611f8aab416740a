"""Cases made ready to run: bound to a SoC, checked against their contract, and given their probe."""

import math

import msgspec

from opsim.contracts.call import Call
from opsim.contracts.violations import Violation
from opsim.dtypes import NUMERIC
from opsim.socs import SOCS
from opsim_cases.binding import bind, violation, violation_by_inputs
from opsim_cases.golden import with_golden
from opsim_cases.model import Argument, Case, TensorSpec, tensors_in
from opsim_cases.op import OPS, Numerics, Op
from opsim_cases.samples.probes import probe_id
from opsim_harness.backends.protocol import Target
from opsim_harness.judging.tolerance import Limits, Table, load_table
from opsim_harness.selection import Selected, main_dtype
from opsim_reports.model import Result, Settings, Verdict
from opsim_reports.text import storable

_LARGEST_ADDRESSABLE = 1 << 58


class Job(msgspec.Struct, eq=False, gc=False):
    case: Case
    source: str
    op: Op
    call: Call
    elements: int
    broken_rule: str | None  # of the contract; the device should refuse such a call
    numerics: Numerics | None = None
    probe_id: str | None = None  # It is shared by all calls that need the same binaries
    is_probe: bool = False
    lacks_oracle: bool = False

    def limits(self, table: Table) -> list[Limits]:
        """Return the limits of each output tensor."""
        numerics, stated, found = self.numerics, self.case.tolerance, []
        assert numerics is not None
        for position, out in enumerate(tensors_in(*self.call.outputs)):
            result = out.dtype if position else numerics.result
            limits = table.limits(self.case.api, numerics.compute, result, out.dtype)
            found.append(limits.as_stated(stated[min(position, len(stated) - 1)]) if stated else limits)
        return found

    def result(self, settings: Settings, verdict: Verdict, reason: str | None, message: str) -> Result:
        result = _result(self, settings, verdict, reason, message)
        result.compute = str(self.numerics.compute) if self.numerics else ""
        return result


def prepare(selected: Selected, target: Target, is_probe: bool = False) -> Job | Result:
    """Return a job, or the result of a case that needs no device. Nothing is allocated."""
    case, settings = selected.case, target.settings
    if case.disabled:
        return _result(selected, settings, "skip", "disabled", case.disabled)
    if case.unsupported:
        return _result(selected, settings, "skip", "unsupported", case.unsupported)
    if case.broken:
        return _result(selected, settings, "error", None, case.broken)
    op = OPS.get(case.api)
    if op is None:
        return _result(
            selected, settings, "skip", "unsupported", f"{case.api} is declared, but has no oracle"
        )
    call = bind(case, SOCS[case.soc or settings.soc])
    if case.cores:
        call = msgspec.structs.replace(call, vector_cores=case.cores)
    is_planned_only = case.expect.is_first_phase_only
    broken = violation(call)
    if broken and len(case.args) < len(call.signature.params):
        broken = violation_by_inputs(call) or broken  # An output that was only guessed is not to blame.
    if broken and case.may_be_invalid and _is_mistaken(case, broken):
        return _result(selected, settings, "error", None, f"No SoC takes this call of {case.api}: {broken}.")
    if skip := target.skip_reason(case, call):
        return _result(selected, settings, "skip", *skip)
    if broken and broken.answer.is_unsupported and not (case.expect.status or is_planned_only):
        return _result(selected, settings, "skip", "unsupported", str(broken))
    if broken and case.may_be_invalid:
        return _result(
            selected, settings, "skip", "unsupported", f"{call.soc} does not take the call: {broken}"
        )
    elements = 0 if is_planned_only else max(map(_elements, call.inputs + call.outputs))
    if elements > settings.max_elements and not is_probe:
        message = f"{elements:,} elements are more than the limit of {settings.max_elements:,}"
        return _result(selected, settings, "skip", "too-large", message)
    if case.golden and broken is None:
        shapes = dict(zip(call.output_names, (out.shape for out in tensors_in(*call.outputs))))
        for name, golden in case.golden.items():
            if golden.shape != shapes.get(name):
                message = f"golden.{name} has the shape {list(golden.shape)}, but the outputs are {shapes}."
                return _result(selected, settings, "error", None, message)
        op = with_golden(op, case.golden)
    job = Job(case, selected.source, op, call, elements, str(broken) if broken else None, is_probe=is_probe)
    job.lacks_oracle = target.suites.lacks_oracle(case.api)
    has_output = any(tensor.size for tensor in tensors_in(*call.outputs))
    if broken is None and not (case.expect.status or is_planned_only) and has_output:
        job.numerics = op.numerics(call)
        job.probe_id = probe_id(call, job.numerics)
    return job


def _is_mistaken(case: Case, broken: Violation) -> bool:
    """Tell whether no SoC would take a row of a vendor's file, as far as opsim can tell."""
    if broken.answer.is_unsupported:
        tensors = tensors_in(*case.args.values())
        is_modelled = not any(each.dtype not in NUMERIC or each.format.is_private for each in tensors)
        if case.is_for_kernel or not is_modelled:
            return False
    return all(violation(bind(case, soc)) for soc in SOCS.values())


def _elements(argument: Argument) -> int:
    if type(argument) is not TensorSpec:
        return sum(map(_elements, argument)) if type(argument) is tuple else 0
    size = argument.size
    # An empty tensor holds nothing, but its other dimensions must still be countable.
    extent = size or math.prod(filter(None, argument.shape))
    return extent if extent > _LARGEST_ADDRESSABLE else max(size, math.prod(argument.storage))


def _result(
    selected: Selected | Job, settings: Settings, verdict: Verdict, reason: str | None, message: str
) -> Result:
    case = selected.case
    return Result(
        case.id,
        case.api,
        verdict,
        reason,
        None,
        0,
        selected.source,
        main_dtype(case),
        case.fingerprint(),
        message=storable(message),
        is_about_status=not case.compares_values,
        soc=case.soc or settings.soc,
        tolerance=load_table(settings.tolerance, settings.tolerance_text).origin,
        meta=case.meta,
    )
