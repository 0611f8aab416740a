"""Creating, reading and destroying aclnn's argument objects. As in C, a failed creation returns None."""

import functools
import operator
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

import numpy as np

from opsim.dtypes import BY_CODE, DType, decode, quantize
from opsim.formats import FORMAT_BY_CODE, Format
from opsim.nn.objects import BoolArray, FloatArray, IntArray, Scalar, ScalarList, Tensor, TensorList
from opsim.params import PLAIN_KINDS, ParamKind
from opsim.runtime.calls import SUCCESS, H, acl_call, integer, live
from opsim.runtime.errors import AclError, InvalidParam, report
from opsim.runtime.machine import Machine
from opsim.runtime.streams import Handle
from opsim.shapes import Shape
from opsim.status import Status

P = ParamSpec("P")
T = TypeVar("T")


def live_object(name: str, handle: object, kind: type[H]) -> H:
    if type(handle) is kind and not handle.is_destroyed:
        return handle.latest
    return _live_handle(name, handle, kind)


def _live_handle(name: str, handle: object, kind: type[H]) -> H:
    return live(name, handle, kind, Status.ACLNN_ERR_PARAM_NULLPTR, Status.ACLNN_ERR_PARAM_INVALID)


def _creator(create: Callable[P, T]) -> Callable[P, T | None]:
    @functools.wraps(create)
    def call(*args: P.args, **kwargs: P.kwargs) -> T | None:
        try:
            return create(*args, **kwargs)
        except (TypeError, ValueError, OverflowError) as error:
            report(InvalidParam(f"{create.__name__} cannot use its arguments: {error}."), create.__name__)
            return None

    return call


def _dims(values: Iterable[int]) -> Shape:
    return tuple(map(operator.index, values))


@_creator
def aclCreateTensor(
    viewDims: Iterable[int],
    dataType: int,
    stride: Iterable[int] | None,
    offset: int,
    format: int,
    storageDims: Iterable[int] | None,
    tensorData: int | None,
) -> Tensor:
    """Like CANN, this checks neither the dtype, the bounds nor the address. No stride means contiguous."""
    return _tensor(viewDims, dataType, stride, offset, format, storageDims, tensorData)


def _tensor(
    dims: Iterable[int],
    dtype_code: int,
    stride: Iterable[int] | None,
    offset: int,
    format_code: int,
    storage_dims: Iterable[int] | None,
    address: int | None,
) -> Tensor:
    shape = _dims(dims)
    strides = None if stride is None else _dims(stride)
    if shape and min(shape) < 0:
        raise ValueError(f"the shape {list(shape)} has a negative dimension")
    if strides is not None and len(strides) != len(shape):
        raise ValueError(f"{len(strides)} strides were given for {len(shape)} dimensions")
    return Tensor(
        shape,
        BY_CODE.get(operator.index(dtype_code)) or DType.UNDEFINED,
        strides,
        operator.index(offset),
        FORMAT_BY_CODE.get(operator.index(format_code)) or Format.UNDEFINED,
        None if storage_dims is None or storage_dims is dims else _dims(storage_dims),
        0 if address is None else operator.index(address),
    )


@acl_call()
def aclInitTensor(
    state: Machine,
    tensor: Tensor,
    viewDims: Iterable[int] | None,
    dataType: int,
    stride: Iterable[int] | None,
    offset: int,
    format: int,
    storageDims: Iterable[int] | None,
    tensorDataAddr: int | None,
) -> None:
    """Describe the tensor anew. A shape or an address that is null or empty stays as it was."""
    old = live_object("tensor", tensor, Tensor)
    try:
        shape, strides = _items(viewDims) or old.shape, _items(stride) or None
        storage = _items(storageDims) or old.storage_shape
        new = _tensor(shape, dataType, strides, offset, format, storage, tensorDataAddr or old.address)
    except (TypeError, ValueError) as error:
        raise InvalidParam(f"aclInitTensor cannot use its arguments: {error}.") from None
    # Queued work still needs the old description.
    tensor.replacement = new
    tensor.address = new.address


def move_tensor(handle: Tensor, address: int) -> None:
    live_object("tensor", handle, Tensor)
    description: Tensor | None = handle
    while description is not None:
        description.address = address
        description = description.replacement


@acl_call()
def aclSetRawTensorAddr(state: Machine, tensor: Tensor, addr: int | None) -> None:
    move_tensor(tensor, 0 if addr is None else integer("addr", addr, 0, Status.ACLNN_ERR_PARAM_INVALID))


@_creator
def aclCreateScalar(value: Any, dataType: int) -> Scalar:
    """Make a scalar of the number `value`, rounded to `dataType`."""
    dtype = BY_CODE.get(operator.index(dataType), DType.UNDEFINED)
    number = decode(np.asarray(value)).item() if isinstance(value, (np.generic, np.ndarray)) else value
    if not isinstance(number, (int, float, complex)):
        raise TypeError(f"value must be a number, not {type(value).__name__}")
    if isinstance(number, complex) and dtype.kind != "complex":
        raise TypeError(f"{dtype} cannot hold a complex value")
    return Scalar(quantize(number, dtype), dtype)


@_creator
def aclCreateIntArray(value: Iterable[int] | None) -> IntArray:
    return IntArray(_held(ParamKind.INT_ARRAY, value))


@_creator
def aclCreateFloatArray(value: Iterable[float] | None) -> FloatArray:
    return FloatArray(_held(ParamKind.FLOAT_ARRAY, value))


@_creator
def aclCreateBoolArray(value: Iterable[bool] | None) -> BoolArray:
    return BoolArray(_held(ParamKind.BOOL_ARRAY, value))


@_creator
def aclCreateTensorList(value: Iterable[Tensor | None] | None) -> TensorList:
    return TensorList(_items(value))


@_creator
def aclCreateScalarList(value: Iterable[Scalar | None] | None) -> ScalarList:
    return ScalarList(_items(value))


def _items(values: Iterable[T] | None) -> list[T]:
    return [] if values is None else list(values)


def _held(kind: ParamKind, values: Iterable[Any] | None) -> list[Any]:
    try:
        return [] if values is None else list(PLAIN_KINDS[kind](values))
    except ValueError as error:
        raise ValueError(f"value {error}") from None


def _destroyer(kind: type[H], entry_kind: type[Handle] | None = None) -> Callable[[H | None], int]:
    name = f"The {kind.__name__}"

    def destroy(handle: H | None) -> int:
        if handle is None:
            return SUCCESS
        try:
            _live_handle(name, handle, kind).is_destroyed = True
            # A list owns its entries.
            if entry_kind:
                for index, entry in enumerate(vars(handle)["items"]):
                    if entry is not None:
                        _live_handle(f"Entry {index} of the list", entry, entry_kind).is_destroyed = True
        except AclError as error:
            return report(error, f"aclDestroy{kind.__name__}")
        return SUCCESS

    return destroy


def _getter(name: str, kind: type[H], read: Callable[[H], Any]) -> Callable[[H], tuple[int, Any]]:
    def get(handle: H) -> tuple[int, Any]:
        try:
            return SUCCESS, read(live_object(f"The {kind.__name__}", handle, kind))
        except AclError as error:
            return report(error, name), None

    return get


def _length(handle: Any) -> int:
    return len(handle.items)


aclDestroyTensor = _destroyer(Tensor)
aclDestroyScalar = _destroyer(Scalar)
aclDestroyIntArray = _destroyer(IntArray)
aclDestroyFloatArray = _destroyer(FloatArray)
aclDestroyBoolArray = _destroyer(BoolArray)
aclDestroyTensorList = _destroyer(TensorList, Tensor)
aclDestroyScalarList = _destroyer(ScalarList, Scalar)

aclGetViewShape = _getter("aclGetViewShape", Tensor, lambda tensor: list(tensor.shape))
aclGetStorageShape = _getter("aclGetStorageShape", Tensor, lambda tensor: list(tensor.storage_shape))
aclGetViewStrides = _getter("aclGetViewStrides", Tensor, lambda tensor: list(tensor.strides))
aclGetViewOffset = _getter("aclGetViewOffset", Tensor, lambda tensor: tensor.offset)
aclGetFormat = _getter("aclGetFormat", Tensor, lambda tensor: tensor.format.code)
aclGetDataType = _getter("aclGetDataType", Tensor, lambda tensor: tensor.dtype.code)
aclGetRawTensorAddr = _getter("aclGetRawTensorAddr", Tensor, lambda tensor: tensor.address)
aclGetIntArraySize = _getter("aclGetIntArraySize", IntArray, _length)
aclGetFloatArraySize = _getter("aclGetFloatArraySize", FloatArray, _length)
aclGetBoolArraySize = _getter("aclGetBoolArraySize", BoolArray, _length)
aclGetTensorListSize = _getter("aclGetTensorListSize", TensorList, _length)
aclGetScalarListSize = _getter("aclGetScalarListSize", ScalarList, _length)
