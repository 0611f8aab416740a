"""The C++ objects that stand for the arguments of one call."""

import ctypes
import struct
import weakref
from collections.abc import Sequence
from typing import Any

from opsim.dtypes import number_array
from opsim.native.op_api.library import MAX_RANK, ApiLibrary, Argument
from opsim.nn.objects import Scalar, Tensor
from opsim.params import ParamKind
from opsim.runtime.errors import InvalidParam

# The format of an entry, for struct.
_SEQUENCES = {
    ParamKind.INT_ARRAY: "q",
    ParamKind.FLOAT_ARRAY: "f",
    ParamKind.BOOL_ARRAY: "?",
    ParamKind.TENSOR_LIST: "Q",
    ParamKind.SCALAR_LIST: "Q",
}
_ENTRY_KINDS = {ParamKind.TENSOR_LIST: ParamKind.TENSOR, ParamKind.SCALAR_LIST: ParamKind.SCALAR}
_REALS = {ParamKind.FLOAT: struct.Struct("f4x"), ParamKind.DOUBLE: struct.Struct("d")}


class Arguments:
    """The C++ objects live as long as this does."""

    def __init__(self, library: ApiLibrary) -> None:
        self._library = library
        self._owner = library.new_owner()
        self._owned = [self._owner]
        self._pointers: dict[Tensor | Scalar, int] = {}
        self._texts: list[ctypes.Array[ctypes.c_char]] = []
        self.tensors: dict[int, Tensor] = {}  # the caller's, by the pointer that stands for each
        weakref.finalize(self, _delete, library, self._owned).atexit = False

    def adopt(self, executor: int) -> None:
        self._owned.append(executor)

    def make(self, kind: ParamKind, value: Any) -> Argument:
        """Take a value as `unwrap` gives it. A handle that is passed twice is one object in C++ too."""
        if value is None:
            return 0
        if kind is ParamKind.TENSOR or kind is ParamKind.SCALAR:
            if value not in self._pointers:
                self._pointers[value] = (
                    self._tensor(value) if kind is ParamKind.TENSOR else self._scalar(value)
                )
            return self._pointers[value]
        if kind in _SEQUENCES:
            return self._sequence(kind, value)
        if kind in _REALS:
            return _REALS[kind].pack(value)
        if kind is ParamKind.STRING:
            self._texts.append(ctypes.create_string_buffer(value.encode()))
            return ctypes.addressof(self._texts[-1])
        return int(value.code if kind is ParamKind.DTYPE else value)

    def _tensor(self, tensor: Tensor) -> int:
        shape, storage = tensor.shape, tensor.storage_shape
        if max(len(shape), len(storage)) > MAX_RANK:
            raise InvalidParam(f"{tensor.name} has more than the {MAX_RANK} axes that an aclTensor holds.")
        head = (
            tensor.dtype.code,
            tensor.format.code,
            tensor.offset,
            tensor.address,
            len(shape),
            len(storage),
        )
        # The dense strides of a huge shape wrap, as they do in CANN.
        words = [word % 2**64 for word in (*head, *shape, *tensor.strides, *storage)]
        pointer: int = self._library.new_tensor(self._owner, struct.pack(f"{len(words)}Q", *words))
        self.tensors[pointer] = tensor
        return pointer

    def _scalar(self, scalar: Scalar) -> int:
        data = number_array(scalar.value, scalar.dtype).tobytes()
        return int(self._library.new_scalar(self._owner, data, scalar.dtype.code))

    def _sequence(self, kind: ParamKind, entries: Sequence[Any]) -> int:
        if kind in _ENTRY_KINDS:
            entries = [self.make(_ENTRY_KINDS[kind], entry) for entry in entries]
        data = struct.pack(f"{len(entries)}{_SEQUENCES[kind]}", *entries)
        return int(self._library.new_sequence[kind.name.lower()](self._owner, data, len(entries)))


def _delete(library: ApiLibrary, executors: list[int]) -> None:
    for executor in reversed(executors):
        library.delete(executor)
