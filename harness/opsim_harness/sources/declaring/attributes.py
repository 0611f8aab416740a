"""The values to try for the attributes of an undeclared entry point. Its code then takes or refuses each."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

from opsim.dtypes import FLOAT32, quantize
from opsim.params import INTEGER_BOUNDS, Param, ParamKind
from opsim_cases.arguments import from_python
from opsim_cases.model import Argument, ScalarSpec
from opsim_harness.declaring.directions import words_of
from opsim_harness.declaring.draft import usual_values
from opsim_harness.sources.declaring.examples import Arguments
from opsim_harness.sources.declaring.subject import Subject, stem

_MOST_FROM_EXAMPLES = 3
_MOST_STRINGS = 8
_COMPARED_STRING = re.compile(r'(?:strn?cmp\s*\([^;"]*|[=!]=\s*|\{\s*)"(\w{1,24})"')


def is_axis(param: Param) -> bool:
    is_whole = param.kind in INTEGER_BOUNDS or param.kind is ParamKind.INT_ARRAY
    return is_whole and not {"axis", "axes", "dim", "dims"}.isdisjoint(words_of(param.name)[-1:])


def is_dtype(param: Param) -> bool:
    """Tell whether it seems to name the dtype of an output."""
    is_named = stem(param.name) in ("dtype", "dsttype", "dstdtype", "outtype", "outdtype", "outputdtype")
    return param.kind is ParamKind.DTYPE or (is_named and param.kind in INTEGER_BOUNDS)


def is_entry_count(param: Param, params: Sequence[Param]) -> bool:
    has_list = any(each.kind is ParamKind.TENSOR_LIST and each.is_read for each in params)
    return has_list and param.name.lower() == "n"


class Attributes:
    def __init__(self, subject: Subject, examples: Sequence[Arguments]) -> None:
        self._subject, self._examples = subject, examples
        self.params = [param for param in subject.signature.inputs if not param.holds_tensors]

    def starts(self, args: Arguments) -> Iterator[dict[str, Argument]]:
        """Yield values for all attributes: the defaults, then an example's own, then other guesses."""
        own = {param.name: args[param.name] for param in self.params if param.name in args}
        guessed = {param.name: self._guess(param) for param in self.params}
        defaults = {name: each for name, each in self._defaults.items() if name in guessed}
        starts = [guessed | own | defaults, guessed | defaults | own]
        for param in self.params:
            if param.name not in own and param.name not in defaults:
                starts += [starts[0] | {param.name: each} for each in self.other_guesses(param)]
        for position, start in enumerate(starts):
            if start not in starts[:position]:
                yield start

    def others(self, param: Param, usual: Argument) -> list[Argument]:
        """List values besides the usual one."""
        given = [args[param.name] for args in self._examples if args.get(param.name) is not None]
        seen = list(dict.fromkeys(each for each in given if each != usual and _is_finite(each)))
        value = usual.value if type(usual) is ScalarSpec else usual
        if param.kind is ParamKind.BOOL:
            return [not usual]
        if param.kind is ParamKind.STRING:
            return [each for each in dict.fromkeys([*seen, *self._strings]) if each != usual]
        if param.kind in (ParamKind.FLOAT, ParamKind.DOUBLE, ParamKind.SCALAR) and value is not None:
            near = [quantize(each, FLOAT32) for each in ((value.real or 1) * 0.3, (value.real or 1) * 1.7)]
            return [from_python(param, each, FLOAT32) for each in near]
        if param.kind in INTEGER_BOUNDS and not seen and 0 <= usual < INTEGER_BOUNDS[param.kind][1]:
            return [usual + 1]
        return seen[:_MOST_FROM_EXAMPLES]

    @cached_property
    def _defaults(self) -> dict[str, Argument]:
        subject = self._subject
        if subject.definition is None or subject.binding is None:
            return {}
        defaults = {}
        for attribute, at in zip(subject.definition.attributes, subject.binding.attributes):
            if at is not None and attribute.default is not None and not attribute.is_required:
                param = subject.signature.params[at]
                if param.kind is not ParamKind.DTYPE:
                    defaults[param.name] = from_python(param, attribute.default, FLOAT32)
        return defaults

    @cached_property
    def _strings(self) -> list[str]:
        """Find the words that the host code compares a string with."""
        folder = self._subject.operator.folder
        texts = (
            path.read_text("utf-8", errors="replace") for path in (*folder.api_files, *folder.host_files)
        )
        words = dict.fromkeys(word for text in texts for word in _COMPARED_STRING.findall(text))
        return list(words)[:_MOST_STRINGS]

    def _guess(self, param: Param) -> Argument:
        return from_python(param, usual_values(param.name, param.kind)[0], FLOAT32)

    def other_guesses(self, param: Param) -> list[Argument]:
        values: Sequence[Any] = ()
        if param.kind is ParamKind.STRING:
            values = self._strings
        elif param.kind is ParamKind.BOOL:
            values = [False, True]
        elif param.kind in (ParamKind.FLOAT, ParamKind.DOUBLE, ParamKind.SCALAR):
            values = [from_python(param, each, FLOAT32) for each in (0.0, 1.0)]
        elif param.kind is ParamKind.INT_ARRAY:
            values = [(1, 1), (2, 2), (1,), (1, 1, 1, 1)]
        elif param.kind in INTEGER_BOUNDS:
            values = [0, 2] if param.kind is ParamKind.UINT64 else [0, 2, -1]
        return [*values, *[None] * param.is_optional]


def _is_finite(argument: Argument) -> bool:
    """A NaN is unequal to itself, so it would make the same case twice."""
    entries = argument if type(argument) is tuple else (argument,)
    return all((value := getattr(each, "value", each)) == value for each in entries)
