"""Cutting a formula's large call into pieces, along the axes whose positions it treats one by one."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsim.contracts.call import Call
from opsim.shapes import Shape
from opsim_cases.precisions import widen_alone
from opsim_cases.splits import Piece, Split, output_results, whole_pieces
from opsim_oracles.tracking.formula import call_on_copies

_PIECE_ELEMENTS = 1 << 16
_LARGEST_WHOLE = 1 << 19


class _Cut(NamedTuple):
    axis: int  # of every output
    input_axes: dict[int, int]  # by the position of each input that is cut with it
    step: int


def formula_split(formula: Callable[..., Any]) -> Split:
    def pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        has_lists = any(type(each) is list for each in operands) or any(
            type(out) is tuple for out in call.outputs
        )
        is_large = call.size > _LARGEST_WHOLE and not call.signature.has_outputs_sized_by_values
        cuts = _find_cuts(formula, call, operands) if is_large and not has_lists else []
        if not cuts:
            yield from whole_pieces(call, operands)
            return
        shape = _output_shapes(call)[0]
        for starts in itertools.product(*(range(0, shape[cut.axis], cut.step) for cut in cuts)):
            part, inputs = [slice(0, None)] * (cuts[-1].axis + 1), list(operands)
            for cut, start in zip(cuts, starts):
                part[cut.axis] = slice(start, start + cut.step)
                inputs = _sliced(inputs, cut, part[cut.axis])
            for position, (result, _) in enumerate(output_results(call)):
                yield Piece(position, tuple(part), inputs, result)

    return Split(pieces)


def _find_cuts(formula: Callable[..., Any], call: Call, operands: Sequence[Any]) -> list[_Cut]:
    """Go through the axes that all outputs share, from the first, until the pieces are small."""
    shapes, cuts, size, inputs = _output_shapes(call), [], call.size, list(operands)
    for axis, lengths in enumerate(zip(*shapes)):
        length = lengths[0]
        if size <= _PIECE_ELEMENTS:
            break
        if length < 2 or set(lengths) != {length}:
            continue
        for input_axes in _alignments(inputs, len(shapes[0]), axis, length):
            # An input that is not cut is widened again for each piece, so pieces are no smaller than that.
            uncut = [np.size(each) for position, each in enumerate(inputs) if position not in input_axes]
            step = max(1, min(length // 2, max(_PIECE_ELEMENTS, *uncut, 0) * length // size))
            cut = _Cut(axis, input_axes, step)
            if _is_independent(formula, inputs, cut):
                cuts.append(cut)
                inputs, size = _sliced(inputs, cut, slice(step)), math.ceil(size * step / length)
                break
    return cuts


def _alignments(inputs: Sequence[Any], rank: int, axis: int, length: int) -> Iterator[dict[int, int]]:
    """Guess which inputs go with an output's axis: as they broadcast, from the front, or the first."""
    arrays = {position: each for position, each in enumerate(inputs) if isinstance(each, np.ndarray)}
    from_back = {position: axis - rank + each.ndim for position, each in arrays.items()}
    for guess in (from_back, dict.fromkeys(arrays, axis), dict.fromkeys(list(arrays)[:1], axis)):
        fitting = {
            at: own for at, own in guess.items() if own >= 0 and arrays[at].shape[own : own + 1] == (length,)
        }
        if fitting:
            yield fitting


def _is_independent(formula: Callable[..., Any], inputs: Sequence[Any], cut: _Cut) -> bool:
    """Tell whether the formula gives for two pieces together what it gives for each alone.

    The floats are random, since on a case's own values a maximum or a mean over both might agree by chance.
    """
    random = np.random.default_rng(0)
    both = [widen_alone(each) for each in _sliced(inputs, cut, slice(2 * cut.step))]
    for position, each in enumerate(both):
        if isinstance(each, np.ndarray) and each.ndim and each.dtype.kind in "fc":
            both[position] = np.asarray(random.uniform(0.25, 1, each.shape), each.dtype)
    halves = slice(cut.step), slice(cut.step, None)
    try:
        with np.errstate(all="ignore"):
            together = _values(formula, both)
            apart = zip(*(_values(formula, _sliced(both, cut, half)) for half in halves))
            return all(
                _agree(whole, np.concatenate(parts, cut.axis)) for whole, parts in zip(together, apart)
            )
    except Exception:
        # The formula refuses such a part, so its axis must stay whole.
        return False


def _values(formula: Callable[..., Any], inputs: Sequence[Any]) -> list[Any]:
    results = (getattr(each, "value", each) for each in call_on_copies(formula, inputs))
    return [np.asarray(each) for each in results if each is not None]


def _agree(whole: Any, joined: Any) -> bool:
    # A constant result, such as a mask that random data never sets, shows nothing.
    is_telling = whole.size < 2 or (whole != whole.flat[0]).any()
    return bool(is_telling and whole.shape == joined.shape and np.allclose(whole, joined, rtol=1e-12, atol=0))


def _sliced(inputs: Sequence[Any], cut: _Cut, part: slice) -> list[Any]:
    return [
        each[(*[slice(None)] * cut.input_axes[position], part)] if position in cut.input_axes else each
        for position, each in enumerate(inputs)
    ]


def _output_shapes(call: Call) -> list[Shape]:
    return [out.shape for _, out in output_results(call)]
