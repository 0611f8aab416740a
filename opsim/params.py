"""The parameters of an entry point, and the kinds that they come in."""

import ctypes
import enum
import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any


class ParamKind(enum.Enum):
    TENSOR = "aclTensor*"
    TENSOR_LIST = "aclTensorList*"
    SCALAR = "aclScalar*"
    SCALAR_LIST = "aclScalarList*"
    INT_ARRAY = "aclIntArray*"
    FLOAT_ARRAY = "aclFloatArray*"
    BOOL_ARRAY = "aclBoolArray*"
    STRING = "char*"
    DTYPE = "aclDataType"
    BOOL = "bool"
    INT8 = "int8_t"
    INT = "int"
    INT32 = "int32_t"
    INT64 = "int64_t"
    UINT64 = "uint64_t"
    FLOAT = "float"
    DOUBLE = "double"

    __hash__ = object.__hash__


@dataclass(frozen=True)
class Param:
    name: str
    kind: ParamKind
    c_type: str
    is_read: bool
    is_written: bool
    is_optional: bool = False  # it may be null
    is_sized_by_values: bool = False  # the launch sets this output's shape, within the one that it is given

    def held(self, value: Any) -> Any:
        """An attribute's value as its C type holds it."""
        if self.kind in (ParamKind.FLOAT, ParamKind.DOUBLE):
            return ctypes.c_float(value).value if self.kind is ParamKind.FLOAT else float(value)
        return value

    @cached_property
    def is_pointer(self) -> bool:
        return self.c_type.endswith("*")

    @cached_property
    def holds_tensors(self) -> bool:
        return self.kind in (ParamKind.TENSOR, ParamKind.TENSOR_LIST)


def parse_params(
    parameters: str, *, writes: str, updates: str = "", optional: str = "", sized_by_values: str = ""
) -> tuple[Param, ...]:
    """Read a C parameter list. The keywords each name some of its parameters.

    As in CANN, a parameter whose name ends in Optional may be null; `optional` names others.
    """
    written, updated, nullable, resized = (
        (names or "").replace(",", " ").split() for names in (writes, updates, optional, sized_by_values)
    )
    params = []
    for declaration in parameters.split(","):
        *parts, name = re.findall(r"\w+|\S", declaration) or [""]
        c_type = " ".join(parts).replace(" *", "*").removesuffix(" const")
        if (bare := c_type.removeprefix("const ")) not in (known := [kind.value for kind in ParamKind]):
            raise ValueError(f"the type of {declaration.strip()!r} is not one of {', '.join(known)}")
        params.append(
            Param(
                name,
                ParamKind(bare),
                c_type if bare.endswith("*") else bare,
                is_read=name in updated or name not in written,
                is_written=name in updated or name in written,
                is_optional=name in nullable or name.endswith("Optional"),
                is_sized_by_values=name in resized,
            )
        )
    if unknown := {*written, *updated, *nullable, *resized} - {param.name for param in params}:
        raise ValueError(f"there is no parameter {min(unknown)!r}; name the outputs with writes=")
    return tuple(params)
