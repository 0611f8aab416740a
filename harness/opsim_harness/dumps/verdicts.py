"""The result of comparing one pair of tensors."""

import math
from dataclasses import dataclass, replace

import numpy as np

from opsim.dtypes import FLOAT32, DType, convert, decode
from opsim_cases.readers.tensor_files import Stored
from opsim_harness.dumps import ratios
from opsim_harness.dumps.differences import MAP_COLUMNS, MAP_ROWS, Differences, flat, grid, measure
from opsim_harness.dumps.pairing import Pair, RawDefaults
from opsim_harness.dumps.patterns import Patterns
from opsim_harness.judging.explain import digits, hexadecimal
from opsim_harness.judging.tolerance import BUILT_IN, Limits, load_table
from opsim_reports import text
from opsim_reports.model import FILE_PREFIX, UNBOUNDED, Accuracy, Element, ErrorMap, Result, Settings

_ROLES = ("the first side", "the expected side", "the peer")


class Incomparable(ValueError):
    """The tensors cannot be set side by side. The message names the file and the cause."""


@dataclass(frozen=True)
class Compared:
    result: Result
    error: float | None = None  # the norm of the errors over that of the expected values
    noise: float = 0.0  # what rounding alone makes of that figure


@dataclass(frozen=True)
class Comparer:
    settings: Settings
    defaults: RawDefaults
    level: str
    source: str

    @np.errstate(all="ignore")
    def compare(self, pair: Pair) -> Compared:
        result = self.blank_result(pair.name)
        if missing := [role for role, side in zip(_ROLES, pair.sides) if side is None]:
            there = next(side for side in pair.sides if side is not None)
            result.verdict, result.reason = "fail", "unpaired"
            result.message = text.storable(f"{there.named.path} has no partner on {missing[0]}.")
            return Compared(result)
        tensors, (dtype, expected_dtype, *_) = self._read(pair)
        got, expected = tensors[:2]
        tables = self._tables(dtype, expected_dtype)
        deciding, size = self.settings.tolerance, got.values.size
        limits = tables[deciding]
        for other in tensors[1:]:
            _require_same_shape(got, other, limits)
        found = measure(got, expected, tables, deciding)
        passing = [name for name, each in tables.items() if found.passes(name, each, size)]
        passes, failed = deciding in passing, found.failed[deciding]
        result.dtype, result.checked, result.tolerance = str(dtype), size, _label(deciding, limits)
        result.accuracy = _accuracy(found, failed, size, passing)
        result.worst = tuple(_element(got, expected, dtype, *each) for each in found.worst)
        result.error_map = _error_map(pair.name, got, found) if failed else None
        lines = [_headline(result, found, limits), _figures(found, limits)]
        if len(tensors) > 2 and limits.precision:
            if dtype not in ratios.SMALL_VALUES:
                raise Incomparable(f"{got.place}: the vendor's ratio standard has no figures for {dtype}")
            passes, sentence = ratios.judge_ratios(got, expected, tensors[2], dtype, self.level)
            result.tolerance = f"the vendor's ratio standard at {self.level}"
            lines = [sentence, f"Under {deciding}: {lines[0]}", *lines[1:]]
        verdicts = ", ".join(f"{name} {'passes' if name in passing else 'fails'}" for name in tables)
        lines += [f"Tables: {verdicts}.", f"Decided by {result.tolerance}."]
        if failed and (pattern := Patterns(got, expected, limits).recognise(found, failed)):
            result.explanation = pattern[0]
            lines.append(f"Likely cause: {pattern[0]}. {pattern[1]}")
        if dtype is not expected_dtype and dtype.is_integral != expected_dtype.is_integral:
            lines.append(f"The dtypes differ: it is {dtype}, and {expected_dtype} is expected.")
        result.message = text.storable("\n".join(lines))
        if not passes:
            result.verdict, result.reason = "fail", "accuracy"
            result.passes_under = tuple(name for name in passing if name in BUILT_IN)
        elif len(tensors) == 2 and found.largest.error:
            result.is_weak = result.is_inconclusive = _would_pass_zeros(found, limits)
        return Compared(result, found.relative_norm, limits.precision.unit / 2 if limits.precision else 0.0)

    def blank_result(self, name: str) -> Result:
        return Result(
            id=text.storable(name),
            api="tensors",
            verdict="pass",
            reason=None,
            status=None,
            checked=0,
            source=FILE_PREFIX + text.storable(self.source),
            dtype="",
            message="",
        )

    def _read(self, pair: Pair) -> tuple[list[Stored], list[DType]]:
        """Return each side's tensor, and the dtype that it is judged in. A raw one borrows from a partner."""
        sides = [(side.named, side.tensor) for side in pair.sides if side and side.tensor]
        for side in pair.sides:
            if side and side.problem:
                raise Incomparable(side.problem)
        dtype, shape = self.defaults.for_name(pair.name)
        dtypes = [dtype, *(named.dtype or tensor.dtype for named, tensor in sides)]
        shapes = [shape, *(named.shape if tensor.is_raw else tensor.values.shape for named, tensor in sides)]
        usual_dtype = next(filter(None, dtypes), None)
        usual_shape = next((each for each in shapes if each is not None), None)
        tensors, judged_in = [], []
        for named, tensor in sides:
            own_dtype = named.dtype or tensor.dtype or usual_dtype
            own_shape = usual_shape if named.shape is None and tensor.is_raw else named.shape
            try:
                tensors.append(tensor.typed(own_dtype, own_shape))
            except ValueError as error:
                hint = "" if own_dtype else "; give --dtype, or write FILE:DTYPE:SHAPE"
                raise Incomparable(f"{error}{hint}") from None
            assert own_dtype is not None
            judged_in.append(own_dtype)
        are_complex = {each.kind == "complex" for each in (*judged_in, *(t.dtype for t in tensors)) if each}
        if len(are_complex) > 1:
            described = " and ".join(f"{each.place} is {each.dtype}" for each in tensors)
            raise Incomparable(f"complex numbers cannot be compared with real ones: {described}")
        return tensors, judged_in

    def _tables(self, dtype: DType, expected: DType) -> dict[str, Limits]:
        tables = {name: load_table(name) for name in BUILT_IN}
        tables[self.settings.tolerance] = load_table(self.settings.tolerance, self.settings.tolerance_text)
        # If the expected side is the coarser one, its rounding is what the two can differ by.
        result = dtype if expected.is_integral else expected
        return {
            name: replace(table.limits("", FLOAT32, result, dtype), oracle_terms=False, scales_with_rms=False)
            for name, table in tables.items()
        }


def _require_same_shape(got: Stored, other: Stored, limits: Limits) -> None:
    if got.values.shape == other.values.shape:
        return
    hint = None
    if got.values.size == other.values.size > 0:
        hint = Patterns(got, other, limits).transposition()
    raise Incomparable(
        f"{got.place} has the shape {list(got.values.shape)}, but {other.place} has "
        f"{list(other.values.shape)}" + (f". {hint}" if hint else "")
    )


def _label(table: str, limits: Limits) -> str:
    name = "the vendor's mixed tolerance" if table == "mixed" else f"the table {table}"
    row = limits.row
    if limits.precision is None:
        return f"{name}, {limits.dtype}: exact"
    terms = [f"atol {row.atol:.3g}", f"rtol {row.rtol:.3g}"]
    if row.share:
        terms.append(f"{row.share * 100:g}% may miss")
    if row.cap < math.inf:
        terms.append(f"no error past {row.cap:g}")
    if row.mean < math.inf:
        terms.append(f"mean relative error below {row.mean:.3g}")
    return f"{name}, {limits.dtype}: {', '.join(terms)}"


def _would_pass_zeros(found: Differences, limits: Limits) -> bool:
    return 0 < found.largest.size * (1 - limits.row.rtol) <= limits.row.atol


def _accuracy(found: Differences, failed: int, size: int, passing: list[str]) -> Accuracy:
    return Accuracy(
        abs=found.largest.error,
        rel=found.largest.relative,
        ulp=found.largest.ulp,
        bound=found.worst[0].ratio if found.worst else 0.0,
        failed=failed,
        mere=min(found.sums.relative / max(size, 1), UNBOUNDED),
        mare=found.largest.relative,
        fails_mere_mare="mere-mare" not in passing,
        fails_mixed="mixed" not in passing,
    )


def _element(got: Stored, expected: Stored, dtype: DType, ratio: float, position: int) -> Element:
    actual, wanted = (flat(each, slice(position, position + 1)) for each in (got, expected))
    return Element(
        position=str([int(at) for at in np.unravel_index(position, got.values.shape)]),
        got=digits(decode(actual), actual.itemsize),
        got_hex=hexadecimal(actual),
        expected=digits(decode(wanted), wanted.itemsize),
        expected_hex=hexadecimal(convert(wanted, dtype)),
        ratio=ratio,
        inputs={},
    )


def _headline(result: Result, found: Differences, limits: Limits) -> str:
    if not result.worst:
        rounded = f", once the expected ones are rounded to {limits.dtype}" if limits.small else ""
        return f"All {result.checked:,} elements are equal{rounded}."
    assert result.accuracy is not None
    worst = result.worst[0]
    line = (
        f"{worst.position} is {worst.got}, expected {worst.expected}; "
        f"{result.accuracy.failed:,} of {result.checked:,} elements miss the bound."
    )
    if found.largest.error > limits.row.cap:
        line += f" The largest error is past the cap of {limits.row.cap:g}."
    if result.accuracy.mere >= limits.row.mean:
        line += f" The mean relative error, {result.accuracy.mere:.3g}, is not below {limits.row.mean:.3g}."
    return line


def _figures(found: Differences, limits: Limits) -> str:
    largest = found.largest
    line = f"Largest errors: {text.figure(largest.error)} absolute, {text.figure(largest.relative)} relative"
    if limits.precision:
        way = "" if abs(found.bias) < 0.1 else " (toward zero)" if found.bias < 0 else " (away from zero)"
        line += f", {text.figure(largest.ulp)} ULP. Bias {found.bias:+.2g} ULP{way}"
    return f"{line}. Relative norm of the error {text.figure(found.relative_norm)}."


def _error_map(name: str, got: Stored, found: Differences) -> ErrorMap:
    # A cell's first row or column is the least one that is scaled down to it.
    lengths = [
        np.diff([-(-cell * length // min(length, most)) for cell in range(min(length, most) + 1)])
        for length, most in zip(grid(got.values.shape), (MAP_ROWS, MAP_COLUMNS))
    ]
    counts = found.cells.reshape(MAP_ROWS, MAP_COLUMNS)[: len(lengths[0]), : len(lengths[1])]
    shares = np.ceil(9 * counts / np.outer(*lengths)).astype(int)
    return ErrorMap(text.storable(name), list(got.values.shape), ["".join(map(str, row)) for row in shares])
