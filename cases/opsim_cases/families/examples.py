"""Operators whose suite grows from a few example calls."""

import abc
import itertools
import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from opsim.dtypes import CORE_FLOATS, DType
from opsim.signatures import SIGNATURES
from opsim.socs import Soc
from opsim_cases.generators import common, values
from opsim_cases.generators.builder import INVALID, Suite
from opsim_cases.model import Argument, Case, TensorSpec, tensors_in
from opsim_cases.record import Call, Record
from opsim_cases.variations import lengths_in, with_lengths, without_outputs

Inputs = Sequence[Argument]
_LARGEST_GENERATED = 1 << 19
_LENGTHS = (1, *values.around(8, 16, 64, 256, 1024), 96, 1000, 4099, 70_001)


class ByExample(Record):
    has_empty_tensors = True
    checks_rank = True
    shape_status = INVALID
    format_checking_apis: Collection[str] = ()  # those for which CANN itself refuses a private format
    varied_examples = 2  # the leading ones, whose lengths are varied

    @abc.abstractmethod
    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        """Valid inputs. The first is also filled with other values, laid out as views, and broken."""

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        """Cases beyond the common ones; `control` is the first example."""

    def fills(self, dtype: DType) -> dict[str, dict[str, Any]]:
        """Ways to fill one tensor of a call, by name."""
        return values.magnitudes(dtype) | {"special": {"extras": values.special_values(dtype)}}

    def probe_inputs(self, call: Call, side: int) -> Iterator[tuple[Argument, ...]]:
        """An example with the call's dtypes, since only an example's shapes are known to fit together."""
        for example in (*self.examples(call.signature.name, tensors_in(*call.inputs)[0].dtype), call.inputs):
            yield tuple(map(_like, example, call.inputs))

    def cases(self, soc: Soc) -> list[Case]:
        suite = Suite(self, soc)
        for api in self.apis:
            for position, dtype in enumerate(suite.dtypes(api)):
                examples = self.examples(api, dtype)
                for inputs in examples[: self.varied_examples if dtype in CORE_FLOATS or not position else 0]:
                    self._add_lengths(suite, suite.control(api, *inputs))
                for inputs in examples:
                    self._add_optional(suite, suite.valid(api, "shape", *inputs))
                self._add_values(suite, api, examples[0])
            first = next(
                each for each in self.examples(api, suite.dtypes(api)[0]) if suite.control(api, *each)
            )
            control = suite.control(api, *first)
            assert control is not None
            common.add_views(suite, api, *first)
            common.add_common_refusals(
                suite,
                control,
                rank_is_checked=self.checks_rank,
                format_is_checked=api in self.format_checking_apis,
                shape_status=self.shape_status,
            )
            common.add_soc_refusals(suite, control)
            self.add_own_cases(suite, control)
        return suite.cases

    def _add_lengths(self, suite: Suite, control: Case | None) -> None:
        if control is not None:
            for old, new in itertools.product(
                lengths_in(without_outputs(control)), (0,) * self.has_empty_tensors + _LENGTHS
            ):
                resized = with_lengths(without_outputs(control), {old: new}).args.values()
                if sum(tensor.size for tensor in tensors_in(*resized)) <= _LARGEST_GENERATED:
                    suite.valid(control.api, "shape", *resized)

    def _add_optional(self, suite: Suite, control: Case | None) -> None:
        names = (
            [param.name for param in SIGNATURES[control.api].params if param.is_optional] if control else []
        )
        for absent in [*([name] for name in names), names]:
            suite.vary(control, "shape", **dict.fromkeys(absent))

    def _add_values(self, suite: Suite, api: str, inputs: Inputs) -> None:
        for position, (param, argument) in enumerate(zip(SIGNATURES[api].inputs, inputs)):
            specs = [] if param.name in self.limited_inputs else tensors_in(argument)
            for name, data in self.fills(specs[0].dtype).items() if specs else ():
                filled = tuple(spec.but(**data) for spec in specs)
                changed = filled if type(argument) is tuple else filled[0]
                suite.valid(
                    api,
                    f"{name}-values-of-{param.name}",
                    *inputs[:position],
                    changed,
                    *inputs[position + 1 :],
                )


def moderate_fills(dtype: DType) -> dict[str, dict[str, Any]]:
    """For formulas of several steps, which promise little where a step overflows."""
    if dtype.kind != "float":
        return {}
    fills = {name: values.magnitudes(dtype)[name] for name in ("tiny", "small", "near-one", "large")}
    return fills | {
        "offset": {"range": (300, 304)},
        "zero": {"values": (0.0,)},
        "nan": {"extras": (math.nan,)},
    }


def _like(example: Argument, given: Argument) -> Argument:
    if type(given) is TensorSpec:
        return example and TensorSpec(given.dtype, example.shape)
    if tensors_in(given):
        dtypes = itertools.cycle(dict.fromkeys(tensor.dtype for tensor in given))
        return tuple(TensorSpec(dtype, tensor.shape) for tensor, dtype in zip(example, dtypes))
    return given if given is None or isinstance(given, DType) else example
