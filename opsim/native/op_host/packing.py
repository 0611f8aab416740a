"""A node as the 64-bit words that runtime/calling.cpp reads."""

import struct
from array import array
from collections.abc import Sequence
from itertools import accumulate, zip_longest
from typing import Any

from opsim.dtypes import Array, pack
from opsim.formats import Format
from opsim.native.nodes import Node
from opsim.native.op_host.codes import DTYPE_CODES, FORMAT_CODES
from opsim.native.op_host.definitions import AttributeDef
from opsim.nn.objects import Tensor
from opsim.nn.plan import Operand

_WORD = 8
_ORIGIN_FORMATS = {
    layout: FORMAT_CODES[Format.ND if layout.name.startswith("FRACTAL_NZ") else layout] for layout in Format
}
_NOTHING = {"string": "", "bools": (), "ints": (), "floats": (), "int lists": ()}


class PackedNode:
    def __init__(self, node: Node, declared: Sequence[AttributeDef]) -> None:
        self._constants: list[Array] = []  # The words hold their addresses.
        words: list[int] = []
        self._add_operands(words, node.inputs)
        self._add_operands(words, node.outputs)
        values = [_attribute_bytes(*pair) for pair in zip_longest(node.attributes, declared)]
        words.append(len(values))
        self.words = array("q", words).tobytes() + b"".join(map(_counted_words, values))

    def _add_operands(self, words: list[int], operands: Sequence[Operand | None]) -> None:
        words.append(len(operands))
        for operand in operands:
            tensors = () if operand is None else operand if isinstance(operand, list) else (operand,)
            words.append(len(tensors))
            for tensor in tensors:
                self._add_tensor(words, tensor)

    def _add_tensor(self, words: list[int], tensor: Tensor) -> None:
        address = 0
        if tensor.constant is not None:
            self._constants.append(pack(tensor.constant).copy())
            address = self._constants[-1].ctypes.data
        shape, layout = tensor.shape, tensor.format
        storage = tensor.storage_shape if tensor.shows_strides or layout.is_private else shape
        words += (DTYPE_CODES[tensor.dtype], _ORIGIN_FORMATS[layout], FORMAT_CODES[layout], address)
        words += (len(shape), *shape, len(storage), *storage, tensor.shows_strides)
        if tensor.shows_strides:
            words += (tensor.offset, len(shape), *tensor.strides)


def _counted_words(data: bytes) -> bytes:
    padded = _padded(data)
    return struct.pack("q", len(padded) // _WORD) + padded


def _padded(data: bytes) -> bytes:
    return data + bytes(-len(data) % _WORD)


def _attribute_bytes(value: Any, declared: AttributeDef | None) -> bytes:
    """No bytes stand for an attribute that is absent."""
    kind = "" if declared is None else declared.kind
    if value is None and declared is not None:
        value = declared.default
        if value is None and not declared.is_required:
            value = _NOTHING.get(kind, 0)
    if value is None:
        return b""
    if isinstance(value, str):
        return value.encode(errors="surrogateescape") + b"\0"
    if not isinstance(value, tuple):
        return _numbers((value,), kind == "float", is_bool=False)
    if value and isinstance(value[0], tuple):
        inner = [_padded(_attribute_bytes(each, None)) for each in value]
        starts = list(accumulate(map(len, inner[:-1]), initial=_WORD * (2 + len(inner))))
        return _attribute_bytes(tuple(starts), None) + b"".join(inner)
    is_bool = kind == "bools" or (kind != "ints" and all(isinstance(each, bool) for each in value))
    return struct.pack("qq", len(value), len(value)) + _numbers(value, kind == "floats", is_bool=is_bool)


def _numbers(values: Sequence[Any], is_real: bool, *, is_bool: bool) -> bytes:
    if is_real or any(isinstance(value, float) for value in values):
        return array("f", values).tobytes()
    if is_bool:
        return bytes(map(bool, values))
    return array("Q", [value % 2**64 for value in values]).tobytes()
