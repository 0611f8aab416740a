"""Recognising how one tensor differs from another, from a sample of their elements."""

import itertools
import math
from collections.abc import Callable, Iterator

import numpy as np

from opsim.dtypes import BFLOAT16, FLOAT16, FLOAT32, FLOAT64, INT16, INT32, INT64, Array, convert
from opsim.shapes import Shape
from opsim_cases.readers.tensor_files import Stored
from opsim_harness.dumps.differences import Differences, accept, flat, grid, numbers
from opsim_harness.judging.tolerance import Limits

_SAMPLES = 1024
_FEWEST_MISSES = 4  # Fewer could fit a pattern by chance.
_HIGHEST_PERMUTED_RANK = 5
_SHIFTS = [*range(1, 65), *(1 << power for power in range(7, 21))]
_MISTAKEN_DTYPES = (FLOAT16, BFLOAT16, FLOAT32, FLOAT64, INT16, INT32, INT64)


class Patterns:
    """Each test returns a sentence, or None unless nearly all the sampled elements fit."""

    def __init__(self, got: Stored, expected: Stored, limits: Limits) -> None:
        self._got, self._expected, self._limits = got, expected, limits
        self._size = got.values.size
        self._positions = self._sample(0, self._size)
        self._actual = flat(got, self._positions)

    def recognise(self, found: Differences, failed: int) -> tuple[str, str] | None:
        """Name the mistake that would explain the failing elements, and say what shows it."""
        tests: list[tuple[str, Callable[[], str | None]]] = [("lost tail", lambda: self._tail(found, failed))]
        with np.errstate(all="ignore"):
            misses = ~accept(self._limits, self._actual, flat(self._expected, self._positions))[0]
            if np.count_nonzero(misses) >= max(_FEWEST_MISSES, misses.size / 5):
                tests += [
                    ("transposition", self.transposition),
                    ("wrong dtype", self._misread),
                    ("constant factor", self._factor),
                    ("shifted index", self._shift),
                    ("wrong dtype", self._narrowed),
                ]
            return next(((name, sentence) for name, test in tests if (sentence := test())), None)

    def transposition(self) -> str | None:
        values = self._expected.values
        for axes in _permutations(values.ndim):
            moved = values.transpose(axes)
            if self._fits(moved[np.unravel_index(self._positions, moved.shape)]):
                return f"It holds the expected tensor transposed, with the axes in the order {list(axes)}."
        return None

    def _sample(self, start: int, stop: int) -> Array:
        if stop - start <= _SAMPLES:
            return np.arange(start, stop)
        return np.sort(np.random.default_rng(0).integers(start, stop, _SAMPLES))

    def _fits(self, candidates: Array, actual: Array | None = None) -> bool:
        actual = self._actual if actual is None else actual
        accepted = accept(self._limits, actual, candidates)[0]
        return (
            accepted.size >= _FEWEST_MISSES and accepted.mean() > 0.97 and len(np.unique(numbers(actual))) > 1
        )

    def _tail(self, found: Differences, failed: int) -> str | None:
        rows, columns = grid(self._got.values.shape)
        start, column = int(found.first_failing), int(found.first_failing_column)
        if rows > 1 and column and failed > 0.75 * rows * (columns - column):
            lost = self._sample(0, rows * (columns - column))
            positions = lost // (columns - column) * columns + column + lost % (columns - column)
            count, whose = columns - column, "each row"
        elif start >= min(8, self._size / 2) and failed > 0.75 * (self._size - start):
            positions, count, whose = self._sample(start, self._size), self._size - start, "the tensor"
        else:
            return None
        held = np.unique(numbers(flat(self._got, positions)))
        if len(held) > 1 and count < _FEWEST_MISSES:
            return None
        which = (
            f"the last {count:,} elements of {whose} are" if count > 1 else f"the last element of {whose} is"
        )
        return f"Only {which} wrong" + (f", and left as {held[0]:g}." if len(held) == 1 else ".")

    def _factor(self) -> str | None:
        wanted = numbers(flat(self._expected, self._positions))
        ratios = numbers(self._actual) / wanted
        ratios = ratios[np.isfinite(ratios) & (ratios != 0)]
        if ratios.size >= _FEWEST_MISSES and self._fits(wanted * (factor := np.median(ratios))):
            return f"It is the expected tensor times {factor:.4g}."
        return None

    def _shift(self) -> str | None:
        shape = self._got.values.shape
        strides = [math.prod(shape[axis:]) for axis in range(1, len(shape))]
        for distance, sign in itertools.product(dict.fromkeys([*_SHIFTS, *strides]), (1, -1)):
            sources = self._positions + sign * distance
            inside = (sources >= 0) & (sources < self._size)
            if inside.mean() >= 0.5 and self._fits(
                flat(self._expected, sources[inside]), self._actual[inside]
            ):
                places = "1 place" if distance == 1 else f"{distance:,} places"
                return f"Each element holds the value expected {places} {'later' if sign > 0 else 'earlier'}."
        return None

    def _misread(self) -> str | None:
        """Read the bytes of either side as another dtype."""
        for tensor, other in ((self._got, self._expected), (self._expected, self._got)):
            if not tensor.values.flags.c_contiguous:
                continue
            data = tensor.values.reshape(-1).view(np.uint8)
            for dtype in _MISTAKEN_DTYPES:
                values = data[: data.size // dtype.size * dtype.size].view(dtype.numpy)
                positions = self._positions[self._positions < values.size]
                actual, wanted = numbers(values[positions]), numbers(flat(other, positions))
                # Either side may have been rounded to bfloat16.
                are_close = np.abs(actual - wanted) <= np.abs(wanted) / 64
                is_new = dtype is not tensor.dtype and len(np.unique(wanted)) >= _FEWEST_MISSES
                if is_new and are_close.mean() > 0.9:
                    return (
                        f"The bytes of {tensor.place} agree if they are read as {dtype}, not {tensor.dtype}."
                    )
        return None

    def _narrowed(self) -> str | None:
        wanted = numbers(flat(self._expected, self._positions))
        if wanted.dtype.kind == "c":
            return None
        for dtype in (BFLOAT16, FLOAT16, FLOAT32):
            rounded = numbers(convert(wanted, dtype))
            if dtype is not self._got.dtype and np.mean(rounded == numbers(self._actual)) > 0.9:
                return f"It holds the expected values rounded to {dtype}."
        return None


def _permutations(rank: int) -> Iterator[Shape]:
    axes = tuple(range(rank))
    if rank > _HIGHEST_PERMUTED_RANK:
        yield from ((*axes[:-2], rank - 1, rank - 2), axes[::-1])
    else:
        yield from itertools.islice(itertools.permutations(axes), 1, None)
