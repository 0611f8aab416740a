"""Numbers as case files spell them, checked against the dtype that must hold them."""

import math
import reprlib
from typing import Any

from opsim.dtypes import BOOL, DType, Number
from opsim.shapes import Shape

_WORDS = {"nan": math.nan, "inf": math.inf, "infinity": math.inf}


def real(raw: Any) -> int | float:
    if isinstance(raw, (int, float)):
        return raw
    word = raw.strip().lower() if isinstance(raw, str) else ""
    if word.lstrip("+-") not in _WORDS:
        raise ValueError(f'{reprlib.repr(raw)} is not a number, "nan", "inf" or "-inf"')
    return -_WORDS[word.lstrip("+-")] if word.startswith("-") else _WORDS[word.lstrip("+")]


def number(raw: Any, dtype: DType) -> Number:
    """A float is rounded later, but an integer must fit as it is."""
    if dtype.kind == "complex":
        is_pair = isinstance(raw, list) and len(raw) == 2
        return complex(*map(real, raw)) if is_pair else complex(real(raw))
    value = real(raw)
    if dtype.kind == "float":
        return float(value)
    low, high = dtype.bounds
    if not low <= value <= high or value != int(value):
        raise ValueError(f"{dtype} cannot hold {reprlib.repr(raw)}")
    return bool(value) if dtype is BOOL else int(value)


def elements(raw: Any, dtype: DType, shape: Shape) -> tuple[Number, ...]:
    """Read one value for all, a flat list, or lists nested like `shape`. A complex value is `[re, im]`."""
    items = raw if isinstance(raw, list) else [raw]
    size = math.prod(shape)
    if len(shape) > 1 and len(items) == shape[0] and all(_is_row(item, dtype, shape[1:]) for item in items):
        for length in shape[1:]:
            if not all(isinstance(item, list) and len(item) == length for item in items):
                raise ValueError(f"the nested values do not have the shape {list(shape)}")
            items = [element for item in items for element in item]
    if len(items) not in (1, size):
        raise ValueError(f"{len(items)} values are given, but the shape {list(shape)} has {size} elements")
    return tuple([number(item, dtype) for item in items])


def _is_row(item: Any, dtype: DType, shape: Shape) -> bool:
    if not isinstance(item, list):
        return False
    is_pair = dtype.kind == "complex" and len(item) == 2 and not isinstance(item[0], list)
    return not is_pair or shape == (2,)
