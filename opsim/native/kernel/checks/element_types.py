"""Dtypes and cast modes that the chip lacks. Dead branches name many, so only calls that run are checked."""

from collections.abc import Iterable

from opsim.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT4, INT8, INT16, INT32, INT64, UINT8, DType
from opsim.native.kernel.checks.reporting import Check, Rule
from opsim.native.kernel.events import Core, Flow, Instruction

_EXACT = ("CAST_NONE",)
_ROUNDING = ("CAST_RINT", "CAST_FLOOR", "CAST_CEIL", "CAST_ROUND", "CAST_TRUNC")
_EITHER = _ROUNDING + _EXACT

# The modes of each conversion, by its source and then its destination.
CAST_MODES: dict[DType, dict[DType, tuple[str, ...]]] = {
    INT4: {FLOAT16: _EXACT},
    INT8: {FLOAT16: _EXACT},
    UINT8: {FLOAT16: _EXACT},
    INT16: {FLOAT16: _EITHER, FLOAT32: _EXACT},
    # The conversion to half applies the scale of SetDeqScale, and ignores its mode.
    INT32: {FLOAT16: (*_EITHER, "CAST_ODD"), FLOAT32: _EITHER, INT16: _EXACT, INT64: _EXACT},
    INT64: {INT32: _EXACT, FLOAT32: _ROUNDING},
    FLOAT16: {
        FLOAT32: _EXACT,
        INT32: _ROUNDING,
        INT16: _ROUNDING,
        INT8: _EITHER,
        UINT8: _EITHER,
        INT4: _EITHER,
    },
    BFLOAT16: {FLOAT32: _EXACT, INT32: _ROUNDING},
    FLOAT32: {
        FLOAT16: (*_EITHER, "CAST_ODD"),
        BFLOAT16: _ROUNDING,
        FLOAT32: _ROUNDING,
        INT16: _ROUNDING,
        INT32: _ROUNDING,
        INT64: _ROUNDING,
    },
}


class ElementTypes(Check):
    def instruction(self, core: Core, instruction: Instruction) -> None:
        operation = instruction.operation
        if not instruction.writes:
            return
        if operation.name == "Cast":
            self._check_cast(instruction)
        elif operation.dtypes:
            dtype = _operand_dtype(instruction)
            if dtype not in operation.dtypes:
                self._report_dtype(instruction, dtype)
            elif operation.flow is Flow.COMPARE and dtype is INT32:
                self._check_integer_comparison(instruction)

    def _report_dtype(self, instruction: Instruction, dtype: DType) -> None:
        operation = instruction.operation
        self.reporter.finding(
            Rule.DTYPE,
            instruction.place,
            f"{operation.name} does not take {dtype} on this chip; it takes {_listed(operation.dtypes)}.",
            f"Convert the data to one of those first, or take {dtype} out of the OpDef.",
        )

    def _check_integer_comparison(self, instruction: Instruction) -> None:
        mode = instruction.arguments["cmpMode"]
        if mode != "EQ":
            self.reporter.finding(
                Rule.DTYPE,
                instruction.place,
                f"{instruction.operation.name} takes int32 only with CMPMODE::EQ on this chip, not {mode}.",
                "Compare as float32, or compare the Min or the Max of the two with one of them for equality.",
            )

    def _check_cast(self, instruction: Instruction) -> None:
        arguments = instruction.arguments
        source, destination, mode = arguments["dtype"], arguments["dstDtype"], arguments["roundMode"]
        modes = CAST_MODES.get(source, {}).get(destination)
        if modes is None:
            self.reporter.finding(
                Rule.DTYPE,
                instruction.place,
                f"Cast does not convert {source} to {destination} on this chip.",
                _way_to_convert(source, destination),
            )
        elif mode not in modes:
            self.reporter.finding(
                Rule.CAST_MODE,
                instruction.place,
                f"Cast from {source} to {destination} does not take {mode} on this chip.",
                "Leave the Cast out, or use Adds with 0 to copy."
                if source is destination and mode in _EXACT
                else f"Use {_listed(modes)}.",
            )


def _operand_dtype(instruction: Instruction) -> DType:
    for access in instruction.reads:
        if access.role == "data":
            return access.dtype
    return instruction.writes[0].dtype


def _way_to_convert(source: DType, destination: DType) -> str:
    if source is destination:
        return "Leave the Cast out, or copy with DataCopy."
    for between in CAST_MODES.get(source, ()):
        if destination in CAST_MODES[between]:
            return f"Cast to {between} first."
    return f"Go through other dtypes, or take {source} or {destination} out of the OpDef."


def _listed(items: Iterable[object]) -> str:
    *others, last = map(str, items)
    return f"{', '.join(others)} or {last}" if others else last
