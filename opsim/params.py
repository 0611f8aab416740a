"""The parameters of an entry point, and the kinds that they come in."""

import ctypes
import enum
import numbers
import operator
import re
import reprlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np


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


INTEGER_BOUNDS = {
    ParamKind.INT8: (-(2**7), 2**7 - 1),
    ParamKind.INT: (-(2**31), 2**31 - 1),
    ParamKind.INT32: (-(2**31), 2**31 - 1),
    ParamKind.INT64: (-(2**63), 2**63 - 1),
    ParamKind.UINT64: (0, 2**64 - 1),
}


def _wrong_type(wanted: str, value: Any) -> ValueError:
    return ValueError(f"must be {wanted}, not {type(value).__name__}")


def _integer(kind: ParamKind, value: Any) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise _wrong_type("an integer", value) from None
    low, high = INTEGER_BOUNDS[kind]
    if not low <= number <= high:
        raise ValueError(f"is {reprlib.repr(number)}, but {kind.value} holds only {low} to {high}")
    return int(number)


def _double(value: Any) -> float:
    # ml_dtypes' numbers, unlike numpy's own, are not registered as Real.
    is_number = isinstance(value, numbers.Real | np.generic)
    if not is_number or isinstance(value, np.flexible | np.complexfloating):
        raise _wrong_type("a number", value)
    try:
        return float(value)
    except OverflowError:
        raise ValueError(f"is {reprlib.repr(value)}, which is too large for a double") from None


def _float(value: Any) -> float:
    return ctypes.c_float(_double(value)).value


def _bool(value: Any) -> bool:
    if not hasattr(value, "__float__") or getattr(value, "size", 1) != 1:
        raise _wrong_type("true or false", value)
    return bool(value)


def _string(value: Any) -> str:
    if not isinstance(value, str):
        raise _wrong_type("a string", value)
    if "\0" in value:
        raise ValueError("holds a NUL character, at which a C string would end")
    try:
        value.encode()
    except UnicodeEncodeError:
        raise ValueError("is not valid UTF-8 text") from None
    return str(value)


def _array(hold: Callable[[Any], Any], value: Any) -> tuple[Any, ...]:
    if isinstance(value, str) or not isinstance(value, Iterable):
        raise _wrong_type("a list", value)
    try:
        return tuple(map(hold, value))
    except ValueError as error:
        raise ValueError(f"has an entry that {error}") from None


# The kinds whose values are plain Python values. Each error completes a sentence that begins with the name.
PLAIN_KINDS: dict[ParamKind, Callable[[Any], Any]] = {
    **{kind: partial(_integer, kind) for kind in INTEGER_BOUNDS},
    ParamKind.BOOL: _bool,
    ParamKind.FLOAT: _float,
    ParamKind.DOUBLE: _double,
    ParamKind.STRING: _string,
    ParamKind.INT_ARRAY: partial(_array, partial(_integer, ParamKind.INT64)),
    ParamKind.FLOAT_ARRAY: partial(_array, _float),
    ParamKind.BOOL_ARRAY: partial(_array, _bool),
}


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
        """Return a plain value as its C type holds it, or raise ValueError if that type cannot hold it."""
        hold = PLAIN_KINDS.get(self.kind)
        if hold is None or (value is None and self.is_pointer):
            return value
        try:
            return hold(value)
        except ValueError as error:
            raise ValueError(f"{self.name} {error}") from None

    @cached_property
    def is_pointer(self) -> bool:
        return self.c_type.endswith("*")

    @cached_property
    def is_list(self) -> bool:
        """Tell whether this is a list of tensors or of scalars, whose entries are pointers."""
        return self.kind in (ParamKind.TENSOR_LIST, ParamKind.SCALAR_LIST)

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
    for param in params:
        if param.is_sized_by_values and (param.is_read or not param.holds_tensors):
            raise ValueError(f"{param.name} is sized by values, so it must be a tensor that is only written")
    if unknown := {*written, *updated, *nullable, *resized} - {param.name for param in params}:
        raise ValueError(f"there is no parameter {min(unknown)!r}; name the outputs with writes=")
    return tuple(params)
