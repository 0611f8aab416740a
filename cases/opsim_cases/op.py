"""An Op tests a declared operator. It is composed of an oracle, samples and a few options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from types import MappingProxyType
from typing import Any

import msgspec

from opsim.contracts.call import Call
from opsim.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, DType
from opsim.registry import Parts
from opsim.signatures import Signature
from opsim_cases.model import Argument, Range, tensors_in
from opsim_cases.splits import WHOLE, Split
from opsim_cases.values import Fills, moderate_fills
from opsim_oracles.precision import Precision
from opsim_oracles.reference import Arithmetic, Reference, Step
from opsim_oracles.tracking import evaluate

# It gets the Call, an Arithmetic and the widened operands, and answers for one output or for each.
Oracle = Callable[..., Reference | list[Reference]]
Inputs = Sequence[Argument]


class Numerics(msgspec.Struct, frozen=True, gc=False):
    probe_class: str  # Calls of one class and the same tensor dtypes take the same kernels.
    compute: DType  # The steps work in this, or in float32 if it is narrower.
    result: DType  # The last kernel stores this, before any cast to the output.
    allowed_roundings: Mapping[Step, Precision | DType] = MappingProxyType({})
    term_granularity: float = 0.0  # a power of two that divides every term of a sum
    promotes: bool = False  # The operands are first cast to `compute`. Otherwise each keeps its own kind.


def usual_numerics(call: Call) -> Numerics:
    """Compute in float32, unless some input is wider or no tensor is inexact."""
    dtypes = [tensor.dtype for tensor in tensors_in(*call.inputs)]
    outputs = [tensor.dtype for tensor in tensors_in(*call.outputs)]
    inexact = [each for each in dtypes if not each.is_integral] or [
        each for each in outputs if not each.is_integral
    ]
    if not inexact:
        return Numerics(call.presence, (dtypes or outputs)[0], outputs[0])
    is_complex, is_double = (
        any(each.kind == "complex" for each in inexact),
        inexact[0] in (FLOAT64, COMPLEX128),
    )
    if is_complex:
        return Numerics(call.presence, COMPLEX128 if is_double else COMPLEX64, outputs[0])
    return Numerics(call.presence, FLOAT64 if is_double else FLOAT32, outputs[0])


@dataclass(frozen=True)
class Input:
    """How an input gets its values, where a case does not say."""

    range: Range | Callable[[Call, DType], Range | None] | None = None
    is_limited: bool = False  # It may hold no other values, as an index may not.
    # This gets all the inputs in order, widened, with this one as it was drawn, and returns its values.
    derive: Callable[..., Any] | None = None
    holds_lengths: bool = False  # It is an integer array that changes with the tensors' shapes.


def usually(values: Range | Callable[[Call, DType], Range | None]) -> Input:
    return Input(range=values)


def only(values: Range | Callable[[Call, DType], Range | None]) -> Input:
    return Input(range=values, is_limited=True)


def derived(derive: Callable[..., Any], values: Range | None = None) -> Input:
    return Input(range=values, is_limited=True, derive=derive)


_ANY_VALUES = Input()


@dataclass(frozen=True, eq=False)
class Op:
    operator: Signature | Sequence[Signature]  # with the forms that are derived from it
    oracle: Oracle
    samples: Callable[[Any], Inputs]  # It gets a Pick, and returns the inputs of one valid call.
    groups: Sequence[
        Callable[[Any], None]
    ] = ()  # Each gets a Suite, and adds cases that are written by hand.
    inputs: Mapping[str, Input] = field(default_factory=dict)  # by names in the main form, one or several
    fills: Callable[[DType], Fills] = moderate_fills
    numerics: Callable[[Call], Numerics] = usual_numerics
    split: Split = WHOLE
    # Benign inputs in a call's dtypes with about `side` squared results, in every probe class.
    probes: Callable[[Call, int], Any] | None = None
    limits: Callable[[Call], None] | None = None  # It requires what a device takes, but nobody can judge.
    # It picks out the valid calls whose answer could fail no kernel, and suites leave those out.
    shows_nothing: Callable[[Call], bool] | None = None
    has_own_sweeps: bool = False  # Its groups cross dtypes with values and sizes, so its samples need not.
    torch: str | Callable[..., Any] | None = None  # a name in torch, or a function of torch and the inputs
    may_flush: bool = True  # It may take a logarithm, a root or a quotient, in which some chips flush.
    widens_in_parts: bool = False  # Its oracle takes a float tensor as it is stored.
    is_deterministic: bool = False  # The documents promise the same bits on every run.

    @property
    def forms(self) -> list[Signature]:
        operators = [self.operator] if isinstance(self.operator, Signature) else self.operator
        return [form for operator in operators for form in operator.forms]

    def input(self, position: int) -> Input:
        if not self.inputs:
            return _ANY_VALUES
        name = self.forms[0].inputs[position].name
        return next((stated for names, stated in self.inputs.items() if name in names.split()), _ANY_VALUES)

    def range_for(self, call: Call, position: int, dtype: DType) -> Range:
        stated = self.input(position).range
        found = stated(call, dtype) if callable(stated) else stated
        return found or ((-100, 100) if dtype.is_integral else (-5, 5))


def from_operands(oracle: Callable[..., Reference | list[Reference]]) -> Oracle:
    """Adapt an oracle that needs only an Arithmetic and the operands."""
    return lambda call, arithmetic, *operands: oracle(arithmetic, *operands)


def from_formula(formula: Callable[..., Any]) -> Oracle:
    """Make an oracle of a numpy function of the inputs, with a bound that follows its steps."""

    def oracle(call: Call, arithmetic: Arithmetic, *operands: Any) -> list[Reference]:
        return evaluate(formula, arithmetic, *operands)

    return oracle


OPS: Parts[Op] = Parts("opsim_cases.operators")


def register(op: Op) -> Op:
    """Add a built-in operator's Op, and return it."""
    for form in op.forms:
        OPS.add(form, op)
    return op
