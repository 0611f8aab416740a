"""Calling the OpDefs, tilings and inference functions of one library."""

import ctypes
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import msgspec

from opsim.dtypes import DType
from opsim.native.nodes import Node
from opsim.native.op_host.base import LibraryBase, errors_since
from opsim.native.op_host.codes import DTYPE_BY_CODE
from opsim.native.op_host.definitions import AttributeDef, OpDef
from opsim.native.op_host.packing import PackedNode
from opsim.native.op_host.resolving import SaidAttribute, definitions_from
from opsim.native.op_host.results import Inference, Outcome, Tiling, TilingStruct
from opsim.native.op_host.templates import TemplateDeclaration
from opsim.socs import Soc


class _Implementation(msgspec.Struct, kw_only=True):
    """A function that is not registered has no place."""

    address: int
    tiling_place: str
    shape_place: str
    dtype_place: str
    shape_reads: int  # a bit for each input whose values the function reads
    tiling_reads: int
    private_attributes: list[SaidAttribute]


class _EncodedTiling(Tiling, kw_only=True):
    encoded: tuple[int, ...] = ()  # the number of a template declaration, and then the arguments


class _InferredDTypes(Outcome, kw_only=True):
    codes: tuple[int, ...]


class _TilingBytes(ctypes.Structure):
    _fields_ = (("start", ctypes.c_void_p), ("size", ctypes.c_size_t))


_TILING = msgspec.json.Decoder(_EncodedTiling)
_SHAPES = msgspec.json.Decoder(Inference)
_DTYPES = msgspec.json.Decoder(_InferredDTypes)


class HostCode:
    def __init__(self, library: ctypes.CDLL) -> None:
        self._library = library
        self._base = LibraryBase(library)
        node_call = (ctypes.c_void_p, ctypes.c_char_p)
        self._tile = self._function("opsim_tile", *node_call, ctypes.c_uint32, ctypes.POINTER(_TilingBytes))
        self._infer_shapes = self._function("opsim_infer_shapes", *node_call)
        self._infer_dtypes = self._function("opsim_infer_dtypes", *node_call)
        self._objections: dict[tuple[int, ...], str] = {}

    def definitions(self) -> dict[str, OpDef]:
        """Return the OpDefs, by their op type."""
        return self._definitions

    def tile(self, node: Node, soc: Soc, vector_cores: int | None = None) -> Tiling | None:
        """Run the op type's tiling function, if the library has one."""
        entry = self._implementations.get(node.op_type)
        if entry is None or not entry.tiling_place:
            return None
        if lacking := _unknown_values(node, entry.tiling_reads):
            return Tiling(status=0, place=entry.tiling_place, unsupported=lacking)
        packed, data = PackedNode(node, self._attributes[node.op_type]), _TilingBytes()
        mark = self._base.begin_call(soc)
        tiling = _TILING.decode(_text(self._tile(entry.address, packed.words, vector_cores or 0, data)))
        tiling.errors = errors_since(mark)
        tiling.data = ctypes.string_at(data.start, data.size)
        if tiling.encoded:
            self._add_template_arguments(tiling)
        return tiling

    def infer(self, node: Node, soc: Soc) -> Inference | None:
        """Run the op type's shape function and its dtype function, if the library has either."""
        entry = self._implementations.get(node.op_type)
        if entry is None or not (entry.shape_place or entry.dtype_place):
            return None
        if lacking := _unknown_values(node, entry.shape_reads):
            return Inference(status=0, place=entry.shape_place, unsupported=lacking)
        packed = PackedNode(node, self._attributes[node.op_type])
        mark = self._base.begin_call(soc)
        inference = Inference(status=0, place="")
        if entry.shape_place:
            inference = _SHAPES.decode(_text(self._infer_shapes(entry.address, packed.words)))
            inference.errors = errors_since(mark)
        if entry.dtype_place:
            inferred = _DTYPES.decode(_text(self._infer_dtypes(entry.address, packed.words)))
            inference.dtypes = tuple(DTYPE_BY_CODE.get(code, DType.UNDEFINED) for code in inferred.codes)
            inference.dtypes_status, inference.dtypes_place = inferred.status, inferred.place
            inference.dtypes_errors = errors_since(mark)
            inference.unsupported += inferred.unsupported
        return inference

    def tiling_structs(self) -> dict[str, TilingStruct]:
        """Return the structs by the name that REGISTER_TILING_DATA_CLASS gives, such as Add or Add_2."""
        return self._tiling_structs

    def tiling_struct(self, op_type: str, key: int) -> TilingStruct | None:
        """Return the struct that is registered for this tiling key, or else the op type's general one."""
        return self._tiling_structs.get(f"{op_type}_{key}") or self._tiling_structs.get(op_type)

    def template_declarations(self) -> list[TemplateDeclaration]:
        """Return each ASCENDC_TPL_ARGS_DECL once, however many files include it."""
        return list(dict.fromkeys(self._templates))

    def _add_template_arguments(self, tiling: _EncodedTiling) -> None:
        declaration, values = self._templates[tiling.encoded[0]], tiling.encoded[1:]
        if tiling.encoded not in self._objections:
            self._objections[tiling.encoded] = declaration.objection(values)
        tiling.template_error = self._objections[tiling.encoded]
        tiling.template_arguments = {each.name: value for each, value in zip(declaration.parameters, values)}

    def _function(self, name: str, *parameters: Any) -> Any:
        return ctypes.CFUNCTYPE(ctypes.c_char_p, *parameters)((name, self._library))

    def _listing(self, name: str) -> str:
        return _text(self._function(name)())

    @cached_property
    def _definitions(self) -> dict[str, OpDef]:
        return definitions_from(self._listing("opsim_definitions"))

    @cached_property
    def _implementations(self) -> dict[str, _Implementation]:
        # An OpDef registers its functions when it is constructed.
        self.definitions()
        return msgspec.json.decode(self._listing("opsim_implementations"), type=dict[str, _Implementation])

    @cached_property
    def _attributes(self) -> dict[str, Sequence[AttributeDef]]:
        """Return the attributes that each op type's functions see: the OpDef's, and then the private ones."""
        attributes: dict[str, Sequence[AttributeDef]] = dict.fromkeys(self._implementations, ())
        for op_type in self._implementations.keys() & self._definitions.keys():
            private = (each.resolved() for each in self._implementations[op_type].private_attributes)
            attributes[op_type] = (*self._definitions[op_type].attributes, *private)
        return attributes

    @cached_property
    def _tiling_structs(self) -> dict[str, TilingStruct]:
        return msgspec.json.decode(self._listing("opsim_tiling_structs"), type=dict[str, TilingStruct])

    @cached_property
    def _templates(self) -> list[TemplateDeclaration]:
        return msgspec.json.decode(
            self._listing("opsim_template_declarations"), type=list[TemplateDeclaration]
        )


def _text(json: bytes) -> str:
    return json.decode(errors="replace")


def _unknown_values(node: Node, read_inputs: int) -> tuple[str, ...]:
    """Name the inputs whose values a function says it reads, but which lie on the device."""
    if not read_inputs:
        return ()
    return tuple(
        f"the values of input {index} of {node.op_type}, which are not on the host"
        for index, operand in enumerate(node.inputs)
        if read_inputs >> index & 1
        and operand is not None
        and not isinstance(operand, list)
        and operand.size
        and operand.constant is None
    )
