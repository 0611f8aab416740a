"""Operators that accumulate. Their bounds hold for any order of addition."""

import math
from collections.abc import Sequence

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference, is_integer


def cumsum(arithmetic: Arithmetic, values: Values, axis: int, exclusive: bool, reverse: bool) -> Reference:
    def scan(terms: Values) -> Values:
        lanes = np.moveaxis(terms, axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            lanes = np.concatenate([np.zeros_like(lanes[:1]), lanes[:-1]])
        return np.moveaxis(np.add.accumulate(lanes, axis=0)[:: -1 if reverse else 1], 0, axis)

    if is_integer(values):
        return Reference(scan(values))
    magnitude = scan(np.abs(values))
    terms = scan(np.ones([length if index == axis else 1 for index, length in enumerate(values.shape)]))
    return Reference(
        scan(values),
        magnitude,
        arithmetic.sum_roundings(terms, magnitude),
        arithmetic.slack(magnitude, 0) + arithmetic.flushed_terms(np.maximum(terms - 1, 0)),
        unjudged=arithmetic.may_overflow(magnitude),
    )


def reduce_log_sum(
    arithmetic: Arithmetic, values: Values, axes: Sequence[int], shape: Sequence[int]
) -> Reference:
    """Accepts log(sum - error) to log(sum + error); a sum that could be zero is unjudged."""
    total = np.reshape(values.sum(axis=tuple(axes)), shape)
    value = np.log(total)
    if values.size == 0:
        # The logarithm of an empty sum is -inf, but CANN's host code fills in 0.
        return Reference(value, alternative=np.zeros_like(value))
    magnitude = np.reshape(np.abs(values).sum(axis=tuple(axes)), shape)
    roundings = arithmetic.sum_roundings(math.prod(values.shape[axis] for axis in axes), magnitude)
    error = arithmetic.growth(roundings) * magnitude
    share = np.nan_to_num(error / np.abs(total))
    return Reference(
        value,
        slack=np.log1p(share),
        slack_below=-np.log1p(-np.minimum(share, 1)),
        unjudged=((share >= 1) & np.isfinite(total)) | arithmetic.may_overflow(magnitude),
    )


def addmm(
    arithmetic: Arithmetic, bias: Values, left: Values, right: Values, beta: Values, alpha: Values
) -> Reference:
    """As in BLAS, a factor of 0 drops its term, whatever that holds."""
    shape, depth = (left.shape[0], right.shape[1]), left.shape[1]
    shifted = np.broadcast_to(arithmetic.step("bias", beta * bias) if beta != 0 else 0.0, shape)
    slack = arithmetic.slack(np.abs(shifted), 3, "bias") if beta != 0 else 0.0
    if alpha == 0 or depth == 0:
        return Reference(shifted, slack=slack, alternative=np.broadcast_to(beta * bias, shape))
    scaled = arithmetic.step("scaled", alpha * arithmetic.step("product", left @ right))
    terms = np.abs(left) @ np.abs(right)
    slack = slack + arithmetic.slack(np.abs(scaled), 4, "scaled")
    # A GEMM may start its accumulator from the bias, which then takes part in every rounding.
    accumulated = abs(alpha) * terms + np.abs(shifted)
    slack = slack + arithmetic.growth(arithmetic.sum_roundings(depth, accumulated)) * accumulated
    slack = slack + abs(alpha) * (
        arithmetic.slack(np.abs(scaled / alpha), "product")
        + arithmetic.slack(terms, 1, 2)
        + arithmetic.flushed_terms(depth)
    )
    return Reference(
        shifted + scaled,
        np.abs(shifted) + np.abs(scaled),
        2,
        slack,
        unjudged=arithmetic.may_overflow(terms * max(abs(alpha), 1) + np.abs(shifted)),
    )
