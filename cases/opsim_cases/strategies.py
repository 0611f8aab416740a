"""Hypothesis strategies for calls, which draw the choices of an operator's sample generator."""

from collections.abc import Sequence

from hypothesis import assume
from hypothesis import strategies as st

from opsim.dtypes import BY_NUMPY, FLOAT32, STANDARD, DType, Number
from opsim.registry import SIGNATURES
from opsim.shapes import Shape
from opsim.signatures import Signature
from opsim.socs import DEFAULT_SOC, SOCS, Soc
from opsim_cases import values
from opsim_cases.binding import call_of
from opsim_cases.model import Case, Expectation, ScalarSpec, TensorSpec, tensors_in
from opsim_cases.naming import describe_arguments
from opsim_cases.op import OPS, Op
from opsim_cases.samples.mutations import mutations, retyped, with_argument
from opsim_cases.samples.pick import Exactly, Pick
from opsim_cases.samples.sampling import choices_of, sample, usual_call
from opsim_cases.samples.suite import scalar, sole_violation
from opsim_cases.values import Fills

_MOST_TRIES, _MOST_SPELT_OUT = 4, 16
_LENGTHS = st.one_of(
    st.integers(1, 9), st.integers(0, 70), st.sampled_from(values.aligned_sizes(14)), st.integers(1, 70_000)
)


@st.composite
def calls(
    draw: st.DrawFn, apis: Sequence[str], soc: str = DEFAULT_SOC.name, valid: bool | None = None
) -> Case:
    """Draw cases for these entry points. An invalid one breaks one rule, and expects that rule's status."""
    signature = SIGNATURES[draw(st.sampled_from(list(apis)))]
    supported = signature.contract.socs
    on = SOCS[soc] if SOCS[soc] in supported else next(iter(supported))
    case = _draw_valid(draw, OPS[signature.name], signature, on)
    if valid is False or (valid is None and not signature.is_kernel and draw(st.integers(0, 4)) == 4):
        broken = _draw_invalid(draw, signature, case, on)
        assume(broken or valid is None)
        case = broken or case
    case = case.but(soc=None if on.name == soc else on.name)
    return case.but(id=f"{case.api}/fuzz/{describe_arguments(case.api, case.args)}/{case.fingerprint()}")


def _draw_valid(draw: st.DrawFn, op: Op, signature: Signature, soc: Soc) -> Case:
    """Each try after an invalid or oversized call takes more of the usual options."""
    for caution in range(_MOST_TRIES):
        pick = _DrawnPick(op, signature, soc, draw, caution)
        if call := sample(pick):
            return Case("", signature.name, call.args, choices=choices_of(pick))
    return Case("", signature.name, usual_call(op, signature, soc).args)


def _draw_invalid(draw: st.DrawFn, signature: Signature, case: Case, soc: Soc) -> Case | None:
    call = call_of(signature, case.args, soc)
    param = draw(st.sampled_from(signature.params))
    way = draw(st.sampled_from(["null", "dtype", "other"]))
    if way == "null" and param.is_pointer:
        candidates = list(with_argument(call, param, None))[-1:]
    elif not all(tensor.size for tensor in tensors_in(*case.args.values())):
        return None  # CANN leaves many of its checks out for empty calls.
    elif way == "dtype":
        dtype = draw(st.sampled_from(list(BY_NUMPY.values())))
        candidates = list(with_argument(call, param, retyped(case.args[param.name], dtype)))
    else:
        candidates = list(mutations(call))
        candidates = candidates[draw(st.integers(0, len(candidates) - 1)) :]
    for changed in candidates:
        if broken := sole_violation(changed):
            # CANN may take by oversight what an operator merely does not offer.
            is_demanded = broken.answer.is_enforced and not broken.answer.is_unsupported
            return Case(
                "",
                case.api,
                changed.args,
                expect=Expectation(broken.answer.status, is_simulator_only=not is_demanded),
            )
    return None


class _DrawnPick(Pick):
    """Hypothesis makes the choices. Lengths, scalars and small tensors also get values that no list has."""

    def __init__(self, op: Op, signature: Signature, soc: Soc, draw: st.DrawFn, caution: int) -> None:
        self._free: dict[str, str | Exactly] = {}
        super().__init__(op, signature, soc, is_frugal=caution > 0)
        self._draw, self._caution = draw, caution

    def length(self, name: str, usual: int, least: int = 0, most: int = 1 << 62) -> int:
        self._free[name] = Exactly(self._draw(_LENGTHS)) if self._dares() else "usual"
        return super().length(name, usual, least, most)

    def integer(self, name: str, low: int, high: int, usual: int) -> int:
        if low < high and self._dares():
            self._free[name] = Exactly(self._draw(st.integers(low, high)))
        return super().integer(name, low, high, usual)

    def scalar(
        self, name: str, values: Sequence[Number | ScalarSpec], dtype: DType | None = None
    ) -> ScalarSpec:
        if self._dares():
            own = self._draw(st.sampled_from([dtype or self.dtype, FLOAT32, *STANDARD]))
            self._free[name] = Exactly(scalar(own, self._number(own)))
        return super().scalar(name, values, dtype)

    def tensor(
        self, name: str, shape: Shape, dtype: DType | None = None, fills: Fills | None = None
    ) -> TensorSpec:
        spec = TensorSpec(dtype or self.dtype, shape)
        if (
            0 < spec.size <= _MOST_SPELT_OUT
            and fills is None
            and not self.input(name).is_limited
            and self._dares()
        ):
            numbers = tuple(scalar(spec.dtype, self._number(spec.dtype)).value for _ in range(spec.size))
            self._free[f"values of {name}"] = Exactly({"values": numbers})
        return super().tensor(name, shape, dtype, fills)

    def _choose(self, name: str, labels: list[str]) -> str | Exactly:
        if name in self._free:
            return self._free[name]
        return self._draw(st.sampled_from(labels)) if len(labels) > 1 and self._dares() else labels[0]

    def _dares(self) -> bool:
        return self._draw(st.integers(0, _MOST_TRIES)) > self._caution + 1

    def _number(self, dtype: DType) -> Number:
        ordinary = st.integers(*dtype.bounds) if dtype.is_integral else st.floats(-100, 100)
        number: Number = self._draw(st.one_of(ordinary, st.sampled_from(values.special_values(dtype))))
        return number
