"""A group of cases that grows from a few example calls."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from opsim.contracts.call import Call
from opsim.dtypes import CORE_FLOATS, DType
from opsim_cases.model import Case, tensors_in
from opsim_cases.op import Inputs
from opsim_cases.probes import in_dtypes_of
from opsim_cases.samples import values
from opsim_cases.samples.sampling import MOST_ELEMENTS
from opsim_cases.samples.suite import Suite
from opsim_cases.samples.views import add_views
from opsim_cases.variations import lengths_in, with_lengths, without_outputs

_LENGTHS = (1, *values.around(8, 16, 64, 256, 1024), 96, 1000, 4099, 70_001)


@dataclass(frozen=True)
class Examples:
    """Valid inputs for a dtype. The first is also filled with other values, and laid out as views."""

    of: Callable[[DType], Sequence[Inputs]]
    varied: int = 2  # So many of the leading ones have their lengths varied.
    has_empty_tensors: bool = True

    def __call__(self, suite: Suite) -> None:
        for api in suite.apis:
            for position, dtype in enumerate(suite.dtypes(api)):
                examples = self.of(dtype)
                if dtype in CORE_FLOATS or position == 0:
                    for inputs in examples[: self.varied]:
                        self._add_lengths(suite, suite.control(api, *inputs))
                for inputs in examples:
                    _add_optional(suite, suite.valid(api, "shape", *inputs))
                _add_values(suite, api, examples[0])
            first = next(each for each in self.of(suite.dtypes(api)[0]) if suite.control(api, *each))
            add_views(suite, api, *first)

    def probes(self, call: Call, side: int) -> Iterator[Inputs]:
        """Yield each example in the call's dtypes, since only its shapes are known to fit together."""
        for example in (*self.of(tensors_in(*call.inputs, *call.outputs)[0].dtype), call.inputs):
            yield tuple(map(in_dtypes_of, call.inputs, example))

    def _add_lengths(self, suite: Suite, control: Case | None) -> None:
        if control is None:
            return
        lengths = (0, *_LENGTHS) if self.has_empty_tensors else _LENGTHS
        for old, new in itertools.product(lengths_in(without_outputs(control)), lengths):
            resized = with_lengths(without_outputs(control), {old: new}).args.values()
            if sum(tensor.size for tensor in tensors_in(*resized)) <= MOST_ELEMENTS:
                suite.valid(control.api, "shape", *resized)


def _add_optional(suite: Suite, control: Case | None) -> None:
    if control is not None:
        names = [param.name for param in suite.forms[control.api].params if param.is_optional]
        for absent in [*([name] for name in names), names]:
            suite.vary(control, "shape", **dict.fromkeys(absent))


def _add_values(suite: Suite, api: str, inputs: Inputs) -> None:
    for position, (param, argument) in enumerate(zip(suite.forms[api].inputs, inputs)):
        specs = tensors_in(argument)
        if not specs or suite.op.input(position).is_limited:
            continue
        for name, data in suite.op.fills(specs[0].dtype).items():
            filled = tuple(spec.but(**data) for spec in specs)
            changed = [
                *inputs[:position],
                filled if type(argument) is tuple else filled[0],
                *inputs[position + 1 :],
            ]
            suite.valid(api, f"{name}-values-of-{param.name}", *changed)
