"""The samples and the further cases of an undeclared entry point."""

import itertools
from collections.abc import Iterator, Sequence

from opsim.contracts.call import Call
from opsim.dtypes import NUMERIC, DType
from opsim.formats import MAX_RANK
from opsim.params import Param, ParamKind
from opsim.shapes import pad_to_rank
from opsim_cases.binding import call_of, violation
from opsim_cases.model import Argument, Expectation, Range, TensorSpec, tensors_in
from opsim_cases.op import Input, Inputs, only
from opsim_cases.samples.host_cases import add_doubtful, add_first_phase
from opsim_cases.samples.layouts import dense
from opsim_cases.samples.mutations import all_retyped, mutations
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.suite import Suite
from opsim_cases.samples.variations import with_tensors
from opsim_harness.declaring.directions import words_of
from opsim_harness.sources.declaring import rows
from opsim_harness.sources.declaring.attributes import is_axis
from opsim_harness.sources.declaring.examples import Arguments, size_of
from opsim_harness.sources.declaring.real_host import RealHost
from opsim_harness.sources.declaring.rows import Row
from opsim_harness.sources.declaring.subject import Subject
from opsim_harness.sources.declaring.trials import Trials, Variations

_ENTRY_COUNTS = (1, 3, 9)
_MOST_OTHER_ROWS = 4  # for one main dtype, among the choices that a suite crosses
_MOST_EXAMPLES, _LARGEST_EXAMPLE = 60, 1 << 20
_MOST_FATAL_CALLS = 8


class Samples:
    def __init__(
        self,
        subject: Subject,
        host: RealHost,
        trials: Trials,
        found: Variations,
        examples: Sequence[Arguments],
    ) -> None:
        self._subject, self._signature = subject, subject.signature
        self._trials, self._found, self._examples = trials, found, examples
        self._main = rows.main_param(self._signature).name
        self._fatal_calls = host.fatal_calls[:_MOST_FATAL_CALLS]

    def sample(self, pick: Pick) -> Inputs:
        row = self._pick_row(pick)
        args = self._pick_shapes(pick)
        for param in self._signature.inputs:
            if not param.holds_tensors:
                args[param.name] = self._pick_attribute(pick, param, args)
        inputs = []
        for param, argument in zip(self._signature.inputs, self._trials.inputs(args, row)):
            if tensors_in(argument):
                argument = _pick_values(pick, param, argument)
            may_be_absent = param.is_optional and argument is not None
            inputs.append(pick.optional(param.name, argument) if may_be_absent else argument)
        return inputs

    def probes(self, call: Call, side: int) -> Iterator[Inputs]:
        """Yield the template in the call's dtypes, since only its shapes and values are known to fit."""
        given = rows.row_of(self._signature, call.args)
        for row in self._found.rows:
            if all(row[name].dtype is dtype for name, dtype in given.items()):
                usual = self._trials.inputs(self._found.template.args, row)
                yield [None if own is None else each for own, each in zip(call.inputs, usual)]

    def limits_of_indices(self) -> dict[str, Input]:
        """An index stays below every length of the other tensors, whichever axis it is for."""

        def below_every_length(call: Call, dtype: DType) -> Range | None:
            pairs = zip(self._signature.inputs + self._signature.outputs, call.inputs + call.outputs)
            others = tensors_in(*(each for param, each in pairs if not _is_a_position(param)))
            shortest = min((length for tensor in others for length in tensor.shape), default=1)
            return (0, max(shortest - 1, 0)) if dtype.is_integral else None

        params = [param for param in self._signature.inputs if param.holds_tensors and _is_a_position(param)]
        return {param.name: only(below_every_length) for param in params}

    def add_examples(self, suite: Suite) -> None:
        """Add the template in each row, and the folder's own calls with their values."""
        for row in self._found.rows:
            expect = Expectation(is_promised=self._trials.promises(self._found, row))
            self._add(suite, "row", self._trials.inputs(self._found.template.args, row), row, expect)
        complete = [args for args in self._examples if all(p.name in args for p in self._signature.inputs)]
        step = -(-len(complete) // _MOST_EXAMPLES) or 1
        for args in complete[::step]:
            given = rows.row_of(self._signature, args)
            fitting = (
                row for row in self._found.rows if all(row[name].dtype is given[name] for name in given)
            )
            if own := next(fitting, None):
                inputs = [args[param.name] for param in self._signature.inputs]
                self._add(suite, "example", inputs, own, Expectation())

    def add_doubtful_calls(self, suite: Suite) -> None:
        """Add calls that the code may take or refuse, so long as it does not crash on them."""
        for fatal in self._fatal_calls:
            add_doubtful(suite, "trial", fatal)
        usual = self._trials.call(self._found.template.args, self._found.rows[0])
        if usual is None:
            return
        for changed in mutations(usual):
            add_doubtful(suite, "changed", changed)
        deep = with_tensors(
            suite.case_of(usual), lambda each: each.but(shape=pad_to_rank(each.shape, MAX_RANK + 1))
        )
        add_doubtful(suite, "rank", suite.call_of(deep))
        pointers = [param for param in self._signature.params if param.is_pointer]
        optional = [param.name for param in pointers if param.is_optional]
        # A generated API checks its pointers and its dtypes before any of the user's code runs.
        nullable = [param.name for param in pointers if param.is_optional or self._subject.is_hand_written]
        for names in [*([name] for name in nullable), *[optional] * (len(optional) > 1)]:
            add_doubtful(
                suite, "null", call_of(self._signature, usual.args | dict.fromkeys(names), usual.soc)
            )
        if self._subject.is_hand_written:
            add_doubtful(suite, "null-workspaceSize", usual, "workspaceSize")
            add_doubtful(suite, "null-executor", usual, "executor")
            old = self._found.rows[0][self._main].dtype
            for dtype in NUMERIC:
                add_doubtful(suite, "dtype", all_retyped(usual, old, dtype, scalars=True))

    def _add(self, suite: Suite, group: str, inputs: Inputs, row: Row, expect: Expectation) -> None:
        named = {param.name: each for param, each in zip(self._signature.inputs, inputs)}
        whole = self._trials.call(named, row)
        if whole is None:
            add_first_phase(suite, group, call_of(self._signature, named, self._subject.soc))
            return
        call = call_of(self._signature, whole.args | named, whole.soc)
        if size_of(call.args) > _LARGEST_EXAMPLE or violation(call):
            add_first_phase(suite, group, call)
        else:
            suite.add(group, suite.case_of(call).but(expect=expect), may_repeat=True)

    def _pick_row(self, pick: Pick) -> Row:
        fitting = [row for row in self._found.rows if row[self._main].dtype is pick.dtype]
        if len(fitting) == 1:
            return fitting[0]
        labelled = {",".join(each.dtype.short for each in row.values()): row for row in fitting}
        return pick.one("other dtypes", dict(itertools.islice(labelled.items(), _MOST_OTHER_ROWS)))

    def _pick_shapes(self, pick: Pick) -> dict[str, Argument]:
        template = self._found.template
        lists = [each for each in template.args.values() if type(each) is tuple and tensors_in(each)]
        if template.forms is not None:
            shape = pick.shape(template.shape, self._found.ranks)
            count = pick.one("entries", [len(lists[0]), *_ENTRY_COUNTS]) if lists else None
            return dict(template.with_shape(shape, count).args)
        # Lengths that are equal in the example stay equal, and those of a tensor with given values stay.
        tensors = tensors_in(*(template.args[param.name] for param in self._signature.inputs))
        kept = {length for tensor in tensors if _has_given_integers(tensor) for length in tensor.shape}
        old = sorted({length for tensor in tensors for length in tensor.shape} - {0, 1} - kept)
        lengths = {each: pick.length(f"length {each}", each, least=1) for each in old}
        return {
            param.name: _with_lengths(param, template.args[param.name], lengths)
            for param in self._signature.inputs
        }

    def _pick_attribute(self, pick: Pick, param: Param, args: Arguments) -> Argument:
        usual, *others = self._found.attributes[param.name]
        main = tensors_in(args.get(self._main))
        if is_axis(param) and main and self._found.template.forms is not None and usual is not None:
            if param.kind is not ParamKind.INT_ARRAY:
                return pick.axis(main[0].shape, usual)
            return pick.axes(main[0].shape, usual)
        options = [args[param.name], *others]
        return pick.one(param.name, {str(position): each for position, each in enumerate(options)})


def _is_a_position(param: Param) -> bool:
    """A loss function's integer target is the number of a class."""
    return rows.is_index(param) or not {"target", "label", "labels"}.isdisjoint(words_of(param.name))


def _has_given_integers(tensor: TensorSpec) -> bool:
    return tensor.values is not None and tensor.dtype.kind == "int"


def _with_lengths(param: Param, argument: Argument, lengths: dict[int, int]) -> Argument:
    def changed(shape: Sequence[int]) -> tuple[int, ...]:
        return tuple(lengths.get(length, length) for length in shape)

    def tensor(spec: TensorSpec) -> TensorSpec:
        is_kept = _has_given_integers(spec) or spec.size == 1
        return dense(spec) if is_kept else TensorSpec(spec.dtype, changed(spec.shape), format=spec.format)

    if argument is None:
        return None
    if param.holds_tensors:
        return tuple(map(tensor, argument)) if param.is_list else tensor(argument)
    return (
        changed(argument)
        if param.kind is ParamKind.INT_ARRAY and "shape" in words_of(param.name)
        else argument
    )


def _pick_values(pick: Pick, param: Param, argument: Argument) -> Argument:
    """Choose the values and the layout of tensors, unless the example limits their values."""
    specs = tensors_in(argument)
    if any(spec.values or spec.range for spec in specs):
        return argument
    picked = pick.tensors(param.name, [spec.shape for spec in specs], specs[0].dtype)
    picked = tuple(each.but(format=specs[0].format) for each in picked)
    return picked if param.is_list else picked[0]
