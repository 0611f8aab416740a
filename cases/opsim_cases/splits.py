"""Cutting a call into pieces, so that the oracle's float64 temporaries stay small."""

import itertools
import math
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import Array
from opsim.shapes import Shape

Index = tuple[slice, ...]
PIECE_ELEMENTS = 1 << 14  # So many float64 numbers stay in the cache.


class Golden(NamedTuple):
    """The values that a case itself expects."""

    values: Array
    unit: float  # of the precision in which they are given


class Piece(msgspec.Struct, frozen=True, gc=False):
    """A part of one output tensor, and the operands that decide it."""

    output: int
    part: Index
    operands: Sequence[Any]  # Pieces in a row that share this very list are evaluated once.
    result: int = 0  # which of the oracle's answers, if it gives several
    golden: Golden | None = None


class Split(NamedTuple):
    pieces: Callable[[Call, Sequence[Any]], Iterator[Piece]]
    # This gets the operands, an output's position and an index, and finds the inputs behind that element.
    operands_at: Callable[[Sequence[Any], int, Shape], Sequence[Any]] = lambda operands, output, index: ()
    is_elementwise: bool = False


def cut_into_pieces(shape: Shape, whole_axes: Collection[int] = ()) -> Iterator[Index]:
    """Cover `shape` with boxes of about PIECE_ELEMENTS, never cutting `whole_axes`."""
    room = max(1, PIECE_ELEMENTS // math.prod(shape[axis] for axis in whole_axes))
    cuts: list[list[slice]] = []
    for axis, length in reversed(list(enumerate(shape))):
        step = length if axis in whole_axes else min(length, room)
        room //= 1 if axis in whole_axes else step
        cuts.insert(0, [slice(start, start + step) for start in range(0, length, step)])
    return itertools.product(*cuts)


def whole_pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
    for position, (result, _) in enumerate(output_results(call)):
        yield Piece(position, (), operands, result)


def keeping_whole(axes_of: Callable[[Call], Collection[int]]) -> Split:
    """Cut along all but some axes of the first input. Inputs of its shape and all outputs are cut alike."""

    def pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        shape = operands[0].shape
        if math.prod(shape) <= PIECE_ELEMENTS:
            yield from whole_pieces(call, operands)
            return
        for index in cut_into_pieces(shape, axes_of(call)):
            cut = [each[index] if np.shape(each) == shape else each for each in operands]
            for position, (result, out) in enumerate(output_results(call)):
                yield Piece(position, index[: len(out.shape)], cut, result)

    return Split(pieces)


def output_results(call: Call) -> Iterator[tuple[int, Any]]:
    """Yield each output tensor that is not null, with its place among the oracle's answers."""
    entries = (entry for out in call.outputs for entry in (out if type(out) is tuple else (out,)))
    return ((result, out) for result, out in enumerate(entries) if out is not None)


def _element_pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
    shape = call.out.shape
    operands = [_within_rank(each, len(shape)) for each in operands]
    if call.out.size <= PIECE_ELEMENTS:
        yield from whole_pieces(call, operands) if len(call.outputs) > 1 else [Piece(0, (), operands)]
        return
    spread = [np.broadcast_to(each, shape) if _is_tensor(each) else each for each in operands]
    for index in cut_into_pieces(shape):
        cut = [each[index] if _is_tensor(each) else each for each in spread]
        for position, (result, _) in enumerate(output_results(call)):
            yield Piece(position, index, cut, result)


def _within_rank(operand: Any, rank: int) -> Any:
    """Drop the axes of an input that holds one number, if it has more of them than the output."""
    return (
        operand.reshape(()) if _is_tensor(operand) and operand.ndim > rank and operand.size == 1 else operand
    )


def _is_tensor(operand: Any) -> bool:
    return isinstance(operand, np.ndarray) and operand.ndim > 0


def _elements_at(operands: Sequence[Any], output: int, index: Shape) -> Sequence[Any]:
    """Find the element of each array that broadcasting brings to `index`."""
    elements = []
    for operand in itertools.takewhile(lambda each: isinstance(each, np.ndarray), operands):
        array = _within_rank(operand, len(index))
        tail = index[len(index) - array.ndim :]
        elements.append(array[tuple(at if length > 1 else 0 for at, length in zip(tail, array.shape))])
    return elements


def _entry_pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
    for position, out in enumerate(call.out):
        for index in cut_into_pieces(out.shape) if out.size else ():
            entries = [
                each[position][(*index, ...)] if type(each) is list else each.reshape(()) for each in operands
            ]
            yield Piece(position, index, entries)


def _entries_at(operands: Sequence[Any], output: int, index: Shape) -> Sequence[Any]:
    return [each[output][index] if type(each) is list else each.flat[0] for each in operands]


WHOLE = Split(whole_pieces)
BY_ELEMENT = Split(_element_pieces, _elements_at, is_elementwise=True)
# For lists and single numbers. The oracle gets one entry of each list.
BY_LIST_ENTRY = Split(_entry_pieces, _entries_at)
