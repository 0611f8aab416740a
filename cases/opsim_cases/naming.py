"""Readable case ids, made only of characters that a shell leaves alone."""

from collections.abc import Iterable, Mapping

from opsim.dtypes import DType, Number, quantize
from opsim.shapes import Shape
from opsim_cases.model import Argument, ScalarSpec, TensorSpec

_LONGEST_LIST = 3


def describe_arguments(args: Mapping[str, Argument]) -> str:
    """For example `fp16,fp32/2x3+3/alpha=fp32:1.5`: tensor dtypes, then shapes, then the rest."""
    dtypes: list[str] = []
    shapes: list[str] = []
    others: list[str] = []
    for name, argument in args.items():
        if argument is None:
            others.append(f"{name}=null")
        elif isinstance(argument, TensorSpec):
            dtypes.append(argument.dtype.short)
            shapes.append(shape_text(argument.shape))
        elif isinstance(argument, ScalarSpec):
            others.append(f"{name}={argument.dtype.short}:{number_text(argument.value, argument.dtype)}")
        elif isinstance(argument, tuple) and any(not isinstance(item, int) for item in argument):
            tensors = [item for item in argument if item is not None]
            dtypes += dict.fromkeys(tensor.dtype.short for tensor in tensors)
            listed = "_".join(shape_text(tensor.shape) for tensor in tensors)
            shapes.append(listed if len(argument) <= _LONGEST_LIST else f"{len(argument)}tensors")
        elif isinstance(argument, tuple):
            others.append(f"{name}={'_'.join(map(str, argument)) or 'empty'}")
        elif isinstance(argument, float):
            others.append(f"{name}={argument:.6g}".replace("e+", "e"))
        else:
            others.append(f"{name}={argument.short if isinstance(argument, DType) else int(argument)}")
    return "/".join(filter(None, [_join(dtypes, ","), _join(shapes, "+"), ",".join(others)]))


def shape_text(shape: Shape) -> str:
    return "x".join(map(str, shape)) or "rank0"


def number_text(value: Number, dtype: DType) -> str:
    """The fewest digits that give `value` back in `dtype`."""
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
