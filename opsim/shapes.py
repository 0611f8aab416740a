"""Arithmetic on shapes and strided views. Strides and offsets count elements."""

from collections.abc import Sequence
from functools import lru_cache

Shape = tuple[int, ...]


@lru_cache(4096)
def contiguous_strides(shape: Shape) -> Shape:
    strides = []
    step = 1
    for length in reversed(shape):
        strides.append(step)
        step *= length or 1
    return tuple(reversed(strides))


def is_contiguous(shape: Shape, strides: Shape) -> bool:
    expected = contiguous_strides(shape)
    return strides == expected or all(
        length == 1 or stride == wanted for length, stride, wanted in zip(shape, strides, expected)
    )


def span(shape: Shape, strides: Shape, offset: int) -> tuple[int, int]:
    """Return the first element that a view reaches, and the one after its last."""
    if 0 in shape:
        return offset, offset
    first = last = offset
    for length, stride in zip(shape, strides):
        if stride < 0:
            first += (length - 1) * stride
        else:
            last += (length - 1) * stride
    return first, last + 1


def may_overlap_itself(shape: Shape, strides: Shape) -> bool:
    """Answer False if every axis steps past all that the axes of smaller stride reach."""
    reach = 0
    for stride, length in sorted((abs(stride), length) for length, stride in zip(shape, strides)):
        if length > 1 and stride <= reach:
            return 0 not in shape
        reach += max(length - 1, 0) * stride
    return False


def broadcast(first: Shape, second: Shape) -> Shape | None:
    """The common shape under numpy's rule, or None if there is none."""
    longer, shorter = (first, second) if len(first) > len(second) else (second, first)
    rank = len(longer)
    if longer[rank - len(shorter) :] == shorter:
        return longer
    pairs = list(zip(pad_to_rank(first, rank), pad_to_rank(second, rank)))
    if any(left != right and 1 not in (left, right) for left, right in pairs):
        return None
    return tuple(right if left == 1 else left for left, right in pairs)


def pad_to_rank(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


def ceil_div(amount: int, unit: int) -> int:
    return -(-amount // unit)


def round_up(amount: int, unit: int) -> int:
    return -(-amount // unit) * unit


def reduced_shape(shape: Shape, axes: Sequence[int], keep_dims: bool) -> Shape:
    kept = [None if axis in axes else length for axis, length in enumerate(shape)]
    return tuple(1 if length is None else length for length in kept if keep_dims or length is not None)


def chosen_axes(shape: Shape, given: Sequence[int]) -> list[int]:
    """Put valid axes in order, counted from 0. Giving none means all."""
    rank = len(shape)
    return [axis for axis in range(rank) if not given or axis in given or axis - rank in given]
