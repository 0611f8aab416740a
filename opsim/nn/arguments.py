"""Each kind of parameter, from what a caller passes to what a host function sees.

A host function sees a Tensor, a Scalar, a list, a DType, a plain value, or None for a null pointer.
"""

from collections.abc import Callable
from typing import Any

from opsim.dtypes import BY_CODE, DType, number_array
from opsim.nn.object_calls import live_object
from opsim.nn.objects import (
    BoolArray,
    FloatArray,
    IntArray,
    NamedTensor,
    Scalar,
    ScalarList,
    Tensor,
    TensorList,
)
from opsim.packing import why_unaddressable
from opsim.params import PLAIN_KINDS, Param, ParamKind
from opsim.runtime.calls import integer
from opsim.runtime.errors import InvalidParam
from opsim.status import Status

_Unwrap = Callable[[str, Any], Any]  # from the parameter's name and the caller's argument


def unwrap(param: Param, arg: Any) -> Any:
    """Return what the host function sees, or raise the status for an argument of the wrong type."""
    if arg is None and param.is_pointer:
        return None
    return _UNWRAPPERS[param.kind](param.name, arg)


def as_attribute(param: Param, value: Any) -> Any:
    """Copy an argument that holds no tensors for a kernel, which runs after the caller may have freed it."""
    if param.kind is ParamKind.SCALAR:
        return value.value
    if param.kind is ParamKind.SCALAR_LIST:
        return [number_array(scalar.value, scalar.dtype) for scalar in value]
    return tuple(value) if isinstance(value, list) else value


def _tensor(name: str, handle: object) -> Tensor:
    tensor = live_object(name, handle, Tensor)
    if tensor.offset and (problem := why_unaddressable(tensor.dtype, tensor.offset)):
        raise InvalidParam(f"{name}: {problem}.")
    return NamedTensor(name, tensor)


def _scalar(name: str, handle: object) -> Scalar:
    return live_object(name, handle, Scalar)


def _dtype(name: str, code: object) -> DType:
    return BY_CODE.get(integer(name, code, status=Status.ACLNN_ERR_PARAM_INVALID), DType.UNDEFINED)


def _list(container: type[Any], unwrap_entry: _Unwrap) -> _Unwrap:
    def entries(name: str, handle: object) -> list[Any]:
        items = enumerate(live_object(name, handle, container).items)
        return [None if item is None else unwrap_entry(f"{name}[{index}]", item) for index, item in items]

    return entries


def _array(container: type[Any]) -> _Unwrap:
    return lambda name, handle: live_object(name, handle, container).items


def _plain(hold: Callable[[Any], Any]) -> _Unwrap:
    def value(name: str, arg: Any) -> Any:
        try:
            return hold(arg)
        except ValueError as error:
            raise InvalidParam(f"{name} {error}.") from None

    return value


_UNWRAPPERS: dict[ParamKind, _Unwrap] = {
    **{kind: _plain(hold) for kind, hold in PLAIN_KINDS.items()},
    ParamKind.TENSOR: _tensor,
    ParamKind.TENSOR_LIST: _list(TensorList, _tensor),
    ParamKind.SCALAR: _scalar,
    ParamKind.SCALAR_LIST: _list(ScalarList, _scalar),
    ParamKind.INT_ARRAY: _array(IntArray),
    ParamKind.FLOAT_ARRAY: _array(FloatArray),
    ParamKind.BOOL_ARRAY: _array(BoolArray),
    ParamKind.DTYPE: _dtype,
}
