"""What ASCENDC_TPL_ARGS_DECL and ASCENDC_TPL_SEL say about a kernel's template arguments."""

import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

import msgspec

from opsim.native.op_host.tables import graph_dtypes, graph_formats

Selection = dict[str, tuple[int, ...]]  # the values that it allows, by the parameter's name

_KEY_BITS = 64
_FIRST_OPERAND_REFERENCE = 100_000_000  # From here on a value stands for all the dtypes of an operand.
_RANGES, _LIST = 0, 1
_CHOICE = re.compile(r"ASCENDC_TPL_(\w+?)_SEL\s*\(((?:[^()]|\((?:[^()]|\([^()]*\))*\))*)\)")
_INTEGER = re.compile(r"\(*\s*(0[xX][0-9a-fA-F]+|[1-9]\d*|0)[uUlL]*\s*\)*")
_CONDITION = re.compile(rb"^\s*#\s*(if|ifdef|elif|else)\b", re.MULTILINE)
_NAMED_VALUES = {
    "true": 1,
    "false": 0,
    **{name: code for name, (code, _) in graph_dtypes().items()},
    **{f"FORMAT_{name}": code for name, code in graph_formats().items()},
}


class TemplateParameter(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    # A `type` is a typename, given by the code of its dtype. The others are numbers.
    kind: Literal["dtype", "type", "format", "uint", "bool", "kernel type"]
    bits: int
    values: tuple[int, ...]

    def allows(self, value: int) -> bool:
        return value in self.values or (self.kind != "uint" and _refers_to_operand(self.values))


class TemplateDeclaration(msgspec.Struct, frozen=True, kw_only=True, dict=True):
    op_type: str  # as it was spelled there, which need not be as in the OpDef
    parameters: tuple[TemplateParameter, ...]
    place: str = ""
    selections_text: str = ""  # the arguments of ASCENDC_TPL_SEL, with their macros expanded
    selections_place: str = ""

    @cached_property
    def selections(self) -> tuple[Selection, ...]:
        """Return the combinations that are built, less any parameter whose values are no literals."""
        return tuple(map(_selection, self.selections_text.split("ASCENDC_TPL_ARGS_SEL")[1:]))

    def arguments_of(self, key: int) -> dict[str, int] | None:
        """Unpack a tiling key. Return None if no declared values give it."""
        arguments = {}
        for parameter in self.parameters:
            key, field = divmod(key, 1 << parameter.bits)
            if parameter.kind == "uint" and field >= len(parameter.values):
                return None
            arguments[parameter.name] = parameter.values[field] if parameter.kind == "uint" else field
        return None if key else arguments

    def objection(self, values: Sequence[int]) -> str:
        """Say why no kernel is built for these arguments. Return nothing if one is, or may be."""
        if len(values) != len(self.parameters):
            return f"{len(values)} template arguments are given, but {len(self.parameters)} are declared"
        if sum(parameter.bits for parameter in self.parameters) > _KEY_BITS:
            return f"the declared template arguments take more than the {_KEY_BITS} bits of a key"
        for parameter, value in zip(self.parameters, values):
            if not parameter.allows(value):
                return f"{parameter.name} is {value}, which ASCENDC_TPL_ARGS_DECL does not list for it"
        arguments = {parameter.name: value for parameter, value in zip(self.parameters, values)}
        if self.selections and not self._is_selected(arguments) and not self._is_conditional:
            spelled = ", ".join(f"{name}={value}" for name, value in arguments.items())
            return f"no ASCENDC_TPL_ARGS_SEL has the combination {spelled}"
        return ""

    def _is_selected(self, arguments: Mapping[str, int]) -> bool:
        return any(
            all(value in selection.get(name, (value,)) for name, value in arguments.items())
            for selection in self.selections
        )

    @cached_property
    def _is_conditional(self) -> bool:
        """Tell whether the kernel's compiler, with its other macros, may see other selections."""
        try:
            return bool(_CONDITION.search(Path(self.selections_place.rpartition(":")[0]).read_bytes()))
        except OSError:
            return True


def _refers_to_operand(values: Sequence[int]) -> bool:
    return any(value >= _FIRST_OPERAND_REFERENCE for value in values)


def _selection(text: str) -> Selection:
    selection = {}
    for kind, arguments in _CHOICE.findall(text):
        name, *words = (word.strip() for word in arguments.split(","))
        numbers = [_number(word) for word in words if word]
        values = [number for number in numbers if number is not None]
        if values and len(values) == len(numbers):
            selection[name] = _uint_values(values) if kind == "UINT" else tuple(values)
    return selection


def _number(word: str) -> int | None:
    if literal := _INTEGER.fullmatch(word):
        return int(literal[1], 0)
    return _NAMED_VALUES.get(word.removeprefix("ge::").removeprefix("C_"))


def _uint_values(numbers: Sequence[int]) -> tuple[int, ...]:
    form, *rest = numbers
    if form == _LIST or not rest:
        return tuple(rest)
    bounds, listed = rest[1 : 1 + 2 * rest[0]], rest[1 + 2 * rest[0] :]
    ranged = [value for low, high in zip(bounds[::2], bounds[1::2]) for value in range(low, high + 1)]
    return tuple(ranged if form == _RANGES else ranged + listed)
