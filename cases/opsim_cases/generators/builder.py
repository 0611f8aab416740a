"""Collecting a suite's cases and naming them."""

from collections.abc import Callable, Sequence
from typing import Any

from opsim.dtypes import FLOAT32, INT64, DType, Number, quantize
from opsim.params import ParamKind
from opsim.signatures import SIGNATURES
from opsim.socs import SOCS, Soc
from opsim.status import Status
from opsim_cases.contract import bind, violation
from opsim_cases.generators.inner_views import with_inner_views
from opsim_cases.model import Argument, Case, Expectation, NullPointer, ScalarSpec, TensorSpec
from opsim_cases.naming import describe_arguments
from opsim_cases.record import ContractViolation, Record

INVALID = int(Status.ACLNN_ERR_PARAM_INVALID)
NULLPTR = int(Status.ACLNN_ERR_PARAM_NULLPTR)
TILING_ERROR = int(Status.ACLNN_ERR_INNER_TILING_ERROR)
INNER_NULLPTR = int(Status.ACLNN_ERR_INNER_NULLPTR)  # a step after the checks refused the call
OutputChoice = DType | Callable[[TensorSpec], TensorSpec] | None


def tensor(dtype: DType, *shape: int, **details: Any) -> TensorSpec:
    return TensorSpec(dtype, shape, **details)


def scalar(dtype: DType, value: Number) -> ScalarSpec:
    return ScalarSpec(dtype, quantize(value, dtype))


def scalar_for(dtype: DType, value: Number) -> ScalarSpec:
    """The scalar that a caller would pass with tensors of `dtype`."""
    if dtype.is_integral:
        return scalar(INT64, round(value.real))
    return scalar(FLOAT32 if dtype.size <= 2 else dtype, value)


class Suite:
    """A record's cases for one SoC. An operator that the SoC lacks is tested on a SoC that has it."""

    def __init__(self, record: Record, soc: Soc) -> None:
        self.record = record
        self._run_soc = soc
        self._cases: dict[str, Case] = {}

    @property
    def cases(self) -> list[Case]:
        return with_inner_views(self.record, self._run_soc, list(self._cases.values()))

    def soc(self, api: str) -> Soc:
        supported = self.record.supported_socs(api)
        return self._run_soc if self._run_soc in supported else next(iter(supported))

    def dtypes(self, api: str, among: Sequence[DType] | None = None) -> list[DType]:
        supported = self.record.dtypes(api, self.soc(api))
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
        """Add a call, unless the contract rules it out, so that generators may try every combination."""
        case = self.control(api, *inputs, out=out, soc=soc)
        if case is None:
            return None
        return self._add(group, case.but(expect=Expectation(signed_zero=True)) if signed_zero else case)

    def control(
        self, api: str, *inputs: Argument, out: OutputChoice = None, soc: Soc | None = None
    ) -> Case | None:
        """A valid call with its outputs, not added to the suite; None if it would not be valid."""
        signature, soc = SIGNATURES[api], soc or self.soc(api)
        args = {param.name: argument for param, argument in zip(signature.inputs, inputs, strict=True)}
        call = bind(self.record, Case("", api, args), soc)
        if out is not None:
            if signature.is_in_place:
                return None
            first = call.out.but(dtype=out) if isinstance(out, DType) else out(call.out)
            call = call.with_outputs([first, *call.outputs[1:]])
        if violation(self.record, call) is not None:
            return None
        return Case("", api, call.args, None if soc is self._run_soc else soc.name)

    def objection(self, api: str, *inputs: Argument) -> ContractViolation | None:
        args = {param.name: argument for param, argument in zip(SIGNATURES[api].inputs, inputs)}
        return violation(self.record, bind(self.record, Case("", api, args), self.soc(api)))

    def vary(self, control: Case | None, group: str, /, **changed: Argument) -> None:
        """Add `control` with some arguments replaced, if it then is still valid."""
        if control is not None:
            case = control.but(args=control.args | changed)
            if violation(self.record, bind(self.record, case, SOCS[case.soc or self._run_soc.name])) is None:
                self._add(group, case)

    def refused(
        self,
        control: Case | None,
        why: str,
        status: int = INVALID,
        soc: Soc | None = None,
        /,
        **broken: Argument,
    ) -> None:
        """Add `control` with some arguments replaced, or moved to a SoC that must refuse it."""
        if control is not None:
            self._add_refusal(control.but(args=control.args | broken, expect=Expectation(status)), why, soc)

    def overlooked(
        self,
        control: Case | None,
        why: str,
        status: int = INVALID,
        soc: Soc | None = None,
        /,
        **broken: Argument,
    ) -> None:
        """Like `refused`, for a call that CANN accepts or crashes on. It is never sent to a real library."""
        if control is not None:
            expect = Expectation(status, is_overlooked=True)
            self._add_refusal(control.but(args=control.args | broken, expect=expect), why, soc)

    def restate(
        self, api: str, group: str, expect: Expectation, only: Callable[[Case], bool] | None = None
    ) -> None:
        """Change what the cases already in a group expect, where CANN treats this operator unlike others."""
        for name, case in self._cases.items():
            if name.startswith(f"{api}/{group}/") and (only is None or only(case)):
                self._cases[name] = case.but(expect=expect)

    def break_each_pointer(self, control: Case | None) -> None:
        """Every pointer of both phases as null in turn. A null stream is the default one, and is valid."""
        if control is None:
            return
        for param in SIGNATURES[control.api].params:
            if param.is_pointer and not param.is_optional:
                self.refused(control, "null", NULLPTR, **{param.name: None})
            if param.kind is ParamKind.TENSOR_LIST:
                # CANN's host code reads the entries of a list before it checks them.
                self.overlooked(
                    control,
                    f"null-entry-of-{param.name}",
                    **{param.name: (*control.args[param.name][1:], None)},
                )
        expectations: dict[NullPointer, Expectation] = {
            "workspaceSize": Expectation(NULLPTR),
            "executor": Expectation(NULLPTR),
            "launch.workspace": Expectation(launch_status=NULLPTR),
            "launch.executor": Expectation(launch_status=NULLPTR),
            "launch.stream": Expectation(),
        }
        for pointer, expect in expectations.items():
            group = "default-stream" if pointer == "launch.stream" else f"refused-null-{pointer}"
            self._add(group, control.but(null=pointer, expect=expect))

    def _add_refusal(self, case: Case, why: str, soc: Soc | None) -> None:
        if soc is not None:
            case = case.but(soc=None if soc is self._run_soc else soc.name)
        self._add(f"refused-{why}", case)

    def _add(self, group: str, case: Case) -> Case:
        described = describe_arguments(case.api, case.args)
        name = f"{case.api}/{group}/{described}" + (f"@{case.soc}" if case.soc else "")
        case = case.but(id=name)
        known = self._cases.setdefault(name, case)
        if known is not case and known.fingerprint() != case.fingerprint():
            raise ValueError(f"two different cases are both named {name}")
        return known
