"""A built-in operator's oracle, lent to an entry point that may have other parameters and dtypes."""

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import msgspec

from opsim.contracts import checking
from opsim.contracts.call import Call
from opsim.dtypes import BY_CODE, FLOAT32, DType
from opsim.formats import Format
from opsim.native.launches.findings import note
from opsim.native.observations import observed
from opsim.nn import objects
from opsim.nn.plan import Plan
from opsim.nn.registry import find_host_function
from opsim.params import Param, ParamKind
from opsim.runtime.errors import InvalidParam
from opsim.signatures import Signature
from opsim_cases.arguments import from_python, operand
from opsim_cases.binding import call_of
from opsim_cases.model import Argument, ScalarSpec, TensorSpec, first_tensor, tensors_in
from opsim_cases.op import Input, Numerics, Op
from opsim_cases.samples.sampling import usual_call
from opsim_cases.splits import Piece, Split
from opsim_harness.sources.declaring.answers import Answers, Shapes, unjudged
from opsim_harness.sources.declaring.subject import Subject, stem
from opsim_oracles.reference import Arithmetic, Reference

_FACTORS = ("alpha", "beta")  # An operator that lacks one of these has it at 1.


class DoesNotFit(Exception):
    """The message says why the built-in operator cannot stand for the entry point."""


class BorrowedAnswers(Answers):
    def __init__(self, subject: Subject, lender: Signature, op: Op) -> None:
        self._signature, self._lender, self._op = subject.signature, lender, op
        if lender.is_in_place or len(subject.signature.outputs) > len(lender.outputs):
            raise DoesNotFit(f"{lender.name} has other outputs")
        soc = subject.soc if subject.soc in lender.contract.socs else next(iter(lender.contract.socs))
        self._usual = usual_call(op, lender, soc)
        self._sources = _match(lender, subject.signature)
        unused = [param for at, param in enumerate(subject.signature.inputs) if at not in self._sources]
        for param in unused:
            if not (param.is_optional or param.name in subject.signature.defaults):
                raise DoesNotFit(f"{lender.name} has no parameter for {param.name}")
        self.fixed_attributes = [param.name for param in unused]
        # These are the lender's attributes that nothing decides, so they keep their usual values.
        self.assumed = [
            f"{param.name}={getattr(usual, 'value', usual)}"
            for param, source, usual in zip(lender.inputs, self._sources, self._usual.inputs)
            if source is None and not _is_implied(param)
        ]
        with_assumed = f" with {', '.join(self.assumed)}" if self.assumed else ""
        self.origin = f"the {'built-in ' if lender.family else ''}{lender.name}{with_assumed}"
        self.is_elementwise = op.split.is_elementwise
        self.host_function = self._launch if find_host_function(lender) else None

    def shapes(self, call: Call) -> Shapes | None:
        try:
            outs, broken = checking.run_check(checking.outputs_of, self._lent_inputs(call))
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError):
            return None  # The rule counts on its own table of dtypes, which the call need not keep to.
        for each in broken:
            if "dtype" not in each.rule:
                self.last_failure = str(each)
                raise each
        if outs is None:
            return None
        return {
            param.name: [each.shape for each in out] if isinstance(out, list) else [out.shape]
            for param, out in zip(self._signature.outputs, outs)
        }

    def oracle(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference | list[Reference]:
        """The operands are already the lender's, since they come from its pieces."""
        lent = self._lent(call)
        out, natural = first_tensor(*call.outputs), checking.run_check(checking.first_output, lent)[0]
        if out and natural and out.dtype.is_integral and not natural.dtype.is_integral:
            return unjudged(call, "infinite, since nothing says how a real result becomes an integer")
        return self._op.oracle(lent, arithmetic, *operands)

    def options(self) -> dict[str, Any]:
        return {
            "split": Split(self._pieces, self._operands_at, self._op.split.is_elementwise),
            "numerics": self._numerics,
            "fills": self._op.fills,
            "inputs": self._inputs(),
            "may_flush": self._op.may_flush,
            "widens_in_parts": self._op.widens_in_parts,
        }

    def examples(self) -> list[dict[str, Argument]]:
        """Offer the lender's usual call, unless it works element by element, where it might broadcast."""
        if self.is_elementwise:
            return []
        params = self._signature.inputs
        pairs = [(params[at], each) for at, each in zip(self._sources, self._usual.inputs) if at is not None]
        return [{param.name: _converted(param, each, FLOAT32) for param, each in pairs}]

    def _lent_inputs(self, call: Call) -> Call:
        main = first_tensor(*call.inputs, *call.outputs)
        dtype = main.dtype if main else FLOAT32
        inputs = []
        for param, source, usual in zip(self._lender.inputs, self._sources, self._usual.inputs):
            if source is not None:
                given = call.inputs[source]
                default = self._signature.defaults.get(self._signature.inputs[source].name)
                inputs.append(_converted(param, default if given is None else given, dtype))
            elif param.kind is ParamKind.DTYPE:
                inputs.append(next((out.dtype for out in tensors_in(*call.outputs)), dtype))
            elif param.is_optional:
                inputs.append(None)
            else:
                inputs.append(_converted(param, 1 if param.name in _FACTORS else usual, dtype))
        return Call(self._lender, call.soc, tuple(inputs), ())

    def _lent(self, call: Call) -> Call:
        lent = self._lent_inputs(call)
        args = {param.name: each for param, each in zip(self._lender.inputs, lent.inputs)}
        args |= {param.name: each for param, each in zip(self._lender.outputs, call.outputs)}
        return call_of(self._lender, args, call.soc)

    def _pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        lent, count = self._lent(call), len(tensors_in(*call.outputs))
        own = [
            operands[source] if source is not None and param.holds_tensors else operand(param, argument)
            for param, source, argument in zip(self._lender.inputs, self._sources, lent.inputs)
        ]
        return (piece for piece in self._op.split.pieces(lent, own) if piece.output < count)

    def _operands_at(self, operands: Sequence[Any], output: int, index: tuple[int, ...]) -> Sequence[Any]:
        return self._op.split.operands_at(operands, output, index) if self.is_elementwise else ()

    def _numerics(self, call: Call) -> Numerics:
        numerics = self._op.numerics(self._lent(call))
        return msgspec.structs.replace(numerics, probe_class=f"{numerics.probe_class}{call.presence}")

    def _inputs(self) -> dict[str, Input]:
        inputs = {}
        for position, source in enumerate(self._sources):
            stated = self._op.input(position)
            if source is not None and stated.range is not None:

                def values(call: Call, dtype: DType, position: int = position) -> Any:
                    return self._op.range_for(self._lent(call), position, dtype)

                inputs[self._signature.inputs[source].name] = Input(values, stated.is_limited)
        return inputs

    def _launch(self, plan: Plan, *arguments: Any) -> None:
        """Compute by the lender's own first phase and kernels."""
        assert plan.call is not None
        named = {param.name: each for param, each in zip(self._signature.params, arguments)}
        lent = self._lent(plan.call)
        given = {
            param.name: _as_object(plan, each) for param, each in zip(lent.signature.inputs, lent.inputs)
        }
        for param, source in zip(self._lender.inputs, self._sources):
            if source is not None and param.holds_tensors:
                given[param.name] = named[self._signature.inputs[source].name]
        given |= {
            param.name: _as_object(plan, each) for param, each in zip(self._lender.outputs, lent.outputs)
        }
        given |= {
            its.name: named[own.name] for its, own in zip(self._lender.outputs, self._signature.outputs)
        }
        found = find_host_function(self._lender)
        if found is None:
            raise InvalidParam(f"{self._lender.name} has no simulated kernel.")
        modelled = copy.copy(plan)  # It shares the list of steps.
        modelled.signature, modelled.call = self._lender, None
        modelled.arguments = [given[param.name] for param in self._lender.params]
        found[0].function(modelled, *modelled.arguments)
        note(observed().remarks, f"The values came from opsim's own {self._lender.name}.")


def _match(lender: Signature, signature: Signature) -> list[int | None]:
    """Find the source of each of the lender's inputs: tensors in order, and the rest by name if possible."""
    free = dict(enumerate(signature.inputs))
    sources: list[int | None] = [None] * len(lender.inputs)
    for is_by_name in (True, False):
        for position, wanted in enumerate(lender.inputs):
            fitting = [at for at, param in free.items() if _can_pass(param, wanted)]
            if is_by_name:
                is_named = not wanted.holds_tensors
                fitting = [at for at in fitting if is_named and stem(free[at].name) == stem(wanted.name)]
            elif wanted.kind is ParamKind.DTYPE:
                continue
            if fitting and sources[position] is None:
                sources[position] = fitting[0]
                del free[fitting[0]]
    for wanted, source in zip(lender.inputs, sources):
        if source is None and wanted.holds_tensors and not wanted.is_optional:
            raise DoesNotFit(f"{signature.name} has no tensor for the {wanted.name} of {lender.name}")
    return sources


def _can_pass(param: Param, wanted: Param) -> bool:
    return _family(param.kind) == _family(wanted.kind)


def _family(kind: ParamKind) -> ParamKind:
    if kind in (ParamKind.FLOAT, ParamKind.DOUBLE):
        return ParamKind.SCALAR
    is_whole = kind is ParamKind.DTYPE or kind.name.startswith(("INT", "UINT"))
    return ParamKind.INT64 if is_whole else kind


def _is_implied(param: Param) -> bool:
    return param.is_optional or param.name in _FACTORS or param.kind is ParamKind.DTYPE


def _converted(param: Param, argument: Argument, dtype: DType) -> Argument:
    if argument is None or param.kind is ParamKind.SCALAR_LIST:
        return argument
    if param.holds_tensors:
        # Of a format, the lender needs to know nothing.
        plain = [each.but(format=Format.ND) for each in tensors_in(argument)]
        return tuple(plain) if param.is_list else plain[0]
    if param.kind is ParamKind.SCALAR and type(argument) is ScalarSpec:
        return argument
    value: Any = argument.value if type(argument) is ScalarSpec else argument
    if param.kind is ParamKind.DTYPE:
        return value if isinstance(value, DType) else BY_CODE.get(value, DType.UNDEFINED)
    value = value.code if isinstance(value, DType) else value
    if param.kind is ParamKind.INT_ARRAY:
        return value if type(value) is tuple else (value,)
    return from_python(param, next(iter(value), 0) if type(value) is tuple else value, dtype)


def _as_object(plan: Plan, argument: Argument) -> Any:
    """Make what a host function sees. A tensor that the caller lacks becomes a temporary."""
    if type(argument) is tuple:
        return [_as_object(plan, each) for each in argument]
    if type(argument) is ScalarSpec:
        return objects.Scalar(argument.value, argument.dtype)
    return plan.temporary(argument.shape, argument.dtype) if type(argument) is TensorSpec else argument
