"""The differences between two tensors, gathered a part at a time.

A quick pass over each part finds the figures, and the few elements that could fail a table. The judge's own
rule then decides on those, in float64.
"""

import math
import os
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from opsim.dtypes import FLOAT16, Array, DType, decode
from opsim_cases.precisions import PRECISIONS
from opsim_cases.readers.tensor_files import Stored
from opsim_harness.judging.acceptance import Acceptance
from opsim_harness.judging.compare import WORST_KEPT
from opsim_harness.judging.statistics import largest
from opsim_harness.judging.tolerance import Limits
from opsim_oracles.reference import Arithmetic, Reference
from opsim_reports.model import UNBOUNDED

PART = 1 << 17
MAP_ROWS, MAP_COLUMNS = 16, 64
VENDOR_FLOOR = 1e-7
_SPAN = 1 << 23  # A thread takes so many elements at a time.
_MOST_THREADS = 4
_SCREEN_MARGIN = 0.999  # This covers the quick pass's own rounding.
_MANY_SUSPECTS = PART // 32
# An error past this multiple of its bound, and past the rounding of subnormal bounds, needs no second look.
_PLAIN_MISS, _UNDERFLOW_ROOM = 1.01, 1e-37
_EXPONENT_BITS: dict[int, Any] = {4: np.int32(0x7F80_0000), 8: np.int64(0x7FF0_0000_0000_0000)}
_LEAST_SQUARES, _MOST_SQUARES = 1e-20, 1e30  # Between these, float32 can sum a part's squares.
with np.errstate(invalid="ignore"):
    _FLOAT16_VALUES = np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float32)


class Worst(NamedTuple):
    ratio: float  # of the error to the bound
    position: int  # in row-major order


class Maxima(NamedTuple):
    error: float = 0.0
    ulp: float = 0.0
    relative: float = 0.0
    size: float = 0.0

    def joined(self, other: "Maxima") -> "Maxima":
        return Maxima(*(min(max(pair), UNBOUNDED) for pair in zip(self, other)))


class Sums(NamedTuple):
    size_squared: float = 0.0
    error_squared: float = 0.0
    error_by_value: float = 0.0
    ulp_by_size: float = 0.0
    relative: float = 0.0

    def joined(self, other: "Sums") -> "Sums":
        return Sums(*map(sum, zip(self, other)))


@dataclass
class Differences:
    """The sums and the maxima are over the elements that are finite on both sides."""

    failed: Counter[str] = field(default_factory=Counter)  # Only the deciding table's count is whole.
    mismatched: int = 0  # NaN or infinity on one side only, or integers that differ
    has_special_mismatch: bool = False
    largest: Maxima = field(default_factory=Maxima)
    sums: Sums = field(default_factory=Sums)
    worst: list[Worst] = field(default_factory=list)
    cells: Array = field(default_factory=lambda: np.zeros(MAP_ROWS * MAP_COLUMNS, np.int64))
    first_failing: float = math.inf
    first_failing_column: float = math.inf

    def add(self, other: "Differences") -> None:
        self.failed.update(other.failed)
        self.sums, self.largest = self.sums.joined(other.sums), self.largest.joined(other.largest)
        self.has_special_mismatch |= other.has_special_mismatch
        self.mismatched += other.mismatched
        self.cells += other.cells
        self.worst = sorted(self.worst + other.worst, key=lambda each: -each.ratio)[:WORST_KEPT]
        self.first_failing = min(self.first_failing, other.first_failing)
        self.first_failing_column = min(self.first_failing_column, other.first_failing_column)

    def passes(self, table: str, limits: Limits, size: int) -> bool:
        row = limits.row
        return not (
            self.mismatched
            or self.failed[table] > row.share * size
            or self.largest.error > row.cap
            or self.sums.relative / max(size, 1) >= row.mean
        )

    @property
    def relative_norm(self) -> float:
        """Give the norm of the errors over that of the expected values."""
        if self.has_special_mismatch or (self.sums.error_squared and not self.sums.size_squared):
            return UNBOUNDED
        ratio = self.sums.error_squared / (self.sums.size_squared or 1)
        return min(math.sqrt(ratio), UNBOUNDED) if math.isfinite(ratio) else UNBOUNDED

    @property
    def bias(self) -> float:
        """Give the mean error in ULP, weighted by size. It is below 0 if the errors are toward zero."""
        bias = self.sums.error_by_value / (self.sums.ulp_by_size or 1)
        return bias if math.isfinite(bias) else 0.0


def flat(tensor: Stored, where: Any) -> Array:
    """Read some elements by their row-major positions, in the machine's byte order."""
    values = tensor.values
    part = values.reshape(-1)[where] if values.flags.c_contiguous else values.flat[where]
    return np.asarray(part if part.dtype.isnative else part.astype(part.dtype.newbyteorder("=")))


def numbers(values: Array, narrowest: type = np.float64) -> Array:
    """Widen the values to a type that numpy is quick with, and that holds them."""
    if values.dtype == FLOAT16.numpy:
        values = _FLOAT16_VALUES.take(values.view(np.uint16), mode="wrap")
    values = decode(values)
    if values.dtype.kind == "c":
        return values.astype(np.complex128, copy=False)
    return values.astype(
        np.float64 if values.itemsize > 4 or values.dtype.kind in "iu" else narrowest, copy=False
    )


def in_parts(start: int, stop: int) -> Iterator[slice]:
    return (slice(at, min(at + PART, stop)) for at in range(start, stop, PART))


def grid(shape: tuple[int, ...]) -> tuple[int, int]:
    """Give the rows and the columns of a tensor that is laid out by its last axis."""
    columns = shape[-1] if shape else 1
    return math.prod(shape) // max(columns, 1), columns


def accept(limits: Limits, got: Array, expected: Array) -> tuple[Array, Array]:
    """Apply the judge's rule. Return which elements pass, and the share of its bound that each uses."""
    if limits.precision is None:
        accepted = decode(got) == decode(expected)
        return accepted, np.where(accepted, 0, UNBOUNDED)
    got, expected = np.broadcast_arrays(numbers(got), numbers(expected))
    rule = Acceptance(limits, Arithmetic(limits.unit, {}), signed_zero=False)
    measured = rule.measure(got, Reference(expected))
    accepted = rule.accepts(got, measured)
    ratios = np.minimum(measured.error / measured.bound, UNBOUNDED)
    return accepted, np.where(np.isfinite(measured.error), ratios, np.where(accepted, 0, UNBOUNDED))


def measure(got: Stored, expected: Stored, tables: Mapping[str, Limits], deciding: str) -> Differences:
    """Compare two tensors of one shape under several tables."""
    size, total = got.values.size, Differences()

    def scan(start: int) -> Differences:
        scanner = _Scanner(got, expected, tables, deciding, known=total)
        with np.errstate(all="ignore"):
            for part in in_parts(start, min(start + _SPAN, size)):
                scanner.scan(part)
        got.release()
        expected.release()
        return scanner.found

    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS))
    try:
        for found in pool.map(scan, range(0, size, _SPAN)):
            total.add(found)
    finally:
        pool.shutdown(cancel_futures=True)
    return total


class _Scanner:
    def __init__(
        self, got: Stored, expected: Stored, tables: Mapping[str, Limits], deciding: str, known: Differences
    ) -> None:
        self._got, self._expected, self._tables, self._deciding = got, expected, tables, deciding
        self._known = known
        self._limits = tables[deciding]
        self._dtype: DType = self._limits.dtype
        self.found = Differences()

    def scan(self, part: slice) -> None:
        got, expected = flat(self._got, part), flat(self._expected, part)
        if self._limits.precision is None:
            self._scan_integers(got, expected, part.start)
            return
        actual, wanted = numbers(got, np.float32), numbers(expected, np.float32)
        if self._limits.small:
            # The vendor compares with an answer in the same dtype, so a correct rounding is no error.
            wanted = self._limits.small.round(self._limits.small.answer_in_range(numbers(wanted), actual))
        difference = actual - wanted
        squares = np.vdot(wanted, wanted).real, np.vdot(difference, difference).real
        special = np.zeros(0, np.intp)
        if not (squares[0] > _LEAST_SQUARES and sum(squares) < _MOST_SQUARES):
            actual, wanted = numbers(actual), numbers(wanted)
            difference = actual - wanted
            is_number = np.isfinite(actual) & np.isfinite(wanted)
            difference, wanted = np.where(is_number, difference, 0), np.where(is_number, wanted, 0)
            squares = np.vdot(wanted, wanted).real, np.vdot(difference, difference).real
            special = np.flatnonzero(~is_number)
            mismatched = int(np.count_nonzero(~accept(self._limits, got[special], expected[special])[0]))
            self.found.mismatched += mismatched
            self.found.has_special_mismatch |= mismatched > 0
        self._add(Sums(size_squared=float(squares[0]), error_squared=float(squares[1])))
        for table, suspects in self._screen(difference, wanted, part.start):
            suspects = np.union1d(suspects, special) if special.size else suspects
            if suspects.size:
                self._judge(table, got[suspects], expected[suspects], suspects + part.start)

    def _screen(self, difference: Array, wanted: Array, start: int) -> Iterator[tuple[str, Array]]:
        """Add a part's figures, and yield for each table the elements that are near its bound or past it."""
        precision = PRECISIONS[self._dtype]
        error, size = np.abs(difference), np.abs(wanted)
        worst = int(error.argmax())
        worst_error = float(error[worst])
        is_record = worst_error > max(self.found.largest.error, self._known.largest.error)
        if self._limits.small:
            powers = precision.spacing(size) / (2 * precision.unit)
        else:
            # Clearing the mantissa leaves the power of two below, of which an ULP is a fixed share.
            bits = _EXPONENT_BITS[size.itemsize]
            powers = (size.view(bits.dtype) & bits).view(size.dtype)
            powers.clip(precision.smallest_normal, np.inf, out=powers)  # This is quicker than np.maximum.
        ulp_by_size = float(np.vdot(powers, size)) * 2 * precision.unit
        share = largest(np.divide(error, powers, out=powers))
        relative = np.divide(error, np.add(size, VENDOR_FLOOR, out=powers), out=powers)
        self._add(
            Sums(
                error_by_value=float(np.vdot(wanted, difference).real),
                ulp_by_size=ulp_by_size,
                relative=float(np.einsum("i->", relative)),
            ),
            Maxima(
                error=worst_error,
                ulp=share / (2 * precision.unit),
                relative=largest(relative),
                size=largest(size),
            ),
        )
        for table, limits in self._tables.items():
            row, is_deciding = limits.row, table == self._deciding
            failed = max(self.found.failed[table], self._known.failed[table])
            if not is_deciding and failed > row.share * self._got.values.size:
                continue
            atol, rtol = row.atol * _SCREEN_MARGIN, row.rtol * _SCREEN_MARGIN
            is_within = share <= rtol and share * precision.smallest_normal <= atol
            if worst_error <= atol or (is_within and not self._limits.small):
                suspects = np.zeros(0, np.intp)
            else:
                bounds = np.add(np.multiply(size, rtol, out=powers), atol, out=powers)
                suspects = np.flatnonzero(error > bounds)
                if suspects.size > _MANY_SUSPECTS and not self._limits.small:
                    yield table, self._count_plain_misses(table, error, bounds, start)
                    continue
            if is_deciding and is_record and not suspects.size:
                suspects = np.array([worst])  # A pass shows its largest errors too.
            yield table, suspects

    def _count_plain_misses(self, table: str, error: Array, bounds: Array, start: int) -> Array:
        """Count the elements that are well past their bounds. Return the doubtful ones, and the worst."""
        is_plain = error > bounds * _PLAIN_MISS + _UNDERFLOW_ROOM
        if table == self._deciding:
            ratios = error / np.maximum(bounds, np.finfo(bounds.dtype).smallest_subnormal)
            worst = self.found.worst
            if len(worst) < WORST_KEPT or largest(ratios) * _SCREEN_MARGIN > worst[-1].ratio:
                is_plain[np.argpartition(ratios, -WORST_KEPT)[-WORST_KEPT:]] = False
        self._count(table, np.flatnonzero(is_plain) + start)
        return np.flatnonzero((error > bounds) & ~is_plain)

    def _scan_integers(self, got: Array, expected: Array, start: int) -> None:
        wanted = numbers(expected)
        self._add(Sums(size_squared=float(np.vdot(wanted, wanted).real)))
        wrong = np.flatnonzero(decode(got) != decode(expected))
        if wrong.size:
            error = np.nan_to_num(np.abs(numbers(got[wrong]) - wanted[wrong]), nan=1, posinf=UNBOUNDED)
            relative = np.nan_to_num(error / (np.abs(wanted[wrong]) + VENDOR_FLOOR))
            self._add(
                Sums(error_squared=float(np.vdot(error, error)), relative=float(relative.sum())),
                Maxima(error=largest(error), ulp=largest(error), relative=largest(relative)),
            )
            self.found.mismatched += wrong.size
            self._judge(self._deciding, got[wrong], expected[wrong], wrong + start)

    def _judge(self, table: str, got: Array, expected: Array, positions: Array) -> None:
        found = self.found
        accepted, ratios = accept(self._tables[table], got, expected)
        self._count(table, positions[~accepted])
        if table != self._deciding:
            return
        if len(found.worst) < WORST_KEPT or largest(ratios) > found.worst[-1].ratio:
            kept = np.argsort(-ratios, kind="stable")[:WORST_KEPT]
            found.worst += [Worst(float(ratios[at]), int(positions[at])) for at in kept if ratios[at]]
            found.worst = sorted(found.worst, key=lambda each: -each.ratio)[:WORST_KEPT]

    def _count(self, table: str, failing: Array) -> None:
        found = self.found
        found.failed[table] += failing.size
        if failing.size and table == self._deciding:
            rows, columns = grid(self._got.values.shape)
            row = failing // columns  # This is many times as fast as divmod.
            column = failing - row * columns
            cells = (
                row * min(rows, MAP_ROWS) // rows * MAP_COLUMNS
                + column * min(columns, MAP_COLUMNS) // columns
            )
            found.cells += np.bincount(cells, minlength=found.cells.size)
            found.first_failing = min(found.first_failing, int(failing[0]))
            found.first_failing_column = min(found.first_failing_column, int(column.min()))

    def _add(self, sums: Sums, maxima: Maxima | None = None) -> None:
        self.found.sums = self.found.sums.joined(sums)
        if maxima:
            self.found.largest = self.found.largest.joined(maxima)
