"""Example calls of an undeclared entry point: those in its folder, and then guesses."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from opsim.dtypes import FLOAT32
from opsim.params import Param
from opsim.shapes import Shape
from opsim.signatures import Signature
from opsim_cases.errors import InputError
from opsim_cases.model import Argument, Case, TensorSpec, tensors_in
from opsim_cases.readers import read_cases
from opsim_cases.readers.folders import find_case_files
from opsim_harness.declaring.draft import USUAL_SHAPE
from opsim_harness.sources.declaring.programs import program_calls
from opsim_harness.sources.declaring.subject import stem

Arguments = Mapping[str, Argument]
# How a tensor's shape may follow from that of the largest one.
FORMS: dict[str, Callable[[Shape], Shape]] = {
    "whole": lambda shape: shape,
    "one element": lambda shape: (1,),
    "rank 0": lambda shape: (),
    "last axis": lambda shape: shape[-1:],
    "second axis": lambda shape: shape[1:2],
    "first axis": lambda shape: shape[:1],
    "one for each row": lambda shape: (*shape[:-1], 1),
    "rows": lambda shape: shape[:-1],
}
_GUESSED_SHAPES = (USUAL_SHAPE, (2, 4, 6, 8), (3, 5, 37), (185,), (32, 32), (2, 16, 16, 64), (2, 4, 4, 6, 8))
_LARGEST_TEMPLATE = 40_000
_MOST_TEMPLATES_OF_A_KIND = 6
_USUAL_ENTRIES = 2
_RATE_NAMES = """
    lr learningrate lrpower eps epsilon momentum rho weightdecay beta1 beta2 beta1power beta2power l1 l2
"""
_RATE_RANGE = (0.1, 0.9)


@dataclass(frozen=True)
class Template:
    """Inputs that may fit together. If every tensor has a form, one shape decides all the others."""

    args: Arguments
    forms: Mapping[str, str] | None = None
    shape: Shape = ()
    is_guessed: bool = False

    def with_shape(self, shape: Shape, entries: int | None = None) -> "Template":
        assert self.forms is not None
        args = dict(self.args)
        for name, form in self.forms.items():
            old = tensors_in(args[name])
            new = TensorSpec(old[0].dtype, FORMS[form](shape), format=old[0].format)
            if form in ("one element", "rank 0"):
                new = old[0]  # It may be a rate or a step, whose values the example limits.
            args[name] = (new,) * (entries or len(old)) if type(args[name]) is tuple else new
        return replace(self, args=args, shape=shape)

    def with_form(self, name: str, form: str) -> "Template":
        old = tensors_in(self.args[name])
        new = tuple(TensorSpec(each.dtype, FORMS[form](self.shape), format=each.format) for each in old)
        argument = new if type(self.args[name]) is tuple else new[0]
        return replace(self, args={**self.args, name: argument}, forms={**(self.forms or {}), name: form})


class FolderExamples:
    """The calls in a folder's case files and example programs."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def of(self, signature: Signature) -> list[Arguments]:
        """The readers know only entry points that are registered."""
        in_files = [case.args for case in self._read() if case.api == signature.name and _is_a_call(case)]
        return [*program_calls(self._folder, signature), *in_files]

    def has_sheets(self) -> bool:
        return any(path.suffix in (".csv", ".xlsx") for path in self._files)

    @cached_property
    def _files(self) -> list[Path]:
        try:
            return find_case_files(self._folder)
        except OSError:
            return []

    def _read(self) -> Iterator[Case]:
        for path in self._files:
            # The user did not name the file, so one that cannot be read only gives no examples.
            with contextlib.suppress(InputError):
                yield from (case for case, _ in read_cases(path))


def size_of(args: Arguments) -> int:
    return sum(tensor.size for tensor in tensors_in(*args.values()))


def templates(signature: Signature, examples: Sequence[Arguments]) -> Iterator[Template]:
    """Yield what to try, best first. A template may lack attributes."""
    tensors = [param for param in signature.inputs if param.holds_tensors]
    whole = [args for args in examples if all(_is_given(param, args) for param in tensors)]
    given = [_classified(tensors, args) for args in whole if all(t.size for t in tensors_in(*args.values()))]
    # Where all lengths are 1, every form fits.
    given.sort(key=lambda each: (math.prod(each.shape) < 2, abs(math.log(1 + size_of(each.args)) - 6)))
    counts = Counter(_kind(each) for each in given if math.prod(each.shape) > 1)
    kinds = sorted(dict.fromkeys(map(_kind, given)), key=lambda kind: (set(kind) != {"whole"}, -counts[kind]))
    for kind in kinds:
        for template in [each for each in given if _kind(each) == kind][:_MOST_TEMPLATES_OF_A_KIND]:
            if template.forms is not None:
                shapes = [each for each in _GUESSED_SHAPES if len(each) == len(template.shape)]
                is_low = len(template.shape) < 3
                yield from map(template.with_shape, [USUAL_SHAPE] * is_low + shapes[:1])
            if size_of(template.args) <= _LARGEST_TEMPLATE * len(tensors):
                yield template
    yield from _guesses(tensors)


def _is_given(param: Param, args: Arguments) -> bool:
    return param.name in args and (param.is_optional or args[param.name] is not None)


def _is_a_call(case: Case) -> bool:
    return not (case.unsupported or case.broken or case.disabled) and case.compares_values


def _kind(template: Template) -> tuple[str, ...]:
    return tuple(template.forms.values()) if template.forms is not None else ("other",)


def _classified(tensors: Sequence[Param], args: Arguments) -> Template:
    given = {param.name: specs for param in tensors if (specs := tensors_in(args[param.name]))}
    largest = max(
        (spec for specs in given.values() for spec in specs), key=lambda spec: spec.size, default=None
    )
    shape = largest.shape if largest else ()
    forms = {}
    for name, specs in given.items():
        fitting = [form for form, of in FORMS.items() if all(spec.shape == of(shape) for spec in specs)]
        if not fitting:
            return Template(args, None, shape)
        forms[name] = fitting[0]
    return Template(args, forms, shape)


def _rates_among(tensors: Sequence[Param]) -> list[str]:
    """Name the tensors that seem to hold one number. A kernel reads just that, whatever their shape is."""
    stems = {param.name: stem(param.name) for param in tensors[1:]}
    has_both_factors = {"alpha", "beta"} <= set(stems.values())
    wanted = _RATE_NAMES.split() + ["alpha", "beta"] * has_both_factors
    return [name for name, own in stems.items() if own in wanted]


def _guesses(tensors: Sequence[Param]) -> Iterator[Template]:
    """Give the first tensor some shapes, and all others one form: at first, the same shape."""
    rates = _rates_among(tensors)
    for position, form in enumerate(["whole"] * bool(rates) + list(FORMS if len(tensors) > 1 else ["whole"])):
        forms = {param.name: "whole" if param is tensors[0] else form for param in tensors}
        single = rates if position == 0 else []
        forms |= dict.fromkeys(single, "one element")
        for shape in _GUESSED_SHAPES:
            specs = {name: TensorSpec(FLOAT32, FORMS[own](shape)) for name, own in forms.items()}
            specs |= {name: specs[name].but(range=_RATE_RANGE) for name in single}
            args = {
                param.name: (specs[param.name],) * _USUAL_ENTRIES if param.is_list else specs[param.name]
                for param in tensors
            }
            yield Template(args, forms, shape, is_guessed=True)
            optional = [param.name for param in tensors if param.is_optional]
            if optional and form == "whole":
                required = {name: own for name, own in forms.items() if name not in optional}
                yield Template(args | dict.fromkeys(optional), required, shape, is_guessed=True)
