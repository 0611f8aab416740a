"""Tolerance tables, and the limits that one of them sets for a call."""

import functools
import hashlib
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from opsim.dtypes import FLOATS, HALVES, DType, dtype_named
from opsim_cases.errors import InputError, suggest
from opsim_cases.model import Close
from opsim_cases.precisions import PRECISIONS, holds, working_unit
from opsim_cases.readers.documents import read_toml
from opsim_cases.readers.native import convert
from opsim_cases.record import records, suites
from opsim_oracles.precision import Precision
from opsim_reports.text import storable

BUILT_IN = ("default", "report", "native", "torch", "mere-mare", "mixed")
_FOLDER = Path(__file__).with_name("tolerances")
_Amount = Annotated[float, msgspec.Meta(ge=0, le=1e300)]


class Row(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    atol: _Amount = 0.0
    rtol: _Amount = 0.0
    share: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.0  # of the elements that may miss the bound
    cap: _Amount = math.inf  # on any absolute error
    mean: _Amount = math.inf  # on the mean of error / (|reference| + 1e-7)


class _Switches(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    oracle_terms: bool = True  # add the oracle's allowance for cancellation and narrow steps
    works_in_16_bits: bool = False
    flush_subnormals: bool = False


class _Entry(NamedTuple):
    row: Row
    origin: str
    is_override: bool


@dataclass(frozen=True)
class Limits:
    """What a table allows for one operator and pair of result and output dtypes."""

    label: str
    row: Row
    dtype: DType  # whose row applies, and in whose ULPs errors are counted
    precision: Precision | None  # None for integers, which must be equal
    overflow_point: float
    unit: float  # of the working precision
    oracle_terms: bool
    honours_exact: bool
    may_flush: bool
    rounds_reference: bool = False

    def as_stated(self, close: Close) -> "Limits":
        """TTK's `close`, with a case file's own numbers."""
        if self.precision is None:
            return self
        usual = 1e-3 if self.dtype in HALVES else 1e-4
        rtol, share = (usual if given is None else given for given in (close.rtol, close.share))
        label = f"the case file's (TTK close): atol {close.atol:g}, rtol {rtol:g}, share {share:g}"
        row = Row(close.atol, rtol, share)
        return replace(
            self, label=label, row=row, oracle_terms=False, honours_exact=False, rounds_reference=True
        )


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    origin: str
    switches: _Switches
    entries: dict[tuple[str, DType], _Entry]  # by operator ("" for all) and dtype

    @property
    def digest(self) -> str:
        """Changes with the limits, not with how a file spells them."""
        rows = sorted(f"{operator} {dtype} {entry.row}" for (operator, dtype), entry in self.entries.items())
        return hashlib.sha256(repr((self.switches, rows)).encode()).hexdigest()[:12]

    @functools.cache  # noqa: B019 (tables live as long as the process)
    def limits(self, api: str, compute: DType, result: DType, out: DType) -> Limits:
        switches = self.switches
        if out.is_integral:
            return Limits(f"{self.origin}, {out}: exact", Row(), out, None, math.inf, 0.0, False, True, False)
        # A result that passes through a coarser dtype is held to that one's row; through two, to their sum.
        stages = (
            [out] if result.is_integral or holds(result, out) else [result] if holds(out, result) else HALVES
        )
        dtypes = [next(each for each in FLOATS if PRECISIONS[each] is PRECISIONS[stage]) for stage in stages]
        entries = [self._entry(api, dtype) for dtype in dtypes]
        atol, rtol = (sum(getattr(entry.row, name) for entry in entries) for name in ("atol", "rtol"))
        if switches.flush_subnormals:
            atol = max(atol, *(PRECISIONS[dtype].smallest_normal for dtype in dtypes))
        is_native = switches.works_in_16_bits and result in HALVES
        return Limits(
            f"{entries[-1].origin}, {'+'.join(map(str, dtypes))}: atol {atol:.3g}, rtol {rtol:.3g}",
            msgspec.structs.replace(entries[-1].row, atol=atol, rtol=rtol),
            dtypes[-1],
            PRECISIONS[dtypes[-1]],
            min(PRECISIONS[dtype].overflow_point for dtype in dtypes),
            PRECISIONS[result].unit if is_native else working_unit(compute),
            switches.oracle_terms,
            switches.oracle_terms and not entries[-1].is_override,
            switches.flush_subnormals,
        )

    def _entry(self, api: str, dtype: DType) -> _Entry:
        return _most_specific(self.entries, api, dtype)


def _most_specific(entries: dict[tuple[str, DType], _Entry], operator: str, dtype: DType) -> _Entry:
    suite = records()[operator].suite if operator in records() else ""
    keys = ((name, dtype) for name in (operator, suite, ""))
    return next((entries[key] for key in keys if key in entries), _Entry(Row(), "", False))


@functools.cache
def load_table(name: str, text: str | None = None) -> Table:
    """A built-in table by name, or a user's file from its name and text."""
    document = read_toml(_FOLDER / f"{name}.toml") if text is None else read_toml(Path(name), text)
    try:
        return _parse(name, document, is_built_in=text is None)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def _parse(name: str, document: dict[str, Any], is_built_in: bool) -> Table:
    if document.pop("format", 1) != 1:
        raise ValueError("this opsim reads only format 1 of tolerance files")
    base_name = document.pop("extends", None if is_built_in else "default")
    if base_name is not None and base_name not in BUILT_IN:
        raise ValueError(f"extends must be one of {', '.join(BUILT_IN)}, not {base_name!r}")
    base = load_table(base_name) if base_name else Table("", "", _Switches(), {})
    plain = {key: value for key, value in document.items() if not isinstance(value, dict)}
    switches = convert(msgspec.structs.asdict(base.switches) | plain, _Switches, "the file")
    operators = convert(document.pop("operators", {}), dict[str, dict[str, Any]], "[operators]")
    everywhere = {key: value for key, value in document.items() if key not in plain}
    origin = f"{name} (built in)" if is_built_in else storable(name)
    entries = dict(base.entries)
    # A suite's rows come before those of its entry points, which inherit from them.
    for operator, rows in [
        ("", everywhere),
        *sorted(operators.items(), key=lambda item: item[0] in records()),
    ]:
        known = [*records(), *suites()]
        if operator and operator not in known:
            raise ValueError(
                f"unknown operator {operator!r}; {suggest(operator, known, 'use a suite or an entry point')}"
            )
        for dtype_name, values in rows.items():
            place = f"[operators.{operator}.{dtype_name}]" if operator else f"[{dtype_name}]"
            dtype = dtype_named(dtype_name)
            if dtype not in FLOATS:
                raise ValueError(
                    f"{place}: integers must be equal, and a complex dtype uses the row of its parts"
                )
            given = convert(values, Row, place)
            row = msgspec.structs.replace(
                _most_specific(entries, operator, dtype).row, **{key: getattr(given, key) for key in values}
            )
            entries[operator, dtype] = _Entry(
                row, origin if is_built_in else f"{origin} {place}", not is_built_in
            )
    return Table(name, origin, switches, entries)
