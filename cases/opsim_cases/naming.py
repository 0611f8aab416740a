"""Readable case ids, made only of characters that a shell leaves alone."""

import functools
import hashlib
import urllib.parse
from collections.abc import Callable, Iterable, Mapping

from opsim.dtypes import FLOAT32, DType, Number, quantize
from opsim.params import INTEGER_BOUNDS, ParamKind
from opsim.registry import SIGNATURES
from opsim.shapes import Shape
from opsim.signatures import Signature
from opsim_cases.model import Argument, ScalarSpec

_LONGEST_LIST = 3
_LONGEST_VALUE = 48


def describe_arguments(api: str, args: Mapping[str, Argument]) -> str:
    """List the tensors' dtypes, their shapes and then the rest, as in `fp16,fp32/2x3+3/alpha=fp32:1.5`."""
    kinds = _kinds_by_name(SIGNATURES[api])
    dtypes: list[str] = []
    shapes: list[str] = []
    others: list[str] = []
    for name, argument in args.items():
        kind = kinds[name]
        if argument is None:
            others.append(f"{name}=null")
        elif kind is ParamKind.TENSOR:
            dtypes.append(argument.dtype.short)
            shapes.append(shape_text(argument.shape))
        elif kind is ParamKind.TENSOR_LIST and argument:
            tensors = [item for item in argument if item is not None]
            dtypes += dict.fromkeys(tensor.dtype.short for tensor in tensors)
            listed = "_".join(shape_text(tensor.shape) for tensor in tensors)
            shapes.append(listed if len(argument) <= _LONGEST_LIST else f"{len(argument)}tensors")
        else:
            others.append(f"{name}={_VALUE_TEXTS[kind](argument)}")
    return "/".join(filter(None, [_join(dtypes, ","), _join(shapes, "+"), ",".join(others)]))


@functools.cache
def _kinds_by_name(signature: Signature) -> dict[str, ParamKind]:
    return {param.name: param.kind for param in signature.params}


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "rank0"


def number_text(value: Number, dtype: DType) -> str:
    """Write the fewest digits that give `value` back in `dtype`."""
    if isinstance(value, complex):
        return f"{value.real:.8g}{value.imag:+.8g}j"
    if isinstance(value, float):
        texts = (f"{value:.{digits}g}" for digits in (3, 5, 9))
        text = next((text for text in texts if quantize(float(text), dtype) == value), repr(value))
        return text.replace("e+", "e")
    return str(int(value))


def _join(parts: Iterable[str], separator: str) -> str:
    items = list(parts)
    return items[0] if len(set(items)) == 1 else separator.join(items)


def _scalar_text(scalar: ScalarSpec | None) -> str:
    return "null" if scalar is None else f"{scalar.dtype.short}:{number_text(scalar.value, scalar.dtype)}"


def _integer_text(value: int) -> str:
    return str(int(value))


def _real_text(value: float) -> str:
    return f"{value:.6g}".replace("e+", "e")


def _string_text(text: str) -> str:
    """Percent-encode a string, so that no two strings look alike, and none looks like a null pointer."""
    if text == "null":
        return "%6Eull"
    return _shortened(urllib.parse.quote(text, safe="").replace("~", "%7E"))


def _list_text(entries: Iterable[str]) -> str:
    return "_".join(entries) or "empty"


def _shortened(text: str) -> str:
    """Replace the end of a long text by a digest of the whole."""
    if len(text) <= _LONGEST_VALUE:
        return text
    return f"{text[: _LONGEST_VALUE // 2]}+{hashlib.blake2b(text.encode(), digest_size=8).hexdigest()}"


_VALUE_TEXTS: dict[ParamKind, Callable[[Argument], str]] = {
    **dict.fromkeys((*INTEGER_BOUNDS, ParamKind.BOOL), _integer_text),
    ParamKind.FLOAT: _real_text,
    ParamKind.DOUBLE: _real_text,
    ParamKind.STRING: _string_text,
    ParamKind.DTYPE: lambda dtype: dtype.short,
    ParamKind.SCALAR: _scalar_text,
    ParamKind.TENSOR_LIST: _list_text,  # only an empty one comes here
    ParamKind.SCALAR_LIST: lambda items: _shortened(_list_text(map(_scalar_text, items))),
    ParamKind.INT_ARRAY: lambda items: _list_text(map(str, items)),
    ParamKind.BOOL_ARRAY: lambda items: _shortened(_list_text(map(_integer_text, items))),
    ParamKind.FLOAT_ARRAY: lambda items: _shortened(_list_text(number_text(each, FLOAT32) for each in items)),
}
