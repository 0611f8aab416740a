"""The golden scripts in an operator's folder, as oracles and as stand-ins for its kernel."""

import contextlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np

from opsim.native.launches.conventions import CONVENTIONS
from opsim.native.launches.conventions.work import whole_arrays
from opsim.native.launches.operands import tensors_of
from opsim.native.nodes import Node
from opsim.native.op_host.definitions import OpDef
from opsim.nn.plan import Plan
from opsim_cases.errors import InputError
from opsim_cases.precisions import widen_alone
from opsim_harness.declaring.directions import is_named_as_output
from opsim_harness.declaring.golden_calls import find_function
from opsim_harness.golden_scripts import Golden, GoldenError, golden, listed_functions, quietly
from opsim_harness.sources.declaring.functions import FunctionAnswers, grouped, stand_in_kernel
from opsim_harness.sources.declaring.subject import Subject, stem
from opsim_harness.sources.model import BuiltOperator

# Any other script may do its work as soon as it is loaded, and write files.
_DEFINES_A_GOLDEN = re.compile(rb"(?m)^(__golden__|__spec__)\s*=|^def (\w+_golden|golden|calc_expect_func)\(")


class GoldenScripts:
    """No script is loaded before it is needed."""

    def __init__(self, operator: BuiltOperator) -> None:
        self._operator = operator
        self.problems: list[str] = []

    @cached_property
    def _scripts(self) -> list[Path]:
        found = [path for path in self._operator.folder.path.rglob("*golden*.py") if path.is_file()]
        found.sort(key=lambda path: (path.parent.name != "assets", path))
        loaded = []
        for script in found:
            try:
                if _DEFINES_A_GOLDEN.search(script.read_bytes()):
                    with quietly():
                        listed_functions(script)
                    loaded.append(script)
            except (GoldenError, OSError) as error:
                self.problems.append(f"A golden script cannot be used: {error}.")
        return loaded

    def oracles(self, subject: Subject) -> Iterator[FunctionAnswers]:
        """Yield the function for this very entry point, and then that for its kernel."""
        signature = subject.signature
        for script in self._scripts:
            if not signature.is_kernel and signature.name in listed_functions(script):
                function = _with_outputs(golden(script, signature.name), subject)
                yield FunctionAnswers(signature, function, self._origin(function))
        definition = subject.definition if subject.is_just_the_kernel else None
        if definition and (of_kernel := self.for_kernel(definition)):
            caller = partial(_call_for_entry_point, subject)
            yield FunctionAnswers(signature, of_kernel, self._origin(of_kernel), caller)

    def for_kernel(self, definition: OpDef) -> Golden | None:
        for script in self._scripts:
            with contextlib.suppress(InputError):
                function = find_function(script, definition.op_type, has_header=False)
                if not function.is_for_entry_point:
                    return function
        return None

    def stand_ins(self) -> dict[str, Callable[[Plan, Node], None]]:
        """Return what computes each of the folder's operators that opsim has no kernel for."""
        return {
            op_type: partial(_queue_golden, definition, function, self._origin(function))
            for op_type, definition in self._operator.definitions.items()
            if op_type not in CONVENTIONS and (function := self.for_kernel(definition))
        }

    def _origin(self, function: Golden) -> str:
        return f"{function.name} of {function.path.relative_to(self._operator.folder.path.resolve())}"


def _with_outputs(function: Golden, subject: Subject) -> Golden:
    """An entry point's function takes its outputs too, as far as it has room for them."""
    params = subject.signature.params
    slots = [each for each in function.parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    takes_any = any(each.kind is each.VAR_POSITIONAL for each in function.parameters)
    takes_all = takes_any or len(slots) >= len(params)
    if not takes_all and not any(is_named_as_output(each.name) for each in slots):
        return function
    room = len(params) if takes_all else len(slots)
    return replace(function, outputs=[at for at, param in enumerate(params[:room]) if not param.is_read])


def _call_kernel(
    function: Golden, definition: OpDef, inputs: Sequence[Any], attributes: Sequence[Any]
) -> tuple[Any, ...]:
    """Pass the inputs in the order of the OpDef, and by name each attribute that the function takes."""
    names = {stem(each.name): each.name for each in function.parameters[len(inputs) :]}
    takes_any = any(each.kind is each.VAR_KEYWORD for each in function.parameters)
    keywords = {
        names.get(stem(attribute.name), attribute.name): attribute.default if value is None else value
        for attribute, value in zip(definition.attributes, attributes)
        if takes_any or stem(attribute.name) in names
    }
    inputs = list(inputs)
    while inputs and inputs[-1] is None and len(inputs) > _count_positional(function):
        inputs.pop()
    return function(*inputs, **{name: value for name, value in keywords.items() if value is not None})


def _count_positional(function: Golden) -> int:
    return sum(each.kind is each.POSITIONAL_OR_KEYWORD for each in function.parameters)


def _call_for_entry_point(subject: Subject, function: Golden, given: Sequence[Any]) -> list[Any]:
    signature, definition, binding = subject.signature, subject.definition, subject.binding
    assert definition is not None and binding is not None

    def argument(position: int | None) -> Any:
        return None if position is None else given[signature.positions[signature.params[position].name]]

    def as_input(position: int | None) -> Any:
        value = argument(position)
        if position is None or value is None or signature.params[position].holds_tensors:
            return value
        return value if hasattr(value, "shape") else np.array(value, ndmin=1)

    def as_attribute(position: int | None) -> Any:
        value = argument(position)
        return value.item() if hasattr(value, "shape") else value

    inputs, attributes = list(map(as_input, binding.inputs)), list(map(as_attribute, binding.attributes))
    results = _call_kernel(function, definition, inputs, attributes)
    if not results:
        return []
    written = [signature.params[at] for at in binding.outputs if at is not None]
    by_name = dict(zip((param.name for param in written), grouped(written, results)))
    return [result for param in signature.outputs for result in by_name[param.name]]


def _queue_golden(definition: OpDef, function: Golden, origin: str, plan: Plan, node: Node) -> None:
    outputs, declared = tensors_of(node.outputs), definition.operands.outputs
    dtypes = [str(out.dtype) if out.dtype.is_integral else None for out in outputs]
    # A launch on the AI CPU names its attributes, and may have others than the OpDef.
    named = dict(zip(node.attribute_names or [each.name for each in definition.attributes], node.attributes))

    def compute(*inputs: Any) -> tuple[Any, ...]:
        attributes = [named.get(each.name) for each in definition.attributes]
        widened = list(map(widen_alone, inputs))
        with quietly():
            return _call_kernel(replace(function, integer_outputs=dtypes), definition, widened, attributes)

    shapes, has_sized = [out.shape for out in outputs], any(each.is_sized_by_values for each in declared)
    work = whole_arrays(compute, *node.inputs, shapes=shapes, dtypes=[], is_sized_by_values=has_sized)
    assert callable(work.kernel)
    replace(work, kernel=stand_in_kernel(node.op_type, work.kernel, origin).run).queue(plan, node, 0)
