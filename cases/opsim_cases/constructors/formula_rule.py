"""The rule of a Fused operator, which learns the outputs' shapes by running the formula on stand-ins."""

import math
import traceback
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from opsim.answers import OVERLOOKED, TOLERATED, UNCHECKED
from opsim.contracts.call import Call
from opsim.contracts.operands import Argument, ScalarSpec, TensorType, first_tensor, tensors_in
from opsim.contracts.rules import Out, require_same_dtype
from opsim.contracts.violations import Violation, require
from opsim.dtypes import NUMERIC, DType
from opsim.params import Param, ParamKind
from opsim.signatures import dtypes_on
from opsim_cases.arguments import operand
from opsim_cases.precisions import DOMAINS, widen_alone

LARGEST_TRIED = 1 << 27
_MOST_REMEMBERED = 4096
# This is how a formula, numpy or PyTorch says that some inputs do not fit.
REFUSALS = (ValueError, IndexError, AssertionError, RuntimeError)
Shapes = list[Any]  # for each output its shape, or a list of them


class FormulaRule:
    """Every tensor has the dtype of `main`, unless it has one of its own in `fixed`."""

    def __init__(
        self, formula: Callable[..., Any], main: str, fixed: Mapping[str, DType], takes_views: bool
    ) -> None:
        self._formula, self._main, self._fixed, self._takes_views = formula, main, fixed, takes_views
        self._known: dict[tuple[Any, ...], Shapes | Exception] = {}

    def __call__(self, call: Call, *inputs: Argument) -> tuple[Out | list[Out], ...]:
        signature = call.signature
        named = dict(
            zip((param.name for param in signature.inputs + signature.outputs), inputs + call.outputs)
        )
        shared = tensors_in(
            *(each for param, each in zip(signature.inputs, inputs) if param.name not in self._fixed)
        )
        if shared:
            require_same_dtype(call, *shared)
        for name, argument in () if self._takes_views else named.items():
            is_whole = all(tensor.is_whole_storage for tensor in tensors_in(argument))
            require(is_whole, "strided", f"{name} must be contiguous", OVERLOOKED)
        main = first_tensor(*shared, named.get(self._main))
        usual = main.dtype if main else signature.dtypes(call.soc)[0]
        for scalar in (each for each in inputs if type(each) is ScalarSpec):
            is_taken = scalar.dtype in NUMERIC and (scalar.dtype.kind != "complex" or usual.kind == "complex")
            require(is_taken, "scalar-dtype", f"no {scalar.dtype} scalar is judged beside {usual}", TOLERATED)
        outs: list[Out | list[Out]] = []
        for param, shape in zip(signature.outputs, self._shapes(call)):
            dtype = self._fixed.get(param.name, usual)
            outs.append(
                [Out(dtype, each) for each in shape] if isinstance(shape, list) else Out(dtype, shape)
            )
        return tuple(outs)

    def _shapes(self, call: Call) -> Shapes:
        call = self._in_taken_dtypes(call)
        key = tuple(map(shape_key, call.inputs))
        if key not in self._known:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            self._known[key] = self._find_shapes(call)
        found = self._known[key]
        if isinstance(found, REFUSALS):
            raise Violation("formula", f"the formula refuses these inputs: {found}")
        if isinstance(found, Exception):
            message = f"the formula fails on these inputs: {type(found).__name__}: {found}"
            raise Violation("formula-error", message, UNCHECKED) from found
        return found

    def _in_taken_dtypes(self, call: Call) -> Call:
        """Keep from the formula any dtype that breaks another rule, since it need not cope with that."""
        takes = dtypes_on(call.soc, call.signature.contract.dtypes[self._main])
        inputs = list(call.inputs)
        for position, param in enumerate(call.signature.inputs):
            taken = [self._fixed[param.name]] if param.name in self._fixed else takes
            tensors = tensors_in(inputs[position])
            if any(tensor.dtype not in taken for tensor in tensors):
                changed = tuple(tensor.but(dtype=taken[0]) for tensor in tensors)
                inputs[position] = changed if param.kind is ParamKind.TENSOR_LIST else changed[0]
        return Call(call.signature, call.soc, tuple(inputs), ())

    def _find_shapes(self, call: Call) -> Shapes | Exception:
        """Return the shapes, or what the formula raised."""
        if max((tensor.size for tensor in tensors_in(*call.inputs)), default=0) > LARGEST_TRIED:
            raise Violation("size", f"a fused operator takes {LARGEST_TRIED:,} elements at most", OVERLOOKED)
        try:
            with np.errstate(all="ignore"):
                returned = self._formula(*stand_ins(call))
        except Exception as error:
            traceback.clear_frames(error.__traceback__)  # They hold the stand-ins.
            return error
        return _shapes_of(call, returned)


def stand_ins(call: Call) -> list[Any]:
    """Return widened operands on which a formula shows the shapes of its results."""
    # Values that are all non-zero and all different make such an output as large as it can be.
    fill = _all_different if call.signature.has_outputs_sized_by_values else _harmless
    return [_stand_in(param, each, fill) for param, each in zip(call.signature.inputs, call.inputs)]


def _shapes_of(call: Call, returned: Any) -> Shapes:
    params = call.signature.outputs
    results = list(returned) if isinstance(returned, tuple | list) else [returned]
    if [param.kind for param in params] == [ParamKind.TENSOR_LIST] and not (
        len(results) == 1 and isinstance(results[0], tuple | list)
    ):
        results = [results]
    if len(results) != len(params):
        names = ", ".join(param.name for param in params)
        raise TypeError(
            f"the formula returns {len(results)} result(s), but {call.signature.name} writes {names}"
        )
    return [
        [_shape(entry) for entry in result] if param.kind is ParamKind.TENSOR_LIST else _shape(result)
        for param, result in zip(params, results)
    ]


def _shape(result: Any) -> tuple[int, ...]:
    return tuple(np.shape(getattr(result, "value", result)))


def shape_key(argument: Argument) -> Any:
    if isinstance(argument, TensorType):
        return argument.shape, argument.dtype.kind
    return tuple(map(shape_key, argument)) if type(argument) is tuple else argument


def _stand_in(param: Param, argument: Argument, fill: Callable[[TensorType], Any]) -> Any:
    if type(argument) is ScalarSpec:
        return np.asarray(argument.value + 0)  # A bool counts as a number.
    if not param.holds_tensors:
        return widen_alone(operand(param, argument))
    if type(argument) is tuple:
        return list(map(fill, argument))
    return None if argument is None else fill(argument)


def _harmless(tensor: TensorType) -> Any:
    """Fill floats with ones, and integers with zeros, which any index may be."""
    kind = tensor.dtype.kind
    return np.full(tensor.shape, not tensor.dtype.is_integral, bool if kind == "bool" else DOMAINS[kind])


def _all_different(tensor: TensorType) -> Any:
    kind = tensor.dtype.kind
    return (
        np.arange(1, math.prod(tensor.shape) + 1)
        .reshape(tensor.shape)
        .astype(bool if kind == "bool" else DOMAINS[kind])
    )
