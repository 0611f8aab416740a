"""The judge's acceptance rule for a case, as numbers that a standalone program can apply."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from opsim.dtypes import Array, DType, convert, decode
from opsim.shapes import Shape
from opsim_cases.expected import Oracle
from opsim_cases.model import tensors_in
from opsim_harness.backends.protocol import output_tensors
from opsim_harness.judging.acceptance import Acceptance, further_answers, like, unjudged_in
from opsim_harness.judging.jobs import Job
from opsim_harness.judging.tolerance import Limits, Table
from opsim_oracles.reference import Reference

UNJUDGED = -1.0  # in place of a bound


class Answers(NamedTuple):
    """Rows of float64: a value (two parts if complex, raw bits if an integer) and its bound."""

    shape: Shape  # the oracle's, for an output that the values size
    first: Array  # a row for each element
    others: Array  # further right answers, each after its element's number
    is_judged: bool  # not if only the oracle's predicate can tell which answers are right


def answers(job: Job, operands: Sequence[Any], table: Table) -> list[Answers]:
    """Work them out for each output tensor."""
    params = [param for param, _ in output_tensors(job.call)]
    outputs = tensors_in(*job.call.outputs)
    shapes = [out.shape for out in outputs]
    numbers = [_numbered(shape) for shape in shapes]
    firsts = [np.zeros((out.size, 3 if out.dtype.kind == "complex" else 2)) for out in outputs]
    others = [[np.zeros((0, first.shape[1] + 1))] for first in firsts]
    is_judged = [True] * len(outputs)
    if job.numerics is not None:
        limits_by_output = job.limits(table)
        for piece in job.op.split.pieces(job.call, operands):
            limits = limits_by_output[piece.output]
            oracle = Oracle(job.op, job.call, job.numerics, limits.unit, limits.may_flush)
            rule = Acceptance(limits, oracle.arithmetic, signed_zero=False)
            if params[piece.output].is_sized_by_values:
                # Such an output is one piece, since only the whole answer tells its shape.
                shapes[piece.output] = shape = np.shape(oracle.exact_answer(piece).value)
                numbers[piece.output] = _numbered(shape)
                firsts[piece.output] = firsts[piece.output][: math.prod(shape)]
            where, dtype = numbers[piece.output][piece.part], outputs[piece.output].dtype
            if oracle.exact_answer(piece).accepts:
                firsts[piece.output][where.reshape(-1), -1] = UNJUDGED
                is_judged[piece.output] = False
                continue
            best, *rest = (
                rows
                for each in (oracle.exact_answer(piece), *oracle.allowed_alternatives(piece))
                for final in _final_answers(each)
                for rows in _rows(rule, final, where, dtype)
            )
            firsts[piece.output][where.reshape(-1)] = best
            for rows in rest:
                is_same = (rows[:, :-1].view(np.int64) == best[:, :-1].view(np.int64)).all(axis=1)
                if dtype.is_integral:
                    rows[rows[:, -1] > 0, -1] = 0  # as in the judge, only the first answer has slack
                else:
                    is_same |= _is_within_allowance(rows, best, limits)
                is_new = (~is_same | (rows[:, -1] == UNJUDGED)) & (best[:, -1] != UNJUDGED)
                others[piece.output].append(np.column_stack([where.reshape(-1), rows])[is_new])
    return list(map(Answers, shapes, firsts, map(np.concatenate, others), is_judged))


def _is_within_allowance(rows: Array, best: Array, limits: Limits) -> Array:
    """Mark the answers that the oracle's own allowance already reaches, which need no row."""
    allowance = best[:, -1] - limits.row.rtol * np.abs(best[:, :-1]).sum(axis=1) - limits.row.atol
    return np.asarray((np.abs(rows[:, :-1] - best[:, :-1]).sum(axis=1) < allowance) & (best[:, 0] != 0))


def _numbered(shape: Shape) -> Array:
    return np.arange(math.prod(shape)).reshape(shape or (1,))


def _final_answers(reference: Reference) -> list[Reference]:
    """List a reference's answers with the bounds of a closer look, which a program cannot take later."""
    if reference.closer is None:
        return [reference, *further_answers(reference)]
    closer = reference.closer(None)
    return [closer, *further_answers(closer), reference, *further_answers(reference)]


def _rows(rule: Acceptance, reference: Reference, where: Array, dtype: DType) -> list[Array]:
    """Return the reference's own answer; then, for floats, the infinity that it may overflow to."""
    if dtype.is_integral:
        bits = like(decode(convert(reference.value, dtype)), where).astype(np.int64).view(np.float64)
        bound = like(np.asarray(reference.slack, np.float64), where)
        if reference.unjudged is not None:
            bound = np.where(like(reference.unjudged, where), UNJUDGED, bound)
        return [np.column_stack([bits.reshape(-1), bound.reshape(-1)])]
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
