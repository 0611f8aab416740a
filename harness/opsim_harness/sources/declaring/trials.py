"""Finding a call that an undeclared entry point takes, and how far that call may be varied."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from opsim.contracts.call import Call
from opsim.contracts.violations import Violation
from opsim.formats import MAX_RANK
from opsim.params import ParamKind
from opsim_cases.model import Argument, tensors_in
from opsim_harness.sources.declaring import rows
from opsim_harness.sources.declaring.answers import Answers
from opsim_harness.sources.declaring.attributes import Attributes, is_axis, is_dtype, is_entry_count
from opsim_harness.sources.declaring.examples import FORMS, Arguments, Template, templates
from opsim_harness.sources.declaring.real_host import RealHost
from opsim_harness.sources.declaring.rows import Row
from opsim_harness.sources.declaring.rule import InferredRule
from opsim_harness.sources.declaring.subject import Subject

_MOST_TRIALS = 1500
_MOST_FATAL_TRIALS = 40
_ROWS_TRIED = 3
_SHAPE_OF_HIGHEST_RANK = (2, 3, 2, 2, 3, 2, 4, 8)


class Trial(NamedTuple):
    template: Template  # with all its attributes
    row: Row
    is_taken: bool  # by the user's code
    is_answered: bool  # by the oracle
    complaint: str = ""


@dataclass
class Variations:
    """What the samples of an entry point may choose from."""

    template: Template
    rows: Sequence[Row]
    ranks: Sequence[int] = ()
    attributes: Mapping[str, Sequence[Argument]] = field(default_factory=dict)  # the usual value first


class Trials:
    def __init__(
        self, subject: Subject, host: RealHost, answers: Answers, examples: Sequence[Arguments]
    ) -> None:
        self._subject, self._signature, self._host, self._answers = subject, subject.signature, host, answers
        self._examples = examples
        self._attributes = Attributes(subject, examples)
        self._listed_rows = rows.definition_rows(subject)
        self.rule = InferredRule(subject, host, answers, examples)

    def best(self) -> Trial | None:
        """Return the first trial that both the code and the oracle take, or else the next best."""
        best, fatal = None, len(self._host.fatal_calls)
        for trial in self._trials():
            if best is None or (trial.is_answered, trial.is_taken) > (best.is_answered, best.is_taken):
                best = trial
            has_crashed_often = len(self._host.fatal_calls) > fatal + _MOST_FATAL_TRIALS
            if (trial.is_taken and trial.is_answered) or has_crashed_often:
                break
        return best

    def variations(self, start: Trial) -> Variations:
        template, row = start.template, start.row
        found = Variations(template, self._rows(start))
        if template.forms is not None:
            found.ranks = [
                rank for rank in self._ranks(template) if self._takes(_at_rank(template, rank), row)
            ]
        options = {}
        for param in self._attributes.params:
            usual = template.args[param.name]
            is_tied = is_dtype(param) or is_entry_count(param, self._signature.params)
            is_fixed = is_tied or param.name in self._answers.fixed_attributes
            others = [] if is_fixed else self._attributes.others(param, usual)
            taken = [each for each in others if self._takes(_with(template, {param.name: each}), row)]
            options[param.name] = [usual, *taken]
        found.attributes = options
        return found

    def promises(self, found: Variations, row: Row) -> bool:
        """Tell whether the code must take the template in a row of its OpDef, as it does in the first.

        A mode, another format or values of under a byte may need other arguments, so they promise nothing.
        """
        first = found.rows[0]
        has_mode = any(
            not (param.kind in (ParamKind.FLOAT, ParamKind.DOUBLE) or is_axis(param))
            for param in self._attributes.params
        )
        is_alike = all(
            each.format is first[name].format and each.dtype.bits >= 8 for name, each in row.items()
        )
        return (
            is_alike
            and not (has_mode or self._subject.is_hand_written)
            and self._takes(found.template, first)
        )

    def inputs(self, args: Arguments, row: Row) -> list[Argument]:
        """Put arguments in order, with the row's dtypes and the attributes that follow from the rest."""
        signature = self._signature
        main = row[rows.main_param(signature).name].dtype
        inputs = []
        for param in signature.inputs:
            argument = rows.in_row(args[param.name], row.get(param.name), main)
            if is_dtype(param):
                dtype = row[signature.outputs[0].name].dtype
                argument = dtype if param.kind is ParamKind.DTYPE else dtype.code
            elif is_entry_count(param, signature.params):
                argument = max(
                    (len(each) for each in args.values() if tensors_in(each) and type(each) is tuple),
                    default=0,
                )
            inputs.append(argument)
        return inputs

    def _trials(self) -> Iterator[Trial]:
        """Try the templates. Then change one argument at a time, and go on from each new complaint."""
        by_complaint: dict[str, Trial] = {}
        for template, row in itertools.islice(self._candidates(), _MOST_TRIALS):
            yield (trial := self._try(template, row))
            if trial.complaint and template.forms is not None:
                by_complaint.setdefault(trial.complaint, trial)
        pending, count = list(by_complaint.values())[::-1], 0
        while pending and count < _MOST_TRIALS:
            start = pending.pop()
            for template in self._neighbours(start.template):
                yield (trial := self._try(template, start.row))
                count += 1
                if trial.complaint and by_complaint.setdefault(trial.complaint, trial) is trial:
                    pending.append(trial)
                    # A check that was passed stays passed, so the search goes on from here first.
                    pending.insert(-1, start)
                    break

    def _neighbours(self, template: Template) -> Iterator[Template]:
        forms = template.forms or {}
        for form, name in itertools.product(FORMS, forms):
            if form != forms[name]:
                yield template.with_form(name, form)
        for param in self._attributes.params:
            for value in self._attributes.other_guesses(param):
                yield _with(template, {param.name: value})

    def _candidates(self) -> Iterator[tuple[Template, Row]]:
        examples = [*self._examples, *self._answers.examples()]
        fixed = dict.fromkeys(
            name for name in self._answers.fixed_attributes if name not in self._signature.defaults
        )
        for template in templates(self._signature, examples):
            for start in self._attributes.starts(template.args):
                for row in self._rows_to_try(template):
                    yield _with(template, start | fixed), row

    def _rows_to_try(self, template: Template) -> Iterable[Row]:
        main = rows.main_param(self._signature).name
        by_dtype = {row[main].dtype: row for row in reversed(self._listed_rows)}
        listed = [row for row in self._listed_rows if row is by_dtype[row[main].dtype]][:_ROWS_TRIED]
        own = {} if template.is_guessed else rows.row_of(self._signature, template.args)
        if self._subject.is_hand_written:
            guessed = list(rows.guessed_rows(self._signature, template.args if own else {}))
            return [*guessed, *listed] if own else [*listed, *guessed]
        fitting = [
            row for row in self._listed_rows if own and all(row[name].dtype is own[name] for name in own)
        ]
        return [*listed[:1], *fitting[:1], *listed[1:]]

    def _try(self, template: Template, row: Row) -> Trial:
        try:
            call = self.rule.completed(self.inputs(template.args, row), row)
            is_answered = not self._answers.origin or self._answers.shapes(call) is not None
        except Violation:
            return Trial(template, row, False, False)
        reply = self._host.plan(call)
        return Trial(template, row, reply.is_taken, is_answered, reply.complaint)

    def _takes(self, template: Template, row: Row) -> bool:
        """A call that the code dies of counts, since a case must show that."""
        call = self.call(template.args, row)
        return call is not None and not self._host.plan(call).is_refusal

    def call(self, args: Arguments, row: Row) -> Call | None:
        try:
            return self.rule.completed(self.inputs(args, row), row)
        except Violation:
            return None

    def _rows(self, start: Trial) -> list[Row]:
        if not self._subject.is_hand_written:
            listed = self._listed_rows
            return [
                start.row,
                *(row for row in listed if row is not start.row and self._is_inferred(start, row)),
            ]
        main = rows.main_param(self._signature).name
        guessed = [*self._listed_rows, *rows.in_each_dtype(self._subject, start.row)]
        taken = [row for row in guessed if self._takes(start.template, row)]
        # Other dtypes go through casts or to the AI CPU, for which the kernel's oracle does not speak.
        of_kernel = {row[main].dtype for row in self._listed_rows}
        taken = [row for row in taken if row[main].dtype in of_kernel] or taken
        return rows.in_usual_order(self._signature, [start.row, *taken])

    def _is_inferred(self, start: Trial, row: Row) -> bool:
        """Of rows with the same inputs, InferDataType may leave only some to the call's attributes."""
        inputs = [param.name for param in self._signature.inputs if param.name in row]
        twins = [each for each in self._listed_rows if all(each[name] == row[name] for name in inputs)]
        call = self.call(start.template.args, row) if len(twins) > 1 else None
        inferred = self._host.infer(call) if call else None
        if inferred is None:
            return True
        fitting = [
            each for each in twins if all(each[name].dtype in own for name, own in inferred.dtypes.items())
        ]
        return row in fitting or not fitting

    def _ranks(self, template: Template) -> Iterable[int]:
        """With no oracle to refuse them, lax code would take ranks that it cannot compute."""
        seen = {len(tensor.shape) for args in self._examples for tensor in tensors_in(*args.values())}
        has_axis = any(map(is_axis, self._attributes.params))
        if not self._answers.origin and len(template.shape) > 2 and len(seen) <= 1:
            return [len(template.shape)]
        is_alike = set((template.forms or {}).values()) <= {"whole", "one element", "rank 0"}
        return range(0 if is_alike and not has_axis else 1 if is_alike else 2, MAX_RANK + 1)


def _with(template: Template, changed: Arguments) -> Template:
    return replace(template, args={**template.args, **changed})


def _at_rank(template: Template, rank: int) -> Template:
    return template.with_shape(_SHAPE_OF_HIGHEST_RANK[MAX_RANK - rank :])
