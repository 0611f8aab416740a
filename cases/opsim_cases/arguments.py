"""Each kind of parameter, between plain Python values, a case's arguments and a formula's operands.

In a case, a string is a `str`, a list or an array is a tuple, and None is a null pointer. An empty tuple
may be of any of five kinds, so tell them apart by `Param.kind`.
"""

import numbers
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from opsim.dtypes import (
    BY_NUMPY,
    FLOAT32,
    INT64,
    Array,
    DType,
    Number,
    decode,
    dtype_named,
    number_array,
    quantize,
)
from opsim.params import PLAIN_KINDS, Param, ParamKind
from opsim_cases.model import Argument, ScalarSpec, TensorSpec

_MakeScalar = Callable[[Any], ScalarSpec]


def scalar_for(dtype: DType, value: Number) -> ScalarSpec:
    """Return the scalar that a caller would pass with tensors of `dtype`."""
    if dtype.is_integral:
        return ScalarSpec(INT64, quantize(round(value.real), INT64))
    dtype = FLOAT32 if dtype.size <= 2 else dtype
    return ScalarSpec(dtype, quantize(value, dtype))


def from_python(param: Param, value: Any, dtype: DType) -> Argument:
    """Turn a plugin author's plain value into the argument of a call on tensors of `dtype`.

    A value that the parameter cannot take raises ValueError, with the parameter's name and the cause.
    """
    return _argument(param, value, partial(scalar_for, dtype))


def from_call(param: Param, value: Any, dtype: DType | None) -> Argument:
    """Do the same for a call that a user spells out, whose scalars must keep their values."""
    return _argument(param, value, partial(_faithful_scalar, dtype))


def operand(param: Param, argument: Argument) -> Any:
    """Return what a formula or a function back end receives for a parameter that holds no tensors."""
    return None if argument is None else _KINDS[param.kind].operand(argument)


def spec_of(array: Array) -> TensorSpec:
    """Describe an array's dtype and shape, without its values."""
    return TensorSpec(_dtype_of(array), array.shape)


def _argument(param: Param, value: Any, make_scalar: _MakeScalar) -> Argument:
    if value is None and param.is_pointer:
        return None
    try:
        return _KINDS[param.kind].from_python(value, make_scalar)
    except (ValueError, TypeError, OverflowError) as error:
        joint = " " if param.kind in PLAIN_KINDS else ": "
        raise ValueError(f"{param.name}{joint}{error}") from None


def _faithful_scalar(dtype: DType | None, value: Any) -> ScalarSpec:
    if dtype is None or isinstance(value, np.generic) or (dtype.is_integral and isinstance(value, float)):
        array = np.asarray(value)
        return ScalarSpec(_dtype_of(array), decode(array).item())
    return scalar_for(dtype, value)


def _dtype_of(array: Array) -> DType:
    if array.dtype not in BY_NUMPY:
        raise ValueError(f"numpy's {array.dtype} has no aclDataType")
    return BY_NUMPY[array.dtype]


def _tensor(value: Any, make_scalar: _MakeScalar) -> TensorSpec:
    if isinstance(value, TensorSpec):
        return value
    array = np.asarray(value)
    return spec_of(array).but(data=array.tobytes())


def _scalar(value: Any, make_scalar: _MakeScalar) -> ScalarSpec:
    if isinstance(value, ScalarSpec):
        return value
    number = value[()] if isinstance(value, np.ndarray) else value
    if isinstance(number, str) or not isinstance(number, numbers.Number | np.generic):
        raise ValueError(f"a scalar must be a number, not {type(value).__name__}")
    return make_scalar(number)


def _scalar_operand(scalar: ScalarSpec) -> Array:
    return number_array(scalar.value, scalar.dtype)


def _dtype(value: Any, make_scalar: _MakeScalar) -> DType:
    if isinstance(value, DType | str):
        return dtype_named(str(value))
    if value is None:
        raise ValueError("a dtype cannot be null")
    return _dtype_of(np.empty(0, value))


class _Kind(NamedTuple):
    from_python: Callable[[Any, _MakeScalar], Argument]
    operand: Callable[[Argument], Any] = lambda argument: argument


def _plain(hold: Callable[[Any], Any]) -> _Kind:
    return _Kind(lambda value, make_scalar: hold(value))


def _list_of(entry: _Kind) -> _Kind:
    def entries(values: Any, make_scalar: _MakeScalar) -> Argument:
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise ValueError(f"a list is needed, not {type(values).__name__}")
        return tuple(None if value is None else entry.from_python(value, make_scalar) for value in values)

    return _Kind(entries, lambda items: [None if item is None else entry.operand(item) for item in items])


_TENSOR, _SCALAR = _Kind(_tensor), _Kind(_scalar, _scalar_operand)
_KINDS = {
    **{kind: _plain(hold) for kind, hold in PLAIN_KINDS.items()},
    ParamKind.TENSOR: _TENSOR,
    ParamKind.TENSOR_LIST: _list_of(_TENSOR),
    ParamKind.SCALAR: _SCALAR,
    ParamKind.SCALAR_LIST: _list_of(_SCALAR),
    ParamKind.DTYPE: _Kind(_dtype),
}
