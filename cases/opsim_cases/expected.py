"""From a record's numerics to the oracle's answers: the wide one first, then each permitted narrow one."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEX64,
    COMPLEX128,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    UINT64,
    Array,
    DType,
    quantize,
)
from opsim_cases.model import Argument, ScalarSpec
from opsim_cases.record import Call, Numerics, Piece, Record
from opsim_oracles import precision
from opsim_oracles.precision import Precision
from opsim_oracles.reference import Arithmetic, Reference, Step

PRECISIONS = {
    FLOAT16: precision.FLOAT16,
    BFLOAT16: precision.BFLOAT16,
    FLOAT32: precision.FLOAT32,
    COMPLEX64: precision.FLOAT32,
    FLOAT64: precision.FLOAT64,
    COMPLEX128: precision.FLOAT64,
}
DOMAINS = {"bool": np.int64, "int": np.int64, "float": np.float64, "complex": np.complex128}
_PRECISION_BY_NUMPY = {dtype.numpy: found for dtype, found in PRECISIONS.items()}


@cache
def holds(target: DType, source: DType) -> bool:
    """Whether every value of `source` is a value of `target`."""
    if source.is_integral:
        low, high = source.bounds
        if target.is_integral:
            return bool(target.bounds[0] <= low and high <= target.bounds[1])
        return bool(max(-low, high) <= 2 ** PRECISIONS[target].digits)
    return not target.is_integral and PRECISIONS[target].holds(PRECISIONS[source])


def casts_to(dtype: DType, *operands: Argument, first: int = 0) -> dict[Step, Precision | DType]:
    """The positions of those operands that a cast to `dtype` would change."""
    changed: dict[Step, Precision | DType] = {}
    for position, operand in enumerate(operands, first):
        if holds(dtype, operand.dtype):
            continue
        value = operand.value if type(operand) is ScalarSpec else None
        if value is None or (value not in (0, 1) and quantize(value, dtype) != value and value == value):
            changed[position] = dtype
    return changed


def working_unit(compute: DType) -> float:
    """Devices work in float32 at least. In float64 the oracle's own roundings count as well."""
    return 2 * precision.FLOAT64.unit if compute in (FLOAT64, COMPLEX128) else precision.FLOAT32.unit


def widen(values: Array, domain: type) -> Array:
    if values.size > 256 and values.dtype == np.float16:
        values = _float16_table().take(values.view(np.uint16))
    return values.astype(domain, copy=False)


@cache
def _float16_table() -> Array:
    # A look-up is several times as fast as numpy's own conversion.
    return np.arange(1 << 16, dtype=np.uint16).view(np.float16).astype(np.float64)


class Oracle:
    """The right answers to one call."""

    def __init__(
        self, record: Record, call: Call, numerics: Numerics, unit: float, may_flush: bool = False
    ) -> None:
        self._record, self._call, self._numerics, self._may_flush = record, call, numerics, may_flush
        narrow = {
            step: PRECISIONS[to] if isinstance(to, DType) else to
            for step, to in numerics.narrow.items()
            if not (isinstance(to, DType) and to.is_integral)
        }
        self.arithmetic = Arithmetic(unit, narrow, (), numerics.quantum)
        self._operands: Sequence[Any] | None = None
        self._answers: list[Reference] = []

    def wide(self, piece: Piece) -> Reference:
        if piece.operands is not self._operands:
            self._operands, self._answers = (
                piece.operands,
                self._evaluate(piece.operands, self.arithmetic, (), False),
            )
        return self._answers[piece.result]

    def others(self, piece: Piece) -> Iterator[Reference]:
        """What a device may answer instead, by rounding early where it is allowed to."""
        yield from _with_alternative(self.wide(piece), only_alternative=True)
        steps = list(self._numerics.narrow)
        for count in range(len(steps) + 1):
            for rounded in itertools.combinations(steps, count):
                arithmetic = replace(self.arithmetic, rounded=self.arithmetic.narrow.keys() & rounded)
                for flush in (False, True) if self._may_flush else (False,):
                    if rounded or flush:
                        answers = self._evaluate(piece.operands, arithmetic, rounded, flush)
                        yield from _with_alternative(answers[piece.result])

    def _evaluate(
        self, operands: Sequence[Any], arithmetic: Arithmetic, rounded: Sequence[Step], flush: bool
    ) -> list[Reference]:
        compute, result, narrow = self._numerics.compute, self._numerics.result, self._numerics.narrow
        domain = np.uint64 if compute is UINT64 else DOMAINS[compute.kind]
        widened = []
        for position, operand in enumerate(operands):
            if isinstance(operand, np.ndarray):
                stored = _PRECISION_BY_NUMPY.get(operand.dtype) if flush else None
                if compute is BOOL or (position in rounded and compute.is_integral):
                    operand = operand.astype(compute.numpy)
                operand = widen(operand, domain)
                if stored:
                    operand = stored.flush(operand)
                if rounded:
                    operand = arithmetic.step(position, operand)
            widened.append(operand)
        answer = self._record.reference(self._call, arithmetic, *widened)
        answers = answer if isinstance(answer, list) else [answer]
        if result.is_integral and answers[0].value.dtype.kind in "biu":
            wrap = narrow["wrap"] if "wrap" in rounded else result
            assert isinstance(wrap, DType)
            answers[0].value = answers[0].value.astype(wrap.numpy)
        return answers


def _with_alternative(reference: Reference, only_alternative: bool = False) -> Iterator[Reference]:
    if not only_alternative:
        yield reference
    if reference.alternative is not None:
        yield replace(reference, value=reference.alternative)
