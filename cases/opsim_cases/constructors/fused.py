"""Fused: a rule, an oracle and samples for a plugin's operator, from a numpy formula and some shapes."""

import itertools
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from opsim.answers import OVERLOOKED, REFUSED, UNCHECKED, Answer
from opsim.contracts.call import Call
from opsim.dtypes import DType
from opsim.params import Param, ParamKind
from opsim.signatures import ALL_SOCS, Signature
from opsim.socs import Soc
from opsim_cases.arguments import from_python
from opsim_cases.binding import call_of, violation
from opsim_cases.constructors.formula_rule import FormulaRule
from opsim_cases.constructors.formula_split import formula_split
from opsim_cases.constructors.shorthands import declared, dtypes_named, give_rule
from opsim_cases.model import Argument, Range, TensorSpec, tensors_in
from opsim_cases.op import Input, Inputs, Op, Oracle, from_formula
from opsim_cases.samples.examples import Examples
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.suite import Suite
from opsim_oracles.reference import Arithmetic, Reference

# By the name of an input: its shape, a list of shapes for a tensor list, or an attribute's own value.
Example = Mapping[str, Any]


def Fused(
    suite: str,
    api: str,
    formula: Callable[..., Any],
    takes: Sequence[DType | str],
    shapes: Sequence[Example] = (),
    attributes: Mapping[str, Sequence[Any]] | None = None,
    ranges: Mapping[str, Range] | None = None,
    fixed: Mapping[str, DType | str] | None = None,
    takes_views: bool = True,
    socs: Collection[Soc | str] = ALL_SOCS,
    *,
    derived: Mapping[str, Callable[..., Any]] | None = None,
    accepts: Mapping[str, Callable[..., Any]] | None = None,
    samples: Callable[[Pick], Inputs] | None = None,
    **options: Any,
) -> Op:
    """`formula` gets the inputs in order, each widened within its kind, and returns the outputs in order."""
    signature = declared(api)
    attributes, ranges, derived, accepts = attributes or {}, ranges or {}, derived or {}, accepts or {}
    own_dtypes = dict(zip(fixed or {}, dtypes_named(list((fixed or {}).values()))))
    for name in itertools.chain(*shapes, attributes, ranges, own_dtypes, derived, accepts):
        if name not in signature.positions:
            raise ValueError(f"{api} has no parameter {name!r}")
    tensors = [param.name for param in signature.inputs + signature.outputs if param.holds_tensors]
    main = next((name for name in tensors if name not in own_dtypes), tensors[0])
    table = {main: dtypes_named(takes)} | {
        name: [dtype] for name, dtype in own_dtypes.items() if name in tensors
    }
    rule = FormulaRule(formula, main, own_dtypes, takes_views)
    give_rule(signature, suite, rule, table, socs, rank=OVERLOOKED, formula=_answer_to_formula)
    inputs = {name: Input(ranges.get(name), True, derived.get(name)) for name in {*ranges, *derived}}
    oracle = _with_predicates(from_formula(formula), accepts) if accepts else from_formula(formula)
    if not accepts:
        options.setdefault("split", formula_split(formula))
    if samples is not None:
        return Op(signature, oracle, samples, inputs=inputs, **options)
    given = _Shapes(signature, shapes, attributes, own_dtypes)
    examples = Examples(given.examples)
    return Op(
        signature, oracle, given.sample, [given.check, examples], inputs, probes=examples.probes, **options
    )


def _answer_to_formula(call: Call) -> Answer:
    """A formula may well fail on an empty tensor or one of rank 0, though the operator takes it."""
    is_ordinary = all(tensor.shape and tensor.size for tensor in tensors_in(*call.inputs))
    return REFUSED if is_ordinary else UNCHECKED


def _with_predicates(oracle: Oracle, accepts: Mapping[str, Callable[..., Any]]) -> Oracle:
    def with_predicates(call: Call, arithmetic: Arithmetic, *operands: Any) -> list[Reference]:
        answers = oracle(call, arithmetic, *operands)
        assert isinstance(answers, list)
        # The formula answers for each entry of a list, and for an output that is null.
        pairs = zip(call.signature.outputs, call.outputs)
        names = [param.name for param, out in pairs for _ in (out if type(out) is tuple else [out])]
        for name, answer in zip(names, answers):
            if predicate := accepts.get(name):
                answer.accepts = partial(predicate, *operands)
        return answers

    return with_predicates


class _Shapes:
    """The calls that a plugin's `shapes` and `attributes` describe."""

    def __init__(
        self,
        signature: Signature,
        shapes: Sequence[Example],
        attributes: Mapping[str, Sequence[Any]],
        fixed: Mapping[str, DType],
    ) -> None:
        self._signature, self._shapes, self._attributes, self._fixed = signature, shapes, attributes, fixed
        for param in signature.inputs:
            is_in_each = all(param.name in example for example in shapes or [{}])
            if not param.holds_tensors and not attributes.get(param.name) and not is_in_each:
                raise ValueError(f"attributes must give values for {param.name}")
            if param.holds_tensors and not param.is_optional and not is_in_each:
                raise ValueError(f"every example in shapes must give {param.name}")

    def examples(self, dtype: DType) -> Sequence[Inputs]:
        """List each example, and then the first with each further value of each attribute."""
        plain = [self._inputs(dtype, example) for example in self._shapes or [{}]]
        return plain + [
            [*plain[0][:position], from_python(param, value, dtype), *plain[0][position + 1 :]]
            for position, param in enumerate(self._signature.inputs)
            for value in self._attributes.get(param.name, ())[1:]
        ]

    def check(self, suite: Suite) -> None:
        """Refuse an example that the operator's own formula refuses."""
        api, names = self._signature.name, [param.name for param in self._signature.inputs]
        for dtype, example in itertools.product(suite.dtypes(api), self._shapes):
            call = call_of(self._signature, dict(zip(names, self._inputs(dtype, example))), suite.soc(api))
            if objection := violation(call):
                raise objection.__cause__ or ValueError(
                    f"{api} does not take the example {dict(example)}: {objection}"
                )

    def sample(self, pick: Pick) -> Inputs:
        """Vary an example. Lengths that are equal in it stay equal."""
        example = pick.one("example", {str(at): each for at, each in enumerate(self._shapes or [{}])})
        usual = self._inputs(pick.dtype, example)
        old = sorted({length for tensor in tensors_in(*usual) for length in tensor.shape} - {0, 1})
        lengths = {each: pick.length(f"length {each}", each, least=1) for each in old}
        inputs = []
        for param, argument in zip(self._signature.inputs, usual):
            if specs := tensors_in(argument):
                shapes = [tuple(lengths.get(length, length) for length in spec.shape) for spec in specs]
                is_list = param.kind is ParamKind.TENSOR_LIST
                argument = (
                    pick.tensors(param.name, shapes, specs[0].dtype)
                    if is_list
                    else pick.tensor(param.name, shapes[0], specs[0].dtype)
                )
            elif not param.holds_tensors and param.name not in example:
                argument = self._attribute(pick, param)
            inputs.append(pick.optional(param.name, argument) if param.is_optional else argument)
        return inputs

    def _attribute(self, pick: Pick, param: Param) -> Argument:
        options = [from_python(param, value, pick.dtype) for value in self._attributes[param.name]]
        if param.kind is ParamKind.SCALAR and None not in options:
            return pick.scalar(param.name, options)
        return pick.one(param.name, {str(position): each for position, each in enumerate(options)})

    def _inputs(self, dtype: DType, example: Example) -> list[Argument]:
        inputs: list[Argument] = []
        for param in self._signature.inputs:
            own, given = self._fixed.get(param.name, dtype), example.get(param.name)
            if not param.holds_tensors:
                inputs.append(
                    from_python(
                        param, given if param.name in example else self._attributes[param.name][0], dtype
                    )
                )
            elif given is None:
                inputs.append(None)
            elif param.kind is ParamKind.TENSOR_LIST:
                inputs.append(tuple(TensorSpec(own, _shape(param, shape)) for shape in given))
            else:
                inputs.append(TensorSpec(own, _shape(param, given)))
        return inputs


def _shape(param: Param, given: Any) -> tuple[int, ...]:
    if not isinstance(given, tuple | list) or not all(isinstance(each, int | np.integer) for each in given):
        wanted = "a list of shapes" if param.kind is ParamKind.TENSOR_LIST else "a shape, such as (5, 37)"
        raise ValueError(f"shapes must give {param.name} {wanted}, not {given!r}")
    return tuple(map(int, given))
