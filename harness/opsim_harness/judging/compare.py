"""Outputs against the oracle, a cache-sized piece at a time."""

import enum
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import astuple

from opsim.contracts.call import Call
from opsim.dtypes import Array, decode
from opsim.shapes import Shape
from opsim_cases.expected import Oracle
from opsim_cases.op import Numerics, Op
from opsim_cases.precisions import widen, widen_alone, working_unit
from opsim_cases.splits import Piece
from opsim_harness.judging.acceptance import NO_ERROR, Acceptance, Measured, like, unjudged_in
from opsim_harness.judging.statistics import Statistics, largest
from opsim_harness.judging.tolerance import Limits
from opsim_oracles.reference import Reference
from opsim_reports.model import UNBOUNDED

WORST_KEPT = 5
Oracles = dict[tuple[float, bool], Oracle]  # of one call, by the working precision and whether it may flush
# Once glibc has seen a block of this size freed, it keeps smaller ones for reuse. Otherwise each piece's
# temporaries go back to the kernel and are cleared again, which makes a comparison five times as slow.
np.empty(30 << 20, np.uint8)


class Depth(enum.Enum):
    VERDICT = enum.auto()  # stop once it is certain, and gather no figures
    MISSES = enum.auto()
    EVERYTHING = enum.auto()  # also the expected values, and the worst elements even if they pass


class Miss(NamedTuple):
    ratio: float
    output: int
    position: Shape
    expected: Any
    bound: float


class Comparison:
    """One call's outputs, judged each under its own limits, as their pieces are added."""

    def __init__(
        self,
        op: Op,
        call: Call,
        numerics: Numerics,
        outputs: Sequence[Array],
        limits: Sequence[Limits],
        signed_zero: bool,
        depth: Depth,
        oracles: Oracles,
    ) -> None:
        self.expected: dict[int, Array] = {}
        self._is_detailed, self._keeps_misses = depth is Depth.EVERYTHING, depth is not Depth.VERDICT
        self.limits = (
            limits[0] if limits[0].precision else next((each for each in limits if each.precision), limits[0])
        )
        self.statistics = Statistics(self.limits, has_figures=depth is not Depth.VERDICT)
        self.failing: dict[int, Array] = {}  # a mask for each output that has a miss
        self.worst: list[Miss] = []
        self.wrong_shape = ""  # what is wrong with the shape of an output that the values size
        self.method = ""  # how the bound was estimated, unless it was derived
        self.fails_predicate = False
        self._outputs, self._signed_zero = outputs, signed_zero
        self._call, self._each_output_limits = call, limits
        working = self.limits.unit or working_unit(numerics.compute), self.limits.may_flush
        if working not in oracles:
            oracles[working] = Oracle(op, call, numerics, *working)
        self._oracle = oracles[working]

    def add(self, piece: Piece) -> bool:
        """Judge one piece, and tell whether the next is wanted."""
        own = self.statistics.piece_limits = self._each_output_limits[piece.output]
        self._rule = Acceptance(own, self._oracle.arithmetic, self._signed_zero)
        if piece.output in self._call.outputs_sized_by_values and not self._has_right_shape(piece):
            return False
        actual = _part_of(self._outputs[piece.output], piece)
        if not actual.size:
            return True
        answer = self._oracle.exact_answer(piece)
        self.method = self.method or answer.method
        if answer.accepts:
            self._compare_by_predicate(piece, actual)
        elif own.precision is None:
            self._compare_integers(piece, actual)
        else:
            self._compare_floats(piece, actual)
        if self._keeps_misses:
            return True
        return not self.statistics.is_past(self.limits.row, sum(each.size for each in self._outputs))

    @property
    def passed(self) -> bool:
        return self.statistics.meets(self.limits.row)

    def _has_right_shape(self, piece: Piece) -> bool:
        """Judge the shape as one more element."""
        got, expected = self._outputs[piece.output].shape, self._oracle.exact_answer(piece).value.shape
        if got != expected:
            name = self._call.output_names[piece.output]
            self.wrong_shape = (
                f"After the launch {name} has the shape {list(got)}, expected {list(expected)}."
            )
        is_right = int(got == expected)
        self.statistics.add_special(is_right, 1 - is_right, 1 - is_right, unjudged=0, has_non_zero=True)
        return got == expected

    def _compare_by_predicate(self, piece: Piece, actual: Array) -> None:
        """Let the oracle say which elements are right. Its own value is only one of the right answers."""
        exact = self._oracle.exact_answer(piece)
        assert exact.accepts is not None
        outputs = [widen_alone(_part_of(each, piece)) for each in self._outputs]
        try:
            wrong = ~np.broadcast_to(exact.accepts(*outputs), actual.shape)
        except IndexError:
            wrong = np.ones(actual.shape, bool)  # The device gave an index that is out of range.
        got = outputs[piece.output]
        expected = np.where(wrong, like(exact.value, got), got)
        failed = int(np.count_nonzero(wrong))
        self.fails_predicate |= failed > 0
        self.statistics.add_special(got.size - failed, failed, failed, unjudged=0, has_non_zero=True)
        if self._is_detailed or failed:
            self._keep_worst(piece, wrong, np.where(wrong, UNBOUNDED, 0), expected, np.zeros(got.shape))

    def _compare_integers(self, piece: Piece, actual: Array) -> None:
        # A bool is compared as its byte, since numpy would take any non-zero byte for true.
        got = actual.view(np.uint8) if actual.dtype.kind == "b" else actual
        exact = self._oracle.exact_answer(piece)
        expected = like(exact.value.astype(actual.dtype, copy=False), got)
        wrong = got != expected
        if np.count_nonzero(exact.slack) and wrong.any():
            # Beside a rounding tie, the integer on the other side is right too.
            wrong &= ~(
                np.abs(got.astype(np.float64) - like(exact.value, got)) <= like(np.asarray(exact.slack), got)
            )
        if exact.unjudged is not None:
            wrong &= ~exact.unjudged
        for other in self._oracle.allowed_alternatives(piece) if np.count_nonzero(wrong) else ():
            wrong &= got != other.value.astype(actual.dtype)
            if other.unjudged is not None:
                wrong &= ~other.unjudged
        unjudged = 0 if exact.unjudged is None else int(np.count_nonzero(like(exact.unjudged, got)))
        self.statistics.add_integers(got, expected, wrong, unjudged)
        if self._is_detailed or (self.statistics.failed and wrong.any()):
            self._keep_worst(piece, wrong, np.where(wrong, UNBOUNDED, 0), expected, np.zeros(got.shape))

    def _compare_floats(self, piece: Piece, actual: Array) -> None:
        exact = self._oracle.exact_answer(piece)
        actual = decode(actual)
        got = widen(actual, np.complex128 if actual.dtype.kind == "c" else np.float64)
        if got.dtype.kind == "c" and exact.value.dtype.kind != "c":
            got = np.where(got.imag == 0, got.real, np.where(np.isnan(exact.value), 0, np.nan))
        measured = self._rule.measure(got, exact)
        ratio = measured.error / measured.bound
        worst = largest(ratio)
        is_plain = not (self._signed_zero or self._is_detailed) and (
            exact.unjudged is None or not exact.unjudged.any()
        )
        if worst <= 1 and is_plain and largest(measured.bound) < math.inf:
            self.statistics.add(measured.size, measured.error, measured.bound, worst)
        else:
            self._compare_carefully(piece, got, exact, measured)

    def _compare_carefully(self, piece: Piece, got: Array, exact: Reference, measured: Measured) -> None:
        """Judge a piece with special values, unjudged elements, or errors past the exact answer's bound."""
        value, size, error, bound = (np.array(like(array, got)) for array in astuple(measured)[:4])
        unjudged = unjudged_in(exact, measured, got)
        accepted = self._rule.accepts(got, measured) | unjudged
        for other in () if accepted.all() else self._oracle.allowed_alternatives(piece):
            candidate = self._rule.measure(got, other)
            undecided = ~accepted & unjudged_in(other, candidate, got)
            better = ~accepted & self._rule.accepts(got, candidate)
            for array, replacement in zip((value, size, error, bound), astuple(candidate)):
                np.copyto(array, replacement, where=better)
            unjudged |= undecided & ~better
            accepted |= better | undecided
            if accepted.all():
                break
        is_number = np.isfinite(error) & ~unjudged
        bound[np.isnan(bound)] = NO_ERROR
        ratio = np.minimum(
            np.where(is_number & (accepted | (error > bound)), error / bound, np.inf), UNBOUNDED
        )
        if is_number.any():
            self.statistics.add(
                size[is_number], error[is_number], bound[is_number], largest(ratio[is_number])
            )
        self.statistics.add_special(
            matched=int(np.count_nonzero(~is_number & ~unjudged & accepted)),
            mismatched=int(np.count_nonzero(~is_number & ~accepted)),
            failed=int(np.count_nonzero(~accepted)),
            unjudged=int(np.count_nonzero(unjudged)),
            has_non_zero=bool((~np.isfinite(value) & ~unjudged).any()),
        )
        if self._is_detailed or not accepted.all():
            self._keep_worst(piece, ~accepted, np.where(is_number | ~accepted, ratio, 0), value, bound)

    def _keep_worst(self, piece: Piece, wrong: Array, ratio: Array, expected: Array, bound: Array) -> None:
        if not self._keeps_misses:
            return
        shape = self._outputs[piece.output].shape
        if self._is_detailed:
            self.expected.setdefault(piece.output, np.zeros(shape or (1,), expected.dtype))[piece.part] = (
                expected
            )
        if wrong.any():
            self.failing.setdefault(piece.output, np.zeros(shape or (1,), bool))[piece.part] = wrong
        listed = wrong | self._is_detailed
        scores = np.where(listed, ratio, -1).reshape(-1)
        origin = [cut.start for cut in piece.part] + [0] * wrong.ndim
        for _ in range(min(WORST_KEPT, int(np.count_nonzero(listed)))):
            flat = int(scores.argmax())
            local = np.unravel_index(flat, wrong.shape)
            index = tuple(int(at + start) for at, start in zip(local, origin))[: len(shape)]
            self.worst.append(
                Miss(float(scores[flat]), piece.output, index, expected[local], float(bound[local]))
            )
            scores[flat] = -1
        self.worst.sort(key=lambda miss: -miss.ratio)
        del self.worst[WORST_KEPT:]


def exact_element(
    op: Op, call: Call, numerics: Numerics, operands: Sequence[Any], outputs: Sequence[Array], place: Miss
) -> Any:
    """Ask the oracle for only the piece that holds one element. Give NaN if the answer has another size."""
    for piece in op.split.pieces(call, operands):
        starts = [cut.start or 0 for cut in piece.part] + [0] * len(place.position)
        index = tuple(at - start for at, start in zip(place.position, starts)) or (0,)
        actual = _part_of(outputs[piece.output], piece)
        if piece.output == place.output and all(0 <= at < length for at, length in zip(index, actual.shape)):
            value = Oracle(op, call, numerics, working_unit(numerics.compute)).exact_answer(piece).value
            if piece.output in call.outputs_sized_by_values and value.shape != actual.shape:
                break
            return like(value, actual)[index]
    return math.nan


def _part_of(output: Array, piece: Piece) -> Array:
    """Cut out a piece. Another output that a predicate reads may have fewer axes, as a row's scale has."""
    return (output if output.ndim else output.reshape(1))[piece.part[: max(output.ndim, 1)]]
