"""A failed comparison, and the means to repeat it with something changed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from opsim.dtypes import BY_NUMPY, Array, DType, decode
from opsim_cases.precisions import widen
from opsim_harness.judging.compare import Comparison, Depth, Oracles, exact_element
from opsim_harness.judging.jobs import Job
from opsim_harness.judging.tolerance import Table


class NoAnswer(Exception):
    """The oracle does not take operands that were changed. A user's formula need not."""


def compare_outputs(
    job: Job, operands: Sequence[Any], outputs: Sequence[Array], table: Table, depth: Depth
) -> Comparison:
    return compare_under_each(job, operands, outputs, [table], depth)[0]


def compare_under_each(
    job: Job, operands: Sequence[Any], outputs: Sequence[Array], tables: Sequence[Table], depth: Depth
) -> list[Comparison]:
    """Judge the outputs under several tables at once, so that the oracle answers each piece only once."""
    assert job.numerics is not None
    oracles: Oracles = {}
    comparisons = unfinished = [
        Comparison(
            job.op,
            job.call,
            job.numerics,
            outputs,
            job.limits(table),
            job.case.expect.signed_zero,
            depth,
            oracles,
        )
        for table in tables
    ]
    for piece in job.op.split.pieces(job.call, operands):
        unfinished = [each for each in unfinished if each.add(piece)]
        if not unfinished:
            break
    return comparisons


@dataclass(kw_only=True)
class Evidence:
    """What any device shows: its inputs and outputs. Arrays are of the output that has the worst element."""

    job: Job
    operands: Sequence[Any]
    outputs: Sequence[Array]
    table: Table
    comparison: Comparison

    def compare(
        self,
        *,
        operands: Sequence[Any] | None = None,
        outputs: Sequence[Array] | None = None,
        table: Table | None = None,
        depth: Depth = Depth.VERDICT,
    ) -> Comparison:
        try:
            return compare_outputs(
                self.job, operands or self.operands, outputs or self.outputs, table or self.table, depth
            )
        except Exception as error:
            if operands is None or operands is self.operands:
                raise
            raise NoAnswer from error

    def brings_worst_closer(self, operands: Sequence[Any]) -> bool:
        """Tell whether other operands move the answer toward the worst element, which is quick to find."""
        job, worst = self.job, self.comparison.worst[0]
        assert job.numerics is not None
        try:
            answer = exact_element(job.op, job.call, job.numerics, operands, self.outputs, worst)
        except Exception as error:
            raise NoAnswer from error
        got = self.got[worst.position or 0]
        return bool(not np.isfinite(got) or abs(got - answer) < abs(got - worst.expected))

    def passes(self, *, operands: Sequence[Any] | None = None, table: Table | None = None) -> bool:
        """Tell whether the outputs pass after a change, under a bound that a plainly wrong answer fails."""
        comparison = self.compare(operands=operands, table=table)
        return comparison.passed and not comparison.statistics.is_inconclusive

    def answer_for(self, operands: Sequence[Any]) -> Array:
        expected = self.compare(operands=operands, depth=Depth.EVERYTHING).expected[self._position]
        return _as_numbers(expected)

    def with_operand(self, position: int, values: Array) -> list[Any]:
        return [*self.operands[:position], values, *self.operands[position + 1 :]]

    @property
    def is_elementwise(self) -> bool:
        return self.job.op.split.is_elementwise

    @cached_property
    def real_tensors(self) -> dict[int, Array]:
        """Find the inputs that hold floats, by position."""
        return {
            position: operand
            for position, operand in enumerate(self.operands)
            if isinstance(operand, np.ndarray) and operand.ndim and BY_NUMPY[operand.dtype].kind == "float"
        }

    @cached_property
    def dtype(self) -> DType:
        return BY_NUMPY[self.outputs[self._position].dtype]

    @cached_property
    def got(self) -> Array:
        return _as_numbers(np.atleast_1d(self.outputs[self._position]))

    @cached_property
    def expected(self) -> Array:
        return self.answer_for(self.operands)

    @cached_property
    def failing(self) -> Array:
        return self.comparison.failing[self._position]

    @cached_property
    def distinct_misses(self) -> int:
        """Count the different answers that were missed. Equal ones are one piece of evidence, not many."""
        return len(np.unique(self.expected[self.failing]))

    @property
    def _position(self) -> int:
        return self.comparison.worst[0].output


def _as_numbers(values: Array) -> Array:
    return widen(values, np.complex128 if decode(values).dtype.kind == "c" else np.float64)
