"""Tolerance tables, and the limits that one of them sets for a call."""

import functools
import hashlib
import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import msgspec

from opsim.dtypes import FLOATS, HALVES, SMALL_FLOATS, DType, dtype_named
from opsim.registry import SIGNATURES, suites
from opsim_cases.errors import InputError, suggest
from opsim_cases.model import Close
from opsim_cases.op import OPS
from opsim_cases.precisions import PRECISIONS, holds, working_unit
from opsim_cases.readers.documents import read_toml
from opsim_cases.readers.native import convert
from opsim_oracles.precision import Precision, SmallPrecision
from opsim_reports.text import storable

VENDORS = ("mere-mare", "mixed")
BUILT_IN = ("default", "report", "native", "torch", *VENDORS)
_FOLDER = Path(__file__).with_name("tolerances")
_WITH_ROW = {PRECISIONS[dtype]: dtype for dtype in (*FLOATS, *SMALL_FLOATS)}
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


@dataclass(frozen=True, kw_only=True)
class Limits:
    """What a table allows for one operator and pair of result and output dtypes."""

    label: str
    row: Row
    dtype: DType  # whose row applies, and in whose ULPs errors are counted
    precision: Precision | None  # None for integers, which must be equal
    small: SmallPrecision | None = None  # a format of 8 or 4 bits, whose half step is added to the row
    overflow_point: float = math.inf
    unit: float = 0.0  # of the working precision
    oracle_terms: bool = False
    honours_exact: bool = True
    may_flush: bool = False
    rounds_reference: bool = False
    scales_with_rms: bool = False  # rtol applies to the answers' rms where an element is smaller

    def as_stated(self, close: Close) -> "Limits":
        """Apply TTK's `close`, with a case file's own numbers."""
        if self.precision is None:
            return self
        usual = 1e-3 if self.dtype in HALVES else 1e-4
        rtol, share = (usual if given is None else given for given in (close.rtol, close.share))
        label = f"the case file's (TTK close): atol {close.atol:g}, rtol {rtol:g}, share {share:g}"
        row = Row(close.atol, rtol, share)
        return replace(
            self,
            label=label,
            row=row,
            oracle_terms=False,
            honours_exact=False,
            rounds_reference=True,
            scales_with_rms=False,
        )


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    origin: str
    switches: _Switches
    entries: dict[tuple[str, DType], _Entry]  # by operator ("" for all) and dtype

    @property
    def digest(self) -> str:
        """Digest the limits, however a file spells them.

        Stored baselines hold this, so the built-in rows of small floats, which are younger, stay out of it.
        """
        rows = sorted(
            f"{operator} {dtype} {entry.row}"
            for (operator, dtype), entry in self.entries.items()
            if dtype in FLOATS or entry.is_override
        )
        return hashlib.sha256(repr((self.switches, rows)).encode()).hexdigest()[:12]

    @functools.cache  # noqa: B019 (tables live as long as the process)
    def limits(self, api: str, compute: DType, result: DType, out: DType) -> Limits:
        switches = self.switches
        if out.is_integral:
            return Limits(label=f"{self.origin}, {out}: exact", row=Row(), dtype=out, precision=None)
        dtypes = _stages(result, out)
        entries, precision = [self._entry(api, dtype) for dtype in dtypes], PRECISIONS[dtypes[-1]]
        atol, rtol = (sum(getattr(entry.row, name) for entry in entries) for name in ("atol", "rtol"))
        for earlier in dtypes[:-1]:
            if earlier in SMALL_FLOATS:
                # Its row leaves its own rounding out.
                atol, rtol = atol + PRECISIONS[earlier].underflow_error, rtol + PRECISIONS[earlier].unit
        if switches.flush_subnormals:
            # The subnormals of a small float are much of its range, and normal numbers in float32.
            atol = max([atol, *(PRECISIONS[dtype].smallest_normal for dtype in dtypes if dtype in FLOATS)])
        small = precision if isinstance(precision, SmallPrecision) else None
        allowed = f"{'half a step, ' if small else ''}atol {atol:.3g}, rtol {rtol:.3g}"
        is_native = switches.works_in_16_bits and result in HALVES
        # Over a long sum, the worst case of 16-bit roundings is more than the sum itself.
        has_few_steps = api in OPS and OPS[api].split.is_elementwise
        if is_native and not has_few_steps:
            allowed += " of the element or of the output's rms"
        return Limits(
            label=f"{entries[-1].origin}, {'+'.join(map(str, dtypes))}: {allowed}",
            row=msgspec.structs.replace(entries[-1].row, atol=atol, rtol=rtol),
            dtype=dtypes[-1],
            precision=precision,
            small=small,
            overflow_point=min(PRECISIONS[dtype].overflow_point for dtype in dtypes),
            unit=PRECISIONS[result].unit if is_native and has_few_steps else working_unit(compute),
            scales_with_rms=is_native and not has_few_steps,
            oracle_terms=switches.oracle_terms,
            honours_exact=switches.oracle_terms and not entries[-1].is_override,
            may_flush=switches.flush_subnormals,
        )

    def _entry(self, api: str, dtype: DType) -> _Entry:
        return _most_specific(self.entries, api, dtype)


def _stages(result: DType, out: DType) -> list[DType]:
    """List the real dtypes whose roundings a result meets on its way out, the one that matters most last."""
    if result.is_integral:
        stages = [out]
    elif out in SMALL_FLOATS and result in HALVES:
        # The rows of small floats leave no room for a rounding to 16 bits beside a tie.
        stages = [result, out]
    elif holds(result, out) or (out in SMALL_FLOATS and result not in SMALL_FLOATS):
        stages = [out]
    elif holds(out, result):
        stages = [result]
    elif out in SMALL_FLOATS:
        stages = [result, out]
    else:
        stages = sorted((result, out), key=lambda dtype: PRECISIONS[dtype].unit)
    return [_WITH_ROW[PRECISIONS[stage]] for stage in stages]


def _most_specific(entries: dict[tuple[str, DType], _Entry], operator: str, dtype: DType) -> _Entry:
    suite = SIGNATURES[operator].suite if operator in SIGNATURES else ""
    keys = ((name, dtype) for name in (operator, suite, ""))
    return next((entries[key] for key in keys if key in entries), _Entry(Row(), "", False))


@functools.cache
def load_table(name: str, text: str | None = None) -> Table:
    """Load a built-in table by name, or a user's file from its name and text."""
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
        *sorted(operators.items(), key=lambda item: item[0] in SIGNATURES),
    ]:
        known = [*SIGNATURES, *suites()]
        if operator and operator not in known:
            raise ValueError(
                f"unknown operator {operator!r}; {suggest(operator, known, 'use a suite or an entry point')}"
            )
        for dtype_name, values in rows.items():
            place = f"[operators.{operator}.{dtype_name}]" if operator else f"[{dtype_name}]"
            dtype = dtype_named(dtype_name)
            if dtype not in _WITH_ROW.values():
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
