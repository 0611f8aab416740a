"""An OpDef as data."""

from typing import Literal

import msgspec

from opsim.dtypes import DType
from opsim.formats import Format
from opsim.native.nodes import Attribute

AttributeKind = Literal["bool", "int", "float", "string", "bools", "ints", "floats", "int lists"]


class OperandDef(msgspec.Struct, frozen=True, kw_only=True):
    """Entry i of the dtypes and formats of all operands makes up one supported row."""

    name: str
    presence: Literal["required", "optional", "dynamic"] = "required"
    dtypes: tuple[DType, ...] = ()
    formats: tuple[Format, ...] = ()
    passed_as: Literal["tensor", "scalar", "scalar list", "values"] = "tensor"  # ValueDepend gives values.
    scalar_dtype: DType | str | None = None  # from `To`: a dtype, or the name of the operand that has it
    is_made_contiguous: bool = False
    takes_views: bool = False  # from IgnoreContiguous
    is_sized_by_values: bool = False
    initial_value: float | None = None  # from InitValue: what an output is filled with before the launch
    shape_follows: str | None = None  # from Follow: the operand whose shape an output has
    version: int = 0


class AttributeDef(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    kind: AttributeKind
    is_required: bool = False
    default: Attribute = None  # A list of lists is a tuple of tuples.
    version: int = 0


class Operands(msgspec.Struct, frozen=True, kw_only=True):
    inputs: tuple[OperandDef, ...]
    outputs: tuple[OperandDef, ...]


class OpDef(msgspec.Struct, frozen=True, kw_only=True):
    op_type: str
    operands: Operands
    attributes: tuple[AttributeDef, ...] = ()
    configs: dict[str, Operands] = {}  # by the SoC's name as AddConfig gives it, with its overrides applied
    kernel_files: dict[str, str] = {}  # by SoC, where a config names the kernel's file
    kernel_functions: dict[str, str] = {}  # by SoC, where a config names the kernel's entry
    launches_when_empty: bool = False  # whether the kernel runs even if no output has an element
    place: str = ""  # the file and line of its OP_ADD
