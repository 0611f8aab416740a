"""The rule of an undeclared entry point: its rows of dtypes, and the shapes that its own code infers."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from opsim.answers import NOT_OFFERED, OVERLOOKED, UNCHECKED
from opsim.contracts.call import Call
from opsim.contracts.rules import Out
from opsim.contracts.violations import Violation, require
from opsim.dtypes import DType
from opsim.native.launches.inference import UNKNOWN_RANK
from opsim.params import INTEGER_BOUNDS, Param
from opsim.shapes import Shape, broadcast
from opsim.signatures import Signature
from opsim_cases.constructors.formula_rule import shape_key
from opsim_cases.model import Argument, TensorSpec, first_tensor, tensors_in
from opsim_harness.sources.declaring.answers import Answers, Shapes
from opsim_harness.sources.declaring.attributes import is_dtype
from opsim_harness.sources.declaring.examples import FORMS, Arguments
from opsim_harness.sources.declaring.real_host import RealHost
from opsim_harness.sources.declaring.rows import Row, main_param, row_of
from opsim_harness.sources.declaring.subject import Subject

_MOST_REMEMBERED = 8192
_MOST_LISTED_OUTPUTS = 64
_LARGEST_SIZE = 1 << 44  # of an output; a larger one comes from an overflow
# The oracle must run to give shapes, so past the sizes that follow the tiling the inferred ones are trusted.
_LARGEST_CONFIRMED = 1 << 22


class _Found(NamedTuple):
    call: Call
    is_guessed: bool  # Neither the oracle nor the user's code vouches for the outputs' shapes.


class InferredRule:
    """A call that the user's code refuses, or dies of, still gets outputs, so that a case can show that."""

    def __init__(
        self, subject: Subject, host: RealHost, answers: Answers, examples: Sequence[Arguments]
    ) -> None:
        self._subject, self._signature, self._host, self._answers = subject, subject.signature, host, answers
        self.rows: Sequence[Row] = ()
        self._models = _models_of_outputs(subject.signature, examples)
        self._known: dict[tuple[object, ...], _Found | Violation] = {}

    def __call__(self, call: Call, *inputs: Argument) -> tuple[Out | list[Out], ...]:
        self._check_layouts(call)
        found = self._found(inputs, self._row_for(call))
        outs = [[_out(each, found.is_guessed) for each in tensors_in(out)] for out in found.call.outputs]
        return tuple(each if param.is_list else each[0] for param, each in zip(self._signature.outputs, outs))

    def completed(self, inputs: Sequence[Argument], row: Row) -> Call:
        """Return a call of these inputs with its outputs. Raise Violation if the oracle refuses them."""
        return self._with_shapes(inputs, row, _shapes_of(self._found(inputs, row).call))

    def _found(self, inputs: Sequence[Argument], row: Row) -> _Found:
        dtypes = [tensor.dtype for tensor in tensors_in(*inputs)]
        key = (*map(shape_key, inputs), *dtypes, *(row[param.name] for param in self._signature.outputs))
        if key not in self._known:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            try:
                self._known[key] = self._find_outputs(inputs, row)
            except Violation as broken:
                self._known[key] = Violation(broken.rule, str(broken), UNCHECKED)
        found = self._known[key]
        if isinstance(found, Violation):
            raise Violation(found.rule, str(found), found.answer)
        return found

    def _check_layouts(self, call: Call) -> None:
        """Only hand-written code and AutoContiguous make the copies that a view needs."""
        subject = self._subject
        if subject.is_hand_written:
            return
        operands = subject.operands_by_param
        makes_copies = subject.operands and any(each.is_made_contiguous for each in subject.operands.inputs)
        for param, argument in zip(
            self._signature.inputs + self._signature.outputs, call.inputs + call.outputs
        ):
            if not all(tensor.is_contiguous for tensor in tensors_in(argument)):
                takes_views = param.is_read and (makes_copies or operands[param.name].takes_views)
                is_taken = takes_views and not self._signature.is_kernel
                require(is_taken, "strided", f"{param.name} must be contiguous", OVERLOOKED)

    def _row_for(self, call: Call) -> Row:
        params = self._signature.inputs + self._signature.outputs
        given = row_of(
            self._signature, {param.name: each for param, each in zip(params, call.inputs + call.outputs)}
        )
        fitting = [row for row in self.rows if all(row[name].dtype is dtype for name, dtype in given.items())]
        named = [each for param, each in zip(self._signature.inputs, call.inputs) if is_dtype(param)]
        for wanted in named[:1]:
            # An attribute that names a dtype which some row has for an output must name this call's.
            if any(_has_output_of(row, self._signature.outputs, wanted) for row in self.rows):
                fitting = [row for row in fitting if _has_output_of(row, self._signature.outputs, wanted)]
        if not fitting:
            listed = ", ".join(f"{name} {dtype}" for name, dtype in given.items())
            raise Violation("dtype-row", f"{self._signature.name} has no row with {listed}", NOT_OFFERED)
        return fitting[0]

    def _find_outputs(self, inputs: Sequence[Argument], row: Row) -> _Found:
        alike = self._alike(inputs)
        blank = self._with_shapes(inputs, row, alike)
        inferred = self._inferred(blank, alike)
        sizes = [math.prod(shape) for shapes in (inferred or {}).values() for shape in shapes]
        sizes += [tensor.size for tensor in tensors_in(*inputs)]
        is_trusted = inferred is not None and max(sizes, default=0) > _LARGEST_CONFIRMED
        expected = None if is_trusted else self._answers.shapes(blank)
        if expected is None:
            choices = [*[inferred] * bool(inferred), alike, *self._other_guesses(inputs, alike)]
        else:
            choices = [*[inferred] * _agree(inferred, expected), expected, *[alike] * _agree(alike, expected)]
        calls = [self._with_shapes(inputs, row, shapes) for shapes in choices if shapes]
        if not self._subject.is_hand_written:
            return _Found(calls[0], is_guessed=expected is None and not inferred)
        # A hand-written first phase checks the outputs' shapes, so it can say which are right.
        taken: list[Call] = []
        for call in (each for position, each in enumerate(calls) if each not in calls[:position]):
            reply = self._host.plan(call)
            if not reply.is_refusal:
                taken.insert(len(taken) if reply.has_findings else 0, call)
                if not reply.has_findings:
                    break
        call = (taken or calls)[0]
        is_vouched_for = expected is not None or _shapes_of(call) == inferred or not taken
        return _Found(call, is_guessed=not is_vouched_for and self._takes_longer_outputs(call, row))

    def _takes_longer_outputs(self, call: Call, row: Row) -> bool:
        """A first phase that takes these too does not check the shapes, and so cannot vouch for any."""
        if any(param.is_list and not param.is_read for param in self._signature.outputs):
            return True  # Hardly any checks how many tensors a list should have.
        shapes = {name: [(*shape, 2) for shape in listed] for name, listed in _shapes_of(call).items()}
        longer = self._with_shapes(call.inputs, row, shapes)
        return longer != call and not self._host.plan(longer).is_refusal

    def _inferred(self, blank: Call, alike: Shapes) -> Shapes | None:
        inferred = self._host.infer(blank)
        if inferred is None or not inferred.shapes:
            return None
        if all(shape == UNKNOWN_RANK for listed in inferred.shapes.values() for shape in listed):
            return None
        most = max((tensor.size for tensor in tensors_in(*blank.inputs)), default=1)
        shapes = dict(alike)
        for name, listed in inferred.shapes.items():
            # A length that the values decide gets room for one entry for each element.
            shapes[name] = [
                guess
                if shape == UNKNOWN_RANK
                else tuple(most if length == -1 else length for length in shape)
                for shape, guess in zip(listed, alike[name])
            ]
        is_possible = all(
            min(shape, default=0) >= 0 and math.prod(filter(None, shape)) <= _LARGEST_SIZE
            for listed in shapes.values()
            for shape in listed
        )
        # Outputs with no elements would leave the kernel untested.
        is_idle = all(0 in shape for listed in shapes.values() for shape in listed) and all(
            tensor.size for tensor in tensors_in(*blank.inputs)
        )
        return shapes if is_possible and not is_idle else None

    def _alike(self, inputs: Sequence[Argument]) -> Shapes:
        """Shape each output as the examples do, or else as the inputs broadcast, or like the main input."""
        named = dict(zip((param.name for param in self._signature.inputs), inputs))
        main = named.get(main_param(self._signature).name)
        first = first_tensor(main, *inputs)
        shape: Shape | None = first.shape if first else (1,)
        for tensor in (each for each in inputs if type(each) is TensorSpec):
            shape = None if shape is None else broadcast(shape, tensor.shape)
        if shape is None:
            shape = first.shape if first else (1,)
        entries = [each.shape for each in tensors_in(main)] if type(main) is tuple else None
        count = self._count_outputs(named)
        shapes = {
            param.name: (entries or [shape] * count) if param.is_list else [shape]
            for param in self._signature.outputs
        }
        for name, (source, form) in self._models.items():
            if type(named[source]) is TensorSpec:
                shapes[name] = [FORMS[form](named[source].shape)]
        return shapes

    def _count_outputs(self, named: dict[str, Argument]) -> int:
        counts = [
            named[param.name]
            for param in self._signature.inputs
            if param.kind in INTEGER_BOUNDS and param.name.lower().startswith("num")
        ]
        return next((count for count in counts if 0 < count <= _MOST_LISTED_OUTPUTS), 2)

    def _other_guesses(self, inputs: Sequence[Argument], alike: Shapes) -> Iterator[Shapes]:
        shapes = dict.fromkeys([*(each.shape for each in tensors_in(*inputs)[:4]), (), (1,)])
        for shape in shapes if self._subject.is_hand_written else ():
            yield {name: [shape] * len(listed) for name, listed in alike.items()}

    def _with_shapes(self, inputs: Sequence[Argument], row: Row, shapes: Shapes) -> Call:
        signature = self._signature

        def output(param: Param) -> Argument:
            if param.is_read and (updated := inputs[signature.positions[param.name]]) is not None:
                return updated
            dtype, layout = row[param.name]
            specs = tuple(TensorSpec(dtype, tuple(shape), format=layout) for shape in shapes[param.name])
            return specs if param.is_list else specs[0]

        return Call(signature, self._subject.soc, tuple(inputs), tuple(map(output, signature.outputs)))


def _out(spec: TensorSpec, is_guessed: bool) -> Out:
    """A case file may know better than a guess."""
    also_fits = (lambda given: True) if is_guessed else None
    return Out(spec.dtype, spec.shape, spec.format, also_fits=also_fits, is_guessed=is_guessed)


def _models_of_outputs(signature: Signature, examples: Sequence[Arguments]) -> dict[str, tuple[str, str]]:
    """For each output, find an input and a form of it that gives the output's shape in every example."""
    models = {}
    for out in signature.outputs:
        given = [args for args in examples if type(args.get(out.name)) is TensorSpec]
        for form, param in itertools.product(FORMS, signature.inputs) if given else ():
            pairs = [(args.get(param.name), args[out.name]) for args in given]
            if all(type(each) is TensorSpec and FORMS[form](each.shape) == own.shape for each, own in pairs):
                models[out.name] = param.name, form
                break
    return models


def _has_output_of(row: Row, outputs: Sequence[Param], wanted: DType | int) -> bool:
    return any(wanted in (row[param.name].dtype, row[param.name].dtype.code) for param in outputs)


def _shapes_of(call: Call) -> Shapes:
    pairs = zip(call.signature.outputs, call.outputs)
    return {param.name: [each.shape for each in tensors_in(out)] for param, out in pairs}


def _agree(found: Shapes | None, expected: Shapes) -> bool:
    """An oracle may drop or keep axes of length 1 as it likes, and may flatten its result."""

    def is_same(shape: Shape, other: Shape) -> bool:
        if len(other) == 1:
            return math.prod(shape) == other[0]
        return [each for each in shape if each != 1] == [each for each in other if each != 1]

    return found is not None and all(
        len(found[name]) == len(listed) and all(map(is_same, found[name], listed))
        for name, listed in expected.items()
    )
