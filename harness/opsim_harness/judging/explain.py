"""Turning a comparison's misses into words and a picture."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import BY_NUMPY, Array, convert, decode
from opsim_cases.naming import number_text
from opsim_cases.op import Op
from opsim_harness.judging.compare import Comparison, Miss
from opsim_harness.judging.evidence import Evidence
from opsim_harness.judging.severity import passing_tables, severity_of
from opsim_harness.judging.symptoms import recognise
from opsim_reports.model import UNBOUNDED, Element, ErrorMap, Result
from opsim_reports.text import bound_used

_MAP_ROWS, _MAP_COLUMNS = 16, 64


def worst_elements(
    op: Op, call: Call, operands: Sequence[Any], outputs: Sequence[Array], misses: list[Miss]
) -> tuple[Element, ...]:
    names, elements = call.output_names, []
    for miss in misses:
        got = outputs[miss.output][tuple(slice(at, at + 1) for at in miss.position) or ...]
        inputs = zip(call.signature.inputs, op.split.operands_at(operands, miss.output, miss.position))
        dtype, number, expected = BY_NUMPY[got.dtype], decode(got), decode(np.asarray(miss.expected))
        got_text = digits(number, dtype.size)
        is_alike = digits(expected, dtype.size) == got_text and expected.item() != number.item()
        elements.append(
            Element(
                position=f"{names[miss.output]}{list(miss.position)}",
                got=got_text,
                got_hex=hexadecimal(got),
                expected=digits(expected, 8 if is_alike else dtype.size),
                expected_hex=hexadecimal(convert(expected, dtype)),
                ratio=miss.ratio,
                inputs={
                    param.name: number_text(decode(np.asarray(value)).item(), BY_NUMPY[value.dtype])
                    for param, value in inputs
                },
            )
        )
    return tuple(elements)


def describe_misses(comparison: Comparison, worst: Sequence[Element]) -> str:
    statistics, row = comparison.statistics, comparison.limits.row
    if statistics.largest_error > row.cap:
        return f"The largest error, {statistics.largest_error:.3g}, is past the cap of {row.cap:g}."
    if not comparison.failing:
        return f"The mean relative error, {statistics.mere:.3g}, is not below {row.mean:.3g}."
    element, miss = worst[0], comparison.worst[0]
    distance = f" ({bound_used(miss.ratio)} the bound of {miss.bound:.3g})" if miss.ratio < UNBOUNDED else ""
    inputs = element.inputs_text
    return (
        f"{element.position} is {element.got}, expected {element.expected}{distance}; "
        f"{statistics.failed:,} of {statistics.checked:,} elements fail."
        + (f"\nInputs: {inputs}." if inputs else "")
    )


def diagnose(result: Result, evidence: Evidence, is_unwritten: bool) -> str:
    """Record how bad a failure is and what would explain it, and return that as lines of its message."""
    lines = []
    if not is_unwritten:
        result.passes_under = passing_tables(evidence)
        result.severity, grade = severity_of(result.passes_under)
        lines.append(grade)
    if recognised := recognise(evidence, is_unwritten):
        result.explanation, sign = recognised
        lines.append(f"Likely cause: {result.explanation}. {sign}")
    return "".join(f"\n{line}" for line in lines)


def error_map(call: Call, outputs: Sequence[Array], comparison: Comparison) -> ErrorMap | None:
    if not comparison.failing:
        return None
    output = comparison.worst[0].output
    failing = comparison.failing[output]
    counts = failing.reshape(-1, failing.shape[-1])
    areas = np.ones((1, 1), np.int64)
    for axis, most in ((1, _MAP_COLUMNS), (0, _MAP_ROWS)):
        length = counts.shape[axis]
        starts = np.arange(min(length, most)) * length // min(length, most)
        counts = np.add.reduceat(counts, starts, axis, dtype=np.int64)
        areas = areas * np.expand_dims(np.diff(starts, append=length), 1 - axis)
    shares = np.ceil(9 * counts / areas).astype(int)
    rows = ["".join(map(str, row)) for row in shares.tolist()]
    return ErrorMap(call.output_names[output], list(outputs[output].shape), rows)


def digits(value: Array, width: int) -> str:
    """Write enough digits to tell a result of `width` bytes from the exact value."""
    if value.dtype.kind in "biu":
        return str(value.view(np.uint8).item() if value.dtype.kind == "b" else value.item())
    return f"{value.item():.{17 if width > 4 else 9}g}"


def hexadecimal(value: Array) -> str:
    return "0x" + value.tobytes()[::-1].hex()
