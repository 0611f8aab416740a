"""Collecting an operator's cases and naming them."""

from collections.abc import Callable, Sequence
from typing import Any

from opsim.contracts.call import Call
from opsim.contracts.violations import Violation
from opsim.dtypes import DType, Number, quantize
from opsim.registry import SIGNATURES
from opsim.socs import SOCS, Soc
from opsim_cases.binding import call_of, violation, violations
from opsim_cases.model import Argument, Case, Expectation, ScalarSpec, TensorSpec
from opsim_cases.naming import describe_arguments
from opsim_cases.op import Op

OutputChoice = DType | Callable[[TensorSpec], TensorSpec] | None


def tensor(dtype: DType, *shape: int, **details: Any) -> TensorSpec:
    return TensorSpec(dtype, shape, **details)


def scalar(dtype: DType, value: Number) -> ScalarSpec:
    return ScalarSpec(dtype, quantize(value, dtype))


def sole_violation(call: Call) -> Violation | None:
    """Return the rule that a call breaks, if it breaks no other and the simulator refuses it."""
    broken = violations(call)
    is_sole = len({each.rule for each in broken}) == 1
    return broken[0] if is_sole and broken[0].answer.status else None


class Suite:
    """An Op's cases for one SoC. An operator that the SoC lacks is tested on a SoC that has it."""

    def __init__(self, op: Op, soc: Soc) -> None:
        self.op, self.run_soc = op, soc
        self.forms = {form.name: form for form in op.forms}
        self.main = next(iter(self.forms))
        # A plugin may have taken the name of one form.
        self.apis = [name for name, form in self.forms.items() if SIGNATURES[name] is form]
        self.cases: dict[str, Case] = {}
        self.refused_rules: set[tuple[str, str]] = set()  # each entry point with each rule that a case breaks

    def soc(self, api: str) -> Soc:
        supported = self.forms[api].contract.socs
        return self.run_soc if self.run_soc in supported else next(iter(supported))

    def dtypes(self, api: str, among: Sequence[DType] | None = None) -> list[DType]:
        supported = self.forms[api].dtypes(self.soc(api))
        return supported if among is None else [dtype for dtype in among if dtype in supported]

    def valid(
        self,
        api: str,
        group: str,
        *inputs: Argument,
        out: OutputChoice = None,
        soc: Soc | None = None,
        signed_zero: bool = False,
    ) -> Case | None:
        """Add a call, unless the contract rules it out, so that a group may try every combination."""
        case = self.control(api, *inputs, out=out, soc=soc)
        if case is None:
            return None
        return self.add(group, case.but(expect=Expectation(signed_zero=True)) if signed_zero else case)

    def control(
        self, api: str, *inputs: Argument, out: OutputChoice = None, soc: Soc | None = None
    ) -> Case | None:
        """Return a valid call with its outputs, without adding it, or None if it would not be valid."""
        signature = self.forms[api]
        if api not in self.apis or (out is not None and signature.is_in_place):
            return None
        args = {param.name: argument for param, argument in zip(signature.inputs, inputs, strict=True)}
        call = call_of(signature, args, soc or self.soc(api))
        if out is not None:
            if type(call.out) is not TensorSpec:
                return None
            first = call.out.but(dtype=out) if isinstance(out, DType) else out(call.out)
            call = call.with_outputs([first, *call.outputs[1:]])
        return None if violation(call) else self.case_of(call)

    def case_of(self, call: Call) -> Case:
        return Case("", call.signature.name, call.args, None if call.soc is self.run_soc else call.soc.name)

    def call_of(self, case: Case, soc: Soc | None = None, /, **changed: Argument) -> Call:
        """Bind a case, with some arguments replaced or on another SoC."""
        return call_of(self.forms[case.api], case.args | changed, soc or SOCS[case.soc or self.run_soc.name])

    def vary(self, control: Case | None, group: str, /, **changed: Argument) -> None:
        """Add `control` with some arguments replaced, if it then is still valid."""
        if control is not None and violation(call := self.call_of(control, **changed)) is None:
            self.add(group, self.case_of(call))

    def refused(self, control: Case | None, why: str, soc: Soc | None = None, /, **broken: Argument) -> None:
        """Add `control` with some arguments replaced, or on a SoC that must refuse it.

        It must break exactly one rule, and it expects the answer that the declaration gives for that.
        """
        if control is not None:
            call = self.call_of(control, soc, **broken)
            if not self.try_refusal(call, why):
                found = "; ".join(f"{each.rule}: {each}" for each in violations(call)) or "no rule"
                raise ValueError(f"{control.api}/refused-{why} must break one rule, but breaks {found}")

    def try_refusal(self, call: Call, why: str = "", is_confirmed: bool = True) -> bool:
        """Add a call if it breaks exactly one rule. An unconfirmed one is kept from a built-in's library."""
        broken = sole_violation(call)
        if broken is not None:
            self.add_refusal(call, broken, why, is_confirmed)
        return broken is not None

    def add_refusal(self, call: Call, broken: Violation, why: str = "", is_confirmed: bool = True) -> None:
        is_demanded = broken.answer.is_enforced and (is_confirmed or not call.signature.family)
        case = self.case_of(call).but(
            expect=Expectation(broken.answer.status, is_simulator_only=not is_demanded)
        )
        self.refused_rules.add((case.api, broken.rule))
        group = f"refused-{why or broken.rule}"
        if is_confirmed or self._id(group, case) not in self.cases:
            self.add(group, case)

    def add(self, group: str, case: Case, may_repeat: bool = False) -> Case:
        """Name a case and add it. If its name is taken, its fingerprint tells the two apart."""
        case = case.but(id=self._id(group, case))
        known = self.cases.get(case.id)
        if known is not None and (may_repeat or known.fingerprint() != case.fingerprint()):
            case = case.but(id=self._id(f"{group}-{case.fingerprint()}", case))
        return self.cases.setdefault(case.id, case)

    def _id(self, group: str, case: Case) -> str:
        return f"{case.api}/{group}/{describe_arguments(case.api, case.args)}" + (
            f"@{case.soc}" if case.soc else ""
        )
