"""Operators that accumulate. Their bounds hold for any order of addition."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference, is_integer


def _sizes(values: Values) -> Values:
    """Of the finite terms only: the others decide a sum by themselves, unless these overflow first."""
    sizes = np.asarray(np.abs(values))
    sizes[~np.isfinite(sizes)] = 0
    return sizes


class Carry(NamedTuple):
    """The terms of one lane that come before a part of it."""

    total: Any = 0
    magnitude: Any = 0
    terms: int = 0

    def plus(self, values: Values) -> "Carry":
        return Carry(
            self.total + values.sum(), self.magnitude + _sizes(values).sum(), self.terms + values.size
        )


def cumsum(
    arithmetic: Arithmetic,
    values: Values,
    axis: int,
    exclusive: bool,
    reverse: bool,
    carry: Carry | None = None,
) -> Reference:
    def scan(terms: Values) -> Values:
        lanes = np.moveaxis(terms, axis, 0)[:: -1 if reverse else 1]
        if exclusive:
            lanes = np.concatenate([np.zeros_like(lanes[:1]), lanes[:-1]])
        return np.moveaxis(np.add.accumulate(lanes, axis=0)[:: -1 if reverse else 1], 0, axis)

    total = scan(values) if carry is None else scan(values) + carry.total
    if is_integer(values):
        return Reference(total)
    magnitude = scan(_sizes(values))
    terms = scan(np.ones([length if index == axis else 1 for index, length in enumerate(values.shape)]))
    if carry is not None:
        magnitude, terms = magnitude + carry.magnitude, terms + carry.terms
    return Reference(
        total,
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
    if values.size == 0:
        # CANN fills in the empty sum, 0, and takes no logarithm of it.
        return Reference(total, is_exact=True)
    magnitude = np.reshape(_sizes(values).sum(axis=tuple(axes)), shape)
    roundings = arithmetic.sum_roundings(math.prod(values.shape[axis] for axis in axes), magnitude)
    error = arithmetic.growth(roundings) * magnitude
    share = np.nan_to_num(error / np.abs(total))
    return Reference(
        np.log(total),
        slack=np.log1p(share),
        slack_below=-np.log1p(-np.minimum(share, 1)),
        unjudged=((share >= 1) & np.isfinite(total)) | arithmetic.may_overflow(magnitude),
    )


def reduce_sum(arithmetic: Arithmetic, values: Values, axes: Sequence[int]) -> Reference:
    total = np.asarray(values.sum(axis=tuple(axes)))
    if is_integer(values):
        return Reference(total)
    magnitude, terms = _sizes(values).sum(axis=tuple(axes)), math.prod(values.shape[axis] for axis in axes)
    slack = arithmetic.slack(magnitude, 0) + arithmetic.flushed_terms(max(terms - 1, 0))
    roundings = arithmetic.sum_roundings(terms, magnitude)
    return Reference(total, magnitude, roundings, slack, unjudged=arithmetic.may_overflow(magnitude))


def mean(arithmetic: Arithmetic, values: Values, axes: Sequence[int], largest_sum: float) -> Reference:
    """A mean of integers truncates, and is judged only if it has terms and no sum can pass `largest_sum`."""
    total, terms = reduce_sum(arithmetic, values, axes), math.prod(values.shape[axis] for axis in axes)
    if is_integer(values):
        sizes = np.asarray(np.abs(values.astype(np.float64)).sum(axis=tuple(axes)))
        quotient = np.sign(total.value) * (np.abs(total.value) // max(terms, 1))
        return Reference(np.asarray(quotient), unjudged=np.asarray((sizes >= largest_sum) | (terms == 0)))
    # Each term may be scaled before the sum, which is then not exact.
    share = 1 / max(terms, 1)
    value = np.asarray(total.value / np.float64(terms))
    return Reference(
        value, total.magnitude * share, total.roundings + 1, total.slack * share, unjudged=total.unjudged
    )


def matmul(arithmetic: Arithmetic, left: Values, right: Values) -> Reference:
    terms, depth = np.asarray(_sizes(left) @ _sizes(right)), left.shape[-1]
    slack = arithmetic.slack(terms, 0, 1) + arithmetic.flushed_terms(depth)
    roundings = arithmetic.sum_roundings(depth, terms)
    return Reference(
        np.asarray(left @ right), terms, roundings, slack, unjudged=arithmetic.may_overflow(terms)
    )


def addmm(
    arithmetic: Arithmetic, bias: Values, left: Values, right: Values, beta: Values, alpha: Values
) -> Reference:
    """A factor of 0 drops its term, but where there is no product CANN multiplies by beta anyway."""
    shape, depth = (left.shape[0], right.shape[1]), left.shape[1]
    has_product = alpha != 0 and depth > 0
    has_bias = beta != 0 or not has_product
    shifted = np.broadcast_to(arithmetic.step("bias", beta * bias) if has_bias else 0.0, shape)
    slack = arithmetic.slack(np.abs(shifted), 3, "bias") if has_bias else 0.0
    if not has_product:
        return Reference(shifted, slack=slack)
    scaled = arithmetic.step("scaled", alpha * arithmetic.step("product", left @ right))
    terms = _sizes(left) @ _sizes(right)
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
        unjudged=arithmetic.may_overflow(terms * max(abs(alpha), 1) + _sizes(shifted)) | ~np.isfinite(alpha),
    )
