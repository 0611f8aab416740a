"""The judge's acceptance rule for a case, as numbers that a standalone program can apply."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from opsim.dtypes import Array, DType
from opsim_cases.expected import Oracle
from opsim_cases.model import tensors_in
from opsim_harness.judging.acceptance import Acceptance, further_answers, like, unjudged_in
from opsim_harness.judging.jobs import Job
from opsim_harness.judging.tolerance import Table
from opsim_oracles.reference import Reference

UNJUDGED = -1.0  # in place of a bound


class Answers(NamedTuple):
    """Rows of float64: a value (two parts if complex, raw bits if an integer) and its bound."""

    first: Array  # a row for each element
    others: Array  # further right answers, each after its element's number


def answers(job: Job, operands: Sequence[Any], table: Table) -> list[Answers]:
    """One for each output tensor."""
    outputs = tensors_in(*job.call.outputs)
    numbers = [np.arange(out.size).reshape(out.shape or (1,)) for out in outputs]
    firsts = [np.zeros((out.size, 3 if out.dtype.kind == "complex" else 2)) for out in outputs]
    others = [[np.zeros((0, first.shape[1] + 1))] for first in firsts]
    if job.numerics is not None:
        limits_by_output = job.limits(table)
        for piece in job.op.split.pieces(job.call, operands):
            limits = limits_by_output[piece.output]
            oracle = Oracle(job.op, job.call, job.numerics, limits.unit, limits.may_flush)
            rule = Acceptance(limits, oracle.arithmetic, signed_zero=False)
            where, dtype = numbers[piece.output][piece.part], outputs[piece.output].dtype
            best, *rest = (
                rows
                for each in (oracle.wide(piece), *oracle.others(piece))
                for final in _final_answers(each)
                for rows in _rows(rule, final, where, dtype)
            )
            firsts[piece.output][where.reshape(-1)] = best
            for rows in rest:
                is_same = (rows[:, :-1].view(np.int64) == best[:, :-1].view(np.int64)).all(axis=1)
                # An answer that the oracle's own allowance already reaches needs no row.
                allowance = best[:, -1] - limits.row.rtol * np.abs(best[:, :-1]).sum(axis=1) - limits.row.atol
                is_same |= (np.abs(rows[:, :-1] - best[:, :-1]).sum(axis=1) < allowance) & (best[:, 0] != 0)
                is_new = (~is_same | (rows[:, -1] == UNJUDGED)) & (best[:, -1] != UNJUDGED)
                others[piece.output].append(np.column_stack([where.reshape(-1), rows])[is_new])
    return [Answers(first, np.concatenate(more)) for first, more in zip(firsts, others)]


def _final_answers(reference: Reference) -> list[Reference]:
    """List a reference's answers with the bounds of a closer look, which a program cannot take later."""
    if reference.closer is None:
        return [reference, *further_answers(reference)]
    closer = reference.closer(None)
    return [closer, *further_answers(closer), reference, *further_answers(reference)]


def _rows(rule: Acceptance, reference: Reference, where: Array, dtype: DType) -> list[Array]:
    """The reference's own answer; then, for floats, the infinity that it may overflow to."""
    if dtype.is_integral:
        bits = like(reference.value.astype(dtype.numpy), where).astype(np.int64).view(np.float64)
        bound = np.where(
            False if reference.unjudged is None else like(reference.unjudged, where), UNJUDGED, 0.0
        )
        return [np.column_stack([bits.reshape(-1), np.broadcast_to(bound, where.shape).reshape(-1)])]
    # Where the bound differs on the two sides, the one below is the wider.
    measured = rule.measure_plainly(np.full(where.shape, -np.inf), reference)
    value = measured.value.astype(np.complex128 if dtype.kind == "complex" else np.float64)
    bound = np.where(
        unjudged_in(reference, measured, where), UNJUDGED, np.nan_to_num(measured.bound, posinf=0)
    )
    infinity = np.copysign(np.inf, value.real).astype(value.dtype)
    overflowed = np.where(
        np.isfinite(value) & rule.accepts(infinity, replace(measured, error=np.abs(infinity))),
        infinity,
        value,
    )
    return [
        np.column_stack([each.reshape(-1, 1).view(np.float64), bound.reshape(-1)])
        for each in (value, overflowed)
    ]
