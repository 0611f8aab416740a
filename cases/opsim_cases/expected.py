"""From a call's numerics to the oracle's answers: the exact one first, then each that is also allowed."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import BOOL, BY_NUMPY, CORE_FLOATS, FLOAT32, HALVES, UINT64, Array, DType
from opsim_cases.casts import unpromised
from opsim_cases.model import ScalarSpec, TensorSpec, tensors_in
from opsim_cases.op import Numerics, Op
from opsim_cases.precisions import DOMAINS, PRECISIONS, holds, widen, widen_alone, working_unit
from opsim_cases.splits import Golden, Piece
from opsim_oracles import precision
from opsim_oracles.precision import Precision
from opsim_oracles.reference import Arithmetic, Reference, Step

Reading = Callable[[Precision, Array], Array]  # how a device takes the values of an input of that precision
_PRECISION_BY_NUMPY = {dtype.numpy: found for dtype, found in PRECISIONS.items()}


class Oracle:
    """The right answers to one call."""

    def __init__(self, op: Op, call: Call, numerics: Numerics, unit: float, may_flush: bool = False) -> None:
        self._op, self._call, self._numerics, self._may_flush = op, call, numerics, may_flush
        narrow = {
            step: PRECISIONS[to] if isinstance(to, DType) else to
            for step, to in numerics.allowed_roundings.items()
            if not (isinstance(to, DType) and to.is_integral)
        }
        self.arithmetic = Arithmetic(
            unit or working_unit(numerics.compute), narrow, (), numerics.term_granularity
        )
        self._operands: Sequence[Any] | None = None
        self._answers: list[Reference] = []

    def exact_answer(self, piece: Piece) -> Reference:
        """Return the answer with no rounding on the way."""
        if piece.operands is not self._operands:
            self._operands, self._answers = piece.operands, self._evaluate(piece.operands, self.arithmetic)
        answer = self._answers[piece.result]
        if answer.accepts is not None:
            answer = replace(answer, accepts=partial(self._accepts_any, piece, answer.accepts))
        return answer if piece.golden is None else _with_golden(answer, piece.golden)

    def allowed_alternatives(self, piece: Piece) -> Iterator[Reference]:
        """Yield what a device may answer instead: by rounding early, flushing, or saturating."""
        exact, out = self.exact_answer(piece), tensors_in(*self._call.outputs)[piece.output].dtype
        result = out if piece.output else self._numerics.result
        for number, answer in enumerate(self._evaluations(piece)):
            for each in _with_alternative(answer):
                if number or each is not exact:
                    yield each
                if each.is_exact and out in HALVES and not holds(FLOAT32, result):
                    # Cast reaches 16 bits through float32.
                    yield replace(each, value=precision.FLOAT32.round(each.value.astype(np.float64)))
                if self._call.soc.saturates and not out.is_integral:
                    for stage in (out,) if result is out or result.is_integral else (out, result):
                        yield from _saturated(each, PRECISIONS[stage], PRECISIONS[out])
        if (limited := unpromised(exact.value, result, out, self._call.soc)) is not None:
            yield replace(exact, unjudged=limited)
        if self._call.soc.saturates and not (self._op.split.is_elementwise or exact.is_exact):
            # A NaN becomes 0 at whichever step meets it first, and the later steps go on from there.
            yield replace(exact, unjudged=np.isnan(exact.value))

    def _accepts_any(self, piece: Piece, accepts: Callable[..., Any], *outputs: Array) -> Any:
        """Apply the wide answer's predicate, and then that of each other way to evaluate the call."""
        is_right = accepts(*outputs)
        for other in () if np.all(is_right) else itertools.islice(self._evaluations(piece), 1, None):
            if other.accepts is not None:
                is_right = is_right | other.accepts(*outputs)
        return is_right

    def _evaluations(self, piece: Piece) -> Iterator[Reference]:
        """Yield the exact answer, then one for each choice of narrow steps and way to read the inputs."""
        yield self.exact_answer(piece)
        steps, modes = list(self._numerics.allowed_roundings), self._modes(piece)
        for count in range(len(steps) + 1):
            for rounded in itertools.combinations(steps, count):
                for reading, saturates in modes:
                    if rounded or reading or saturates:
                        floats = self.arithmetic.narrow.keys() & rounded
                        arithmetic = replace(self.arithmetic, rounded=floats, saturates=saturates)
                        answer = self._evaluate(piece.operands, arithmetic, rounded, reading)[piece.result]
                        yield answer if piece.golden is None else _with_golden(answer, piece.golden)

    def _modes(self, piece: Piece) -> list[tuple[Reading | None, bool]]:
        """List each way in which the chip may read its inputs, with whether its steps then saturate."""
        soc, compute = self._call.soc, self._numerics.compute
        modes: list[tuple[Reading | None, bool]] = [(None, False)]
        if self._may_flush:
            modes.append((Precision.flush, False))
        elif soc.flushes_subnormals and self._op.may_flush and compute in CORE_FLOATS:
            exact = self.exact_answer(piece)
            if exact.value.dtype.kind == "f" and not exact.is_exact:
                modes.append((_flush_in_float32, False))
        if soc.saturates and not compute.is_integral:
            modes += [(None, True), (Precision.saturate, True)]
            # An infinite input may first be cast to the dtype of the computation, or widened to float32.
            for stage in dict.fromkeys((PRECISIONS[compute], precision.FLOAT32)):
                modes.append((partial(_saturate_in, stage), True))
        return modes

    def _evaluate(
        self,
        operands: Sequence[Any],
        arithmetic: Arithmetic,
        rounded: Sequence[Step] = (),
        reading: Reading | None = None,
    ) -> list[Reference]:
        widened = [
            self._prepare(position, operand, arithmetic, rounded, reading)
            for position, operand in enumerate(operands)
        ]
        answer = self._op.oracle(self._call, arithmetic, *widened)
        answers, result = answer if isinstance(answer, list) else [answer], self._numerics.result
        if result.is_integral and answers[0].value.dtype.kind in "biu":
            wrap = self._numerics.allowed_roundings["wrap"] if "wrap" in rounded else result
            assert isinstance(wrap, DType)
            answers[0].value = answers[0].value.astype(wrap.numpy)
        return answers

    def _prepare(
        self,
        position: int,
        operand: Any,
        arithmetic: Arithmetic,
        rounded: Sequence[Step],
        reading: Reading | None,
    ) -> Any:
        """Widen an operand, and apply what this evaluation does to it on its way into the kernel."""
        if not isinstance(operand, np.ndarray):
            return widen_alone(operand)
        compute, stored = self._numerics.compute, _PRECISION_BY_NUMPY.get(operand.dtype)
        if self._op.widens_in_parts and not (rounded or reading) and _is_large_float(operand, compute):
            return operand
        is_scalar = not operand.ndim and self._is_scalar(position)
        if self._numerics.promotes or (is_scalar and not compute.is_integral):
            if compute is BOOL or (position in rounded and compute.is_integral):
                operand = operand.astype(compute.numpy)
            operand = widen(operand, np.uint64 if compute is UINT64 else DOMAINS[compute.kind])
        else:
            operand = widen_alone(operand)
        if reading and stored:
            operand = reading(stored, operand)
        if position in arithmetic.rounded:
            if self._numerics.allowed_roundings[position] in HALVES and self._is_tensor(position):
                operand = precision.FLOAT32.round(operand)
            operand = arithmetic.step(position, operand)
        return operand

    def _is_tensor(self, position: int) -> bool:
        """Tell whether the device casts this operand, through float32; the host rounds a scalar."""
        inputs = self._call.inputs
        return position < len(inputs) and type(inputs[position]) is TensorSpec

    def _is_scalar(self, position: int) -> bool:
        """Tell whether this operand is an aclScalar, which an inexact computation reads as its own kind."""
        inputs = self._call.inputs
        return position < len(inputs) and type(inputs[position]) is ScalarSpec


def _is_large_float(operand: Any, compute: DType) -> bool:
    is_large = isinstance(operand, np.ndarray) and operand.size > 1 << 20
    return is_large and compute in CORE_FLOATS and BY_NUMPY[operand.dtype] in CORE_FLOATS


def _with_golden(own: Reference, golden: Golden) -> Reference:
    """Take a case's own values. The oracle still supplies the bound, widened by their errors."""
    value = widen_alone(golden.values)
    value = value.reshape(own.value.shape) if value.size == own.value.size else value
    slack = 2 * own.slack + (golden.unit * np.abs(value) if golden.unit else 0)
    answer = Reference(value, own.magnitude, 2 * own.roundings, slack, is_exact=own.is_exact)
    if closer := own.closer:
        answer.closer = lambda misses: _with_golden(closer(misses), golden)
    return answer


def _with_alternative(reference: Reference) -> Iterator[Reference]:
    yield reference
    if reference.alternative is not None:
        yield replace(reference, value=reference.alternative)


def _flush_in_float32(stored: Precision, values: Array) -> Array:
    """Kernels widen their inputs first, which makes a float16 subnormal a normal number."""
    return precision.FLOAT32.flush(values)


def _saturate_in(stage: Precision, stored: Precision, values: Array) -> Array:
    return np.where(np.isfinite(values), values, stage.saturate(values))


def _saturated(reference: Reference, stage: Precision, out: Precision) -> Iterator[Reference]:
    """Yield the answer as it leaves a saturating `stage` and then the output, if that changes it."""
    value = reference.value.astype(np.result_type(reference.value, np.float64))
    kept = out.saturate(stage.saturate(value))
    is_changed = kept != value
    if not is_changed.any():
        return
    # The error that the steps may make says nothing about the number that replaces their result.
    saturated = replace(
        reference,
        value=kept,
        magnitude=np.where(is_changed, 0, reference.magnitude),
        slack=np.where(is_changed, 0, reference.slack),
    )
    if reference.slack_below is not None:
        saturated.slack_below = np.where(is_changed, 0, reference.slack_below)
    if value.dtype.kind == "c":
        # Which part of a complex number overflows, or becomes NaN, depends on how it was computed.
        saturated.unjudged = is_changed
    yield saturated
    if np.isnan(value).any():
        yield replace(saturated, value=np.where(np.isnan(value), -0.0, kept))
