"""The library's functions, which the device builds from several instructions. Here numpy computes them."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opsim.dtypes import INT16, INT32, UINT16, Array, DType
from opsim.native.kernel.core import RunningCore
from opsim.native.kernel.events import Access, Flow, Operation
from opsim.native.kernel.forms import form
from opsim.native.kernel.instructions.lanes import FLOATS, NUMBERS, compute, counted

Function = Callable[..., Any]

_TEMPLATE = "typename T, bool isReuseSource = false"
_SCRATCH = "const LocalTensor<uint8_t>& _tmp"


def _each(function: Callable[[float], float]) -> Function:
    return np.vectorize(function, otypes=[np.float64])


def _sigmoid(values: Array) -> Any:
    return 1 / (1 + np.exp(-values))


def _log_gamma(value: float) -> float:
    return (
        math.inf if math.isinf(value) or (value <= 0 and value == math.floor(value)) else math.lgamma(value)
    )


_APPROXIMATED: dict[str, Function] = {
    "Sin": np.sin,
    "Cos": np.cos,
    "Tan": np.tan,
    "Asin": np.arcsin,
    "Acos": np.arccos,
    "Atan": np.arctan,
    "Sinh": np.sinh,
    "Cosh": np.cosh,
    "Tanh": np.tanh,
    "Asinh": np.arcsinh,
    "Acosh": np.arccosh,
    "Atanh": np.arctanh,
    "Log": np.log,
    "Log2": np.log2,
    "Log10": np.log10,
    "Erf": _each(math.erf),
    "Erfc": _each(math.erfc),
    "Lgamma": _each(_log_gamma),
    "Sigmoid": _sigmoid,
    "Silu": lambda values: values * _sigmoid(values),
}
_EXACT: dict[str, Function] = {
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Trunc": np.trunc,
    "Round": np.rint,
    "Frac": lambda values: values - np.trunc(values),
    "Sign": lambda values: np.nan_to_num(np.sign(values)),
}
LIBRARY_FUNCTIONS = (*_APPROXIMATED, *_EXACT, "Power", "Fmod", "Xor", "Clamp", "Gelu", "Swish")


def _run(
    operation: Operation, function: Function, core: RunningCore, destination: Access, *rest: Any
) -> None:
    """The operands are tensors and scalars, and the count follows them."""
    *operands, count = rest
    sources = [operand.take(count) for operand in operands if isinstance(operand, Access)]
    wide = np.int64 if destination.dtype.is_integral else np.float64

    def of_sources(*values: Array) -> Any:
        remaining = iter(values)
        given = (next(remaining) if isinstance(operand, Access) else operand for operand in operands)
        return function(*(np.asarray(each, wide) for each in given))

    compute(core, operation, counted(core, count), destination.take(count), sources, of_sources)


def _add_rows(
    name: str,
    function: Function,
    operands: str = "LocalTensor<T> src",
    *,
    dtypes: tuple[DType, ...] = FLOATS,
    is_approximated: bool = True,
    template: str = _TEMPLATE,
) -> None:
    """Add the forms with and without scratch. Where the count is left out, it is a source's whole size."""
    operation = Operation(name, Flow.LANEWISE, dtypes, is_library=True, is_approximated=is_approximated)
    for scratch in ("", f", {_SCRATCH}"):
        for count in ("uint32_t count", "uint32_t count := src.GetSize()"):
            parameters = f"LocalTensor<T> dst, {operands}{scratch}, {count}"
            form(name, parameters, template)(functools.partial(_run, operation, function))


def _power(base: Array, exponent: Array) -> Any:
    if base.dtype.kind != "i":
        return np.power(base, exponent)
    # A negative power of an integer is 0, unless the base is 1 or -1.
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, np.power(base, np.abs(exponent)))


def _gelu(values: Array) -> Any:
    return values * _sigmoid(2 * math.sqrt(2 / math.pi) * (values + 0.044715 * values**3))


for _name, _function in _APPROXIMATED.items():
    _add_rows(_name, _function)
for _name, _function in _EXACT.items():
    _add_rows(_name, _function, is_approximated=False)
_TENSORS, _WITH_SCALAR = "LocalTensor<T> src, LocalTensor<T> src1", "LocalTensor<T> src, Scalar<T> scalar"
for _operands in (_TENSORS, _WITH_SCALAR, "Scalar<T> scalar, LocalTensor<T> src"):
    _add_rows("Power", _power, _operands, dtypes=(*FLOATS, INT32))
_add_rows("Fmod", np.fmod, _TENSORS)
_add_rows("Xor", np.bitwise_xor, _TENSORS, dtypes=(INT16, UINT16), is_approximated=False)
_add_rows("Gelu", _gelu, template="typename T, bool highPrecision = false, bool highPerformance = false")

for _name, _function in {"ClampMax": np.minimum, "ClampMin": np.maximum}.items():
    _clamp = functools.partial(_run, Operation(_name, Flow.LANEWISE, FLOATS, is_library=True), _function)
    for _scratch in ("", f"{_SCRATCH}, "):
        _parameters = f"LocalTensor<T> dst, LocalTensor<T> src, {_scratch}Scalar<T> scalar, uint32_t count"
        form(_name, _parameters, _TEMPLATE)(_clamp)

_SWISH = Operation("Swish", Flow.LANEWISE, FLOATS, is_library=True, is_approximated=True)
_PROGRESSION = Operation("ArithProgression", Flow.FILL, NUMBERS, is_library=True)


@form("Swish", "LocalTensor<T> dst, LocalTensor<T> src, uint32_t count, Scalar<T> beta", _TEMPLATE)
def swish(core: RunningCore, destination: Access, source: Access, count: int, beta: Any) -> None:
    _run(_SWISH, lambda values: values * _sigmoid(float(beta) * values), core, destination, source, count)


@form(
    "ArithProgression Arange",
    "LocalTensor<T> dst, Scalar<T> first, Scalar<T> step, uint32_t count",
    "typename T",
)
def progression(core: RunningCore, destination: Access, first: Any, step: Any, count: int) -> None:
    _run(_PROGRESSION, lambda start, by: start + np.arange(count) * by, core, destination, first, step, count)
