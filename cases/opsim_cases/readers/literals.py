"""A cell in Python's literal syntax. It is parsed, never evaluated."""

import ast
import functools
import math
import reprlib
import warnings
from typing import Any

MAX_CELL_LENGTH = 1 << 17
_WORDS = {"none": None, "true": True, "false": False, "inf": math.inf, "nan": math.nan}


@functools.lru_cache(256)  # a cell is read once for each tensor, and the next row often repeats it
def parse_literal(text: str) -> Any:
    """Lists become tuples, and any other bare word a string. Raises ValueError."""
    if len(text) > MAX_CELL_LENGTH:
        raise ValueError(f"the cell is longer than the limit of {MAX_CELL_LENGTH:,} characters")
    try:
        with warnings.catch_warnings(action="ignore"):
            return _value(ast.parse(text.strip(), mode="eval").body)
    except (RecursionError, MemoryError):
        raise ValueError("the nesting is too deep") from None
    except (SyntaxError, ValueError, TypeError) as error:
        raise ValueError(f"{reprlib.repr(text)} is not a literal: {getattr(error, 'msg', error)}") from None


def _value(node: ast.expr | None) -> Any:
    match node:
        case ast.Constant(value=bool() | int() | float() | str() | None as value):
            return value
        case ast.Tuple(elts=items) | ast.List(elts=items):
            return tuple(map(_value, items))
        case ast.Dict(keys=keys, values=items):
            return dict(zip(map(_value, keys), map(_value, items)))
        case ast.Name(id=word):
            return _WORDS.get(word.lower(), word)
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=inner) if isinstance(
            number := _value(inner), int | float
        ):
            return (-number or -0.0) if isinstance(sign, ast.USub) else number
        case ast.Call(func=ast.Name(id="float"), args=[ast.Constant(value=str() as word)], keywords=[]):
            return float(word)
    raise ValueError("only numbers, strings, tuples, lists and dicts are allowed")
