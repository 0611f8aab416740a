"""Operators that fit no other family: a numpy formula, dtypes and some shapes say all that is needed."""

import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from opsim.dtypes import BOOL, CORE_FLOATS, FLOAT32, FLOAT64, INT64, DType, dtype_named
from opsim.params import Param, ParamKind
from opsim.shapes import Shape
from opsim.signatures import SIGNATURES
from opsim.socs import SOCS, Soc
from opsim_cases.contract import require, require_dtype, require_shape
from opsim_cases.families.examples import ByExample, Inputs, moderate_fills
from opsim_cases.generators.builder import Suite, scalar_for
from opsim_cases.model import Argument, Case, Outputs, ScalarSpec, TensorSpec, tensors_in
from opsim_cases.record import Call, ContractViolation, Numerics, Piece, Range, Unsupported
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.tracking import as_tuple, evaluate

_LARGEST_TRIED = 1 << 26


@dataclass(eq=False)
class Fused(ByExample):
    """`formula` gets the inputs in float64, None for an absent one, and returns the outputs in order."""

    suite: str
    api: str
    formula: Callable[..., Any]
    takes: Sequence[DType | str]  # every tensor has the same one of these, unless it is in `fixed`
    shapes: Sequence[Mapping[str, Shape]]  # examples; lengths that are equal in one are varied together
    attributes: Mapping[str, Sequence[Any]] = field(default_factory=dict)  # values to try, the usual first
    ranges: Mapping[str, Range] = field(default_factory=dict)
    fixed: Mapping[str, DType | str] = field(default_factory=dict)
    takes_views: bool = True
    socs: Collection[Soc] = tuple(SOCS.values())

    def __post_init__(self) -> None:
        self.apis, self._signature = (self.api,), SIGNATURES[self.api]
        self.limited_inputs, self.varied_examples = list(self.ranges), len(self.shapes)
        self.has_empty_tensors = self.checks_rank = False
        self._takes = [dtype_named(str(dtype)) for dtype in self.takes]
        self._fixed = {name: dtype_named(str(dtype)) for name, dtype in self.fixed.items()}
        self._output_shapes: dict[tuple[Any, ...], list[Shape]] = {}
        names = {param.name for param in self._signature.params}
        for name in itertools.chain(*self.shapes, self.attributes, self.ranges, self.fixed):
            if name not in names:
                raise ValueError(f"{self.api} has no parameter {name!r}")
        for param in self._signature.inputs:
            if param.kind is ParamKind.TENSOR_LIST:
                raise ValueError(f"{param.name}: Fused takes no tensor lists")
            if not param.holds_tensors and not self.attributes.get(param.name):
                raise ValueError(f"attributes must give values for {param.name}")
            if (
                param.holds_tensors
                and not param.is_optional
                and not all(param.name in each for each in self.shapes or [{}])
            ):
                raise ValueError(f"every example in shapes must give {param.name}")

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return self._takes

    def default_range(self, position: int, dtype: DType) -> Range:
        return self.ranges.get(self._signature.inputs[position].name) or super().default_range(
            position, dtype
        )

    def infer_outputs(self, call: Call) -> Outputs:
        main = self._main(call).dtype
        pairs = zip(self._signature.outputs, self._shapes_of(call), strict=True)
        return tuple(TensorSpec(self._fixed.get(param.name, main), shape) for param, shape in pairs)

    def check(self, call: Call) -> None:
        main = self._main(call)
        require_dtype(call, main, self._takes)
        for name, tensor in call.args.items():
            if type(tensor) is TensorSpec:
                wanted = self._fixed.get(name, main.dtype)
                require(tensor.dtype is wanted, f"{name} must be {wanted}")
                require(
                    self.takes_views or tensor.is_whole_storage, f"{name} must be contiguous", Unsupported
                )
        for out, shape in zip(call.outputs, self._shapes_of(call)):
            if out is not None:
                require_shape(out, shape)

    def numerics(self, call: Call) -> Numerics:
        main = self._main(call).dtype
        return Numerics(
            call.presence, FLOAT32 if main in CORE_FLOATS else main, tensors_in(*call.outputs)[0].dtype
        )

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        return (Piece(position, (), operands, number) for position, number in enumerate(call.given_outputs))

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> list[Reference]:
        inputs = list(operands)
        # Indexes and masks must not arrive as floats.
        for position, spec in enumerate(call.inputs):
            if type(spec) is TensorSpec and spec.dtype.is_integral:
                inputs[position] = inputs[position].astype(bool if spec.dtype is BOOL else np.int64)
        return evaluate(self.formula, arithmetic, *inputs)

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        plain = [self._inputs(dtype, example) for example in self.shapes]
        return plain + [
            [*plain[0][:position], _attribute(param, dtype, value), *plain[0][position + 1 :]]
            for position, param in enumerate(self._signature.inputs)
            for value in self.attributes.get(param.name, ())[1:]
        ]

    def fills(self, dtype: DType) -> dict[str, dict[str, Any]]:
        return moderate_fills(dtype)

    def cases(self, soc: Soc) -> list[Case]:
        suite = Suite(self, soc)
        for dtype, example in itertools.product(suite.dtypes(self.api), self.shapes):
            if objection := suite.objection(self.api, *self._inputs(dtype, example)):
                raise ValueError(f"{self.api} does not take the example {dict(example)}: {objection}")
        return super().cases(soc)

    def _inputs(self, dtype: DType, example: Mapping[str, Shape]) -> list[Argument]:
        return [
            _attribute(param, dtype, self.attributes[param.name][0])
            if not param.holds_tensors
            else TensorSpec(self._fixed.get(param.name, dtype), tuple(example[param.name]))
            if param.name in example
            else None
            for param in self._signature.inputs
        ]

    def _main(self, call: Call) -> TensorSpec:
        pairs = zip(self._signature.inputs, call.inputs)
        return tensors_in(*(each for param, each in pairs if param.name not in self._fixed), *call.inputs)[0]

    def _shapes_of(self, call: Call) -> list[Shape]:
        """From the formula itself, run on ones. Inputs that it refuses are invalid."""
        key = tuple(each.shape if type(each) is TensorSpec else each for each in call.inputs)
        if key not in self._output_shapes:
            require(
                call.size <= _LARGEST_TRIED,
                f"a fused operator takes {_LARGEST_TRIED:,} elements at most",
                Unsupported,
            )
            try:
                with np.errstate(all="ignore"):
                    results = as_tuple(self.formula(*map(_stand_in, call.inputs)))
            except (ValueError, IndexError, AssertionError) as error:
                raise ContractViolation(f"the formula refuses these inputs: {error}") from None
            self._output_shapes[key] = [np.shape(getattr(each, "value", each)) for each in results]
        return self._output_shapes[key]


def _attribute(param: Param, dtype: DType, value: Any) -> Argument:
    if param.kind is ParamKind.SCALAR:
        return scalar_for(dtype, value)
    return param.held(tuple(value) if isinstance(value, list) else value)


def _stand_in(argument: Argument) -> Any:
    if type(argument) is TensorSpec:
        dtype = BOOL if argument.dtype is BOOL else INT64 if argument.dtype.is_integral else FLOAT64
        return np.full(argument.shape, dtype is FLOAT64, dtype.numpy)
    return np.asarray(argument.value) if type(argument) is ScalarSpec else argument
