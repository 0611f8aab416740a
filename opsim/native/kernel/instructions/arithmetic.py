"""The vector unit's own arithmetic, lane by lane."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from opsim.dtypes import FLOAT16, FLOAT32, INT8, INT16, INT32, UINT8, UINT16, UINT32, Array, DType
from opsim.native.kernel.core import RunningCore
from opsim.native.kernel.events import Access, Flow, Operation
from opsim.native.kernel.forms import Mask, form
from opsim.native.kernel.instructions.lanes import (
    FLOATS,
    MASK,
    MOVABLE,
    NUMBERS,
    TEMPLATE,
    Lanes,
    RepeatedLanes,
    compute,
    counted,
    either,
    strides_in,
    vector_forms,
)

Function = Callable[..., Any]

_SHORT_INTEGERS = (INT16, UINT16)
_INTEGERS = (*_SHORT_INTEGERS, INT32, UINT32)
_UNARY = "LocalTensor<T> dst, LocalTensor<T> src"
_BINARY = "LocalTensor<T> dst, LocalTensor<T> src0, LocalTensor<T> src1"
_TWO_TYPES = "typename T, typename U, bool isSetMask = true"


def _relu(values: Array) -> Any:
    return np.maximum(values, values.dtype.type(0))


def _in_double(function: Function) -> Function:
    """Compute with one rounding, which storing the result makes."""
    return lambda *operands: function(*(np.asarray(each, np.float64) for each in operands))


def _shift(function: Function) -> Function:
    return lambda values, places: function(values.astype(np.int64), min(int(places) & 0xFF, 32)).astype(
        values.dtype
    )


_UNARY_FUNCTIONS: dict[str, tuple[Function, tuple[DType, ...]]] = {
    "Abs": (np.abs, FLOATS),
    "Exp": (np.exp, FLOATS),
    "Ln": (np.log, FLOATS),
    "Sqrt": (np.sqrt, FLOATS),
    "Rsqrt": (_in_double(lambda values: 1 / np.sqrt(values)), FLOATS),
    "Reciprocal": (_in_double(np.reciprocal), FLOATS),
    "Relu": (_relu, (*FLOATS, INT32)),
}
_BINARY_FUNCTIONS: dict[str, tuple[Function, tuple[DType, ...]]] = {
    "Add": (np.add, NUMBERS),
    "Sub": (np.subtract, NUMBERS),
    "Mul": (np.multiply, NUMBERS),
    "Div": (np.divide, FLOATS),
    "Max": (np.maximum, NUMBERS),
    "Min": (np.minimum, NUMBERS),
    "AddRelu": (lambda left, right: _relu(left + right), (*FLOATS, INT16)),
    "SubRelu": (lambda left, right: _relu(left - right), (*FLOATS, INT16)),
}
_SCALAR_FUNCTIONS: dict[str, tuple[Function, tuple[DType, ...]]] = {
    "Adds": (np.add, NUMBERS),
    "Muls": (np.multiply, NUMBERS),
    "Maxs": (np.maximum, NUMBERS),
    "Mins": (np.minimum, NUMBERS),
    "LeakyRelu": (lambda values, slope: either(values < 0, values * slope, values), FLOATS),
    "ShiftLeft": (_shift(np.left_shift), _INTEGERS),
    "ShiftRight": (_shift(np.right_shift), _INTEGERS),
}
# Each of these also reads its destination, which is the function's last argument.
_ACCUMULATING_FUNCTIONS: dict[str, Function] = {
    "MulAddDst": lambda left, right, kept: left * right + kept,
    "FusedMulAdd": lambda left, right, kept: left * kept + right,
    "FusedMulAddRelu MulAddRelu": lambda left, right, kept: _relu(left * kept + right),
}
# The documents say that these two miss the usual accuracy.
_APPROXIMATED = ("Rsqrt", "Reciprocal")
_AXPY = Operation("Axpy", Flow.LANEWISE, FLOATS)
_DUPLICATE = Operation("Duplicate", Flow.FILL, MOVABLE)
_CREATE_INDEX = Operation("CreateVecIndex", Flow.FILL, NUMBERS)
_ROUNDING_SHIFT = Operation("ShiftRight", Flow.LANEWISE, _INTEGERS)


def _of_tensors(
    operation: Operation, function: Function, core: RunningCore, lanes: Lanes, *operands: Access
) -> None:
    for slot, operand in enumerate(operands):
        lanes.choose(operand, slot)
    compute(core, operation, lanes, operands[0], operands[1:], function)


def _with_scalar(
    operation: Operation,
    function: Function,
    core: RunningCore,
    lanes: Lanes,
    destination: Access,
    source: Access,
    scalar: Any,
) -> None:
    lanes.arguments["scalar"] = scalar
    sources = (lanes.choose(source, 1),)
    compute(
        core, operation, lanes, lanes.choose(destination, 0), sources, lambda values: function(values, scalar)
    )


def _accumulate(
    operation: Operation, function: Function, core: RunningCore, lanes: Lanes, *operands: Access
) -> None:
    destination, *sources = (lanes.choose(operand, slot) for slot, operand in enumerate(operands))
    compute(core, operation, lanes, destination, (*sources, destination), _in_double(function))


def _bitwise(
    operation: Operation, function: Function, core: RunningCore, lanes: Lanes, *operands: Access
) -> None:
    for operand in operands:
        if operand.dtype in (INT8, UINT8, INT32, UINT32) and operation.name != "Not" and type(lanes) is Lanes:
            # The chip takes these, but still counts lanes of 16 bits.
            operand.dtype = UINT16
    _of_tensors(operation, functools.partial(_on_bits, function), core, lanes, *operands)


def _on_bits(function: Function, *operands: Array) -> Any:
    return function(*(each.view(f"u{each.itemsize}") for each in operands)).view(operands[0].dtype)


def _axpy(core: RunningCore, lanes: Lanes, destination: Access, source: Access, scalar: Any) -> None:
    _accumulate(_AXPY, lambda values, kept: values * float(scalar) + kept, core, lanes, destination, source)


def _add_rows() -> None:
    for name, (function, dtypes) in _UNARY_FUNCTIONS.items():
        operation = Operation(name, Flow.LANEWISE, dtypes, is_approximated=name in _APPROXIMATED)
        vector_forms(name, _UNARY, "UnaryRepeatParams", functools.partial(_of_tensors, operation, function))
    for name, (function, dtypes) in _BINARY_FUNCTIONS.items():
        run = functools.partial(_of_tensors, Operation(name, Flow.LANEWISE, dtypes), function)
        vector_forms(name, _BINARY, "BinaryRepeatParams", run)
    for name, (function, dtypes) in _SCALAR_FUNCTIONS.items():
        run = functools.partial(_with_scalar, Operation(name, Flow.LANEWISE, dtypes), function)
        vector_forms(name, f"{_UNARY}, Scalar<T> scalar", "UnaryRepeatParams", run)
    for names, function in _ACCUMULATING_FUNCTIONS.items():
        run = functools.partial(_accumulate, Operation(names.split()[0], Flow.LANEWISE, FLOATS), function)
        operands = "LocalTensor<T> dst, LocalTensor<U> src0, LocalTensor<U> src1"
        if names == "MulAddDst":
            vector_forms(names, operands, "BinaryRepeatParams", run, _TWO_TYPES)
        else:
            vector_forms(names, _BINARY, "BinaryRepeatParams", run)
    for name, function in {"And": np.bitwise_and, "Or": np.bitwise_or, "Not": np.invert}.items():
        run = functools.partial(_bitwise, Operation(name, Flow.BITWISE, _SHORT_INTEGERS), function)
        operands, parameters = (
            (_UNARY, "UnaryRepeatParams") if name == "Not" else (_BINARY, "BinaryRepeatParams")
        )
        vector_forms(name, operands, parameters, run)
    operands = "LocalTensor<T> dst, LocalTensor<U> src, Scalar<U> scalar"
    vector_forms("Axpy", operands, "UnaryRepeatParams", _axpy, _TWO_TYPES)


_add_rows()


@form(
    "ShiftRight",
    f"{_UNARY}, Scalar<T> scalar, {MASK}, UnaryRepeatParams repeatParams, bool roundEn",
    TEMPLATE,
)
def shift_right_rounding(
    core: RunningCore,
    destination: Access,
    source: Access,
    places: Any,
    mask: Mask,
    repeats: int,
    parameters: dict[str, int],
    rounds: bool,
) -> None:
    def shift(values: Array, places: int) -> Array:
        is_rounded = rounds and source.dtype in (INT16, INT32)
        shifted: Array = (values + (1 << places >> 1 if is_rounded else 0)) >> places
        return shifted

    lanes = RepeatedLanes(core, mask, repeats, source.dtype.size, strides_in(parameters))
    _with_scalar(_ROUNDING_SHIFT, _shift(shift), core, lanes, destination, source, places)


_FILL = "LocalTensor<T> dst, Scalar<T> scalar"
_FILL_STRIDES = "uint16_t dstBlockStride, uint8_t dstRepeatStride"


@form("Duplicate", f"{_FILL}, uint32_t count, bool isGiven := isSetMask", TEMPLATE)
def duplicate(core: RunningCore, destination: Access, scalar: Any, count: int, is_given: bool) -> None:
    lanes = counted(core, count, is_given)
    compute(core, _DUPLICATE, lanes, lanes.choose(destination, 0), (), lambda: scalar)


@form("Duplicate", f"{_FILL}, {MASK}, {_FILL_STRIDES}", TEMPLATE)
def duplicate_masked(
    core: RunningCore, destination: Access, scalar: Any, mask: Mask, repeats: int, *strides: int
) -> None:
    lanes = RepeatedLanes(core, mask, repeats, destination.dtype.size, [(strides[0], strides[1])])
    compute(core, _DUPLICATE, lanes, lanes.choose(destination, 0), (), lambda: scalar)


def _count_up(core: RunningCore, lanes: Lanes, destination: Access, first: Any) -> None:
    wide = np.float64 if destination.dtype in (FLOAT16, FLOAT32) else np.int64
    compute(
        core,
        _CREATE_INDEX,
        lanes,
        lanes.choose(destination, 0),
        (),
        lambda: np.r_[lanes.numbers()] + wide(first),
    )


@form("CreateVecIndex", f"{_FILL}, uint32_t count", TEMPLATE)
def create_index(core: RunningCore, destination: Access, first: Any, count: int) -> None:
    _count_up(core, counted(core, count), destination, first)


@form("CreateVecIndex", f"{_FILL}, {MASK}, {_FILL_STRIDES}", TEMPLATE)
def create_index_masked(
    core: RunningCore, destination: Access, first: Any, mask: Mask, repeats: int, *strides: int
) -> None:
    lanes = RepeatedLanes(core, mask, repeats, destination.dtype.size, [(strides[0], strides[1])])
    _count_up(core, lanes, destination, first)
