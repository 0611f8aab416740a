"""What the vendor's build would give a kernel for one launch: macros, template arguments and a struct."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeVar

from opsim.dtypes import DType
from opsim.native.kernel.vocabulary import C_TYPES
from opsim.native.nodes import Node
from opsim.native.op_host import codes
from opsim.native.op_host.definitions import OperandDef, Operands
from opsim.native.op_host.results import TilingStruct
from opsim.native.op_host.templates import TemplateDeclaration
from opsim.native.op_host.tiling_library import kernel_tiling_header
from opsim.nn.plan import flatten

Item = TypeVar("Item")

_MOST_KEYS = 4096
_TYPES_BY_CODE = {codes.DTYPE_CODES[dtype]: c_type for dtype, c_type in C_TYPES.items()}


def row_macros(node: Node, operands: Operands) -> Iterator[tuple[str, str]]:
    """Yield DTYPE_X, ORIG_DTYPE_X and FORMAT_X for each operand. An absent one has those of its row."""
    declared = (*operands.inputs, *operands.outputs)
    given = [*_padded(node.inputs, operands.inputs), *_padded(node.outputs, operands.outputs)]
    tensors = [next(iter(flatten([each])), None) if each is not None else None for each in given]
    row = _first_row(declared, [tensor.dtype if tensor else None for tensor in tensors])
    names: set[str] = set()
    for operand, tensor in zip(declared, tensors):
        name = operand.name.upper()
        name += "_REF" if name in names else ""
        names.add(name)
        dtype = tensor.dtype if tensor else _at(operand.dtypes, row)
        if dtype in C_TYPES:
            yield f"DTYPE_{name}", C_TYPES[dtype]
            yield f"ORIG_DTYPE_{name}", str(codes.DTYPE_CODES[dtype])
        layout = tensor.format if tensor and tensor.format in operand.formats else _at(operand.formats, row)
        if layout is not None:
            yield f"FORMAT_{name}", str(layout.code)


def _padded(given: Sequence[Item], declared: Sequence[OperandDef]) -> list[Item | None]:
    return [_at(given, position) for position in range(len(declared))]


def _at(items: Sequence[Item], position: int) -> Item | None:
    return items[position] if position < len(items) else None


def _first_row(declared: Sequence[OperandDef], dtypes: Sequence[DType | None]) -> int:
    for row in range(max((len(operand.dtypes) for operand in declared), default=0)):
        if all(dtype in (None, _at(operand.dtypes, row)) for operand, dtype in zip(declared, dtypes)):
            return row
    return 0


def template_arguments(values: Mapping[str, int], takes_types: Sequence[bool]) -> tuple[str, ...]:
    """Spell the values in order. Where the entry's parameter is a type, the value is a dtype's code."""
    return tuple(
        _TYPES_BY_CODE.get(value, "void") if is_type else str(value)
        for value, is_type in zip(values.values(), takes_types)
    )


def struct_declarations(structs: Sequence[TilingStruct], default: TilingStruct | None, code: str) -> str:
    """Declare the host's BEGIN_TILING_DATA_DEF structs as plain ones. GET_TILING_DATA gives the default.

    A kernel that registers a struct of its own gets none of the host's that its `code` also defines.
    """
    declared: dict[str, str] = {}
    for struct in structs:
        _declare(struct, declared)
    defining = kernel_tiling_header() + (code if "REGISTER_TILING_DEFAULT" in code else "")
    defined = set(re.findall(r"\b(?:struct|class)\s+(\w+)\s*\{", defining))
    declared = {name: text for name, text in declared.items() if name not in defined}
    is_declared = default is not None and default.name in declared
    alias = [f"using OpsimTilingData = {default.name};"] if default and is_declared else []
    return "\n".join([*declared.values(), *alias])


def _declare(struct: TilingStruct, declared: dict[str, str]) -> None:
    lines, end = [], 0
    for field in struct.fields:
        if field.struct is not None:
            _declare(field.struct, declared)
        if field.offset > end:
            lines.append(f"    uint8_t opsimGap{end}[{field.offset - end}];")
        c_type = field.struct.name if field.struct else field.c_type
        lines.append(f"    {c_type} {field.name}{'' if field.length is None else f'[{field.length}]'};")
        end = field.offset + field.size
    if struct.size > end:
        lines.append(f"    uint8_t opsimGap{end}[{struct.size - end}];")
    declared.setdefault(struct.name, "\n".join([f"struct {struct.name} {{", *lines, "};"]))


def selected_keys(declaration: TemplateDeclaration) -> frozenset[int]:
    """Return the keys of the combinations that ASCENDC_TPL_SEL lists, or none if they cannot be counted."""
    keys: set[int] = set()
    for selection in declaration.selections:
        partial, shift = [0], 0
        for parameter in declaration.parameters:
            values = selection.get(parameter.name, parameter.values)
            if parameter.kind == "uint":
                values = tuple(parameter.values.index(each) for each in values if each in parameter.values)
            is_countable = all(value < 1 << parameter.bits for value in values)
            if not is_countable or len(partial) * len(values) > _MOST_KEYS:
                return frozenset()
            partial = [key | value << shift for key in partial for value in values]
            shift += parameter.bits
        keys.update(partial)
    return frozenset(keys)
