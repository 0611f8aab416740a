"""Matrix products. The factors may arrive in any float dtype, and are widened a part at a time."""

from dataclasses import replace

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Amount, Arithmetic, Reference, widened
from opsim_oracles.summation import Terms, allow_overflow, bounded_sums, finite_sizes, overflowed_sums

_PART_ELEMENTS = 1 << 21
_LEAST_PART_DEPTH = 64


def matmul(arithmetic: Arithmetic, left: Values, right: Values) -> Reference:
    (total, magnitude), depth = _products(left, right), left.shape[-1]
    slack = arithmetic.slack(magnitude, 0, 1) + arithmetic.flushed_terms(depth)
    overflowed = overflowed_sums(arithmetic, total, magnitude)

    def answer(roundings: Amount) -> Reference:
        return allow_overflow(arithmetic, Reference(total, magnitude, roundings, slack), overflowed)

    return bounded_sums(arithmetic, depth, lambda: Terms.of_product(left, right), total, magnitude, answer)


def addmm(
    arithmetic: Arithmetic, bias: Values, left: Values, right: Values, beta: Values, alpha: Values
) -> Reference:
    """A factor of 0 drops its term, but where there is no product CANN multiplies by beta anyway."""
    shape, depth = (left.shape[0], right.shape[1]), left.shape[1]
    has_product = alpha != 0 and depth > 0
    has_bias = beta != 0 or not has_product
    shifted = np.broadcast_to(arithmetic.step("bias", beta * widened(bias)) if has_bias else 0.0, shape)
    slack = arithmetic.slack(np.abs(shifted), 3, "bias") if has_bias else 0.0
    if not has_product:
        return Reference(shifted, slack=slack)
    product, sizes = _products(left, right)
    scaled = arithmetic.step("scaled", alpha * arithmetic.step("product", product))
    slack = slack + arithmetic.slack(np.abs(scaled), 4, "scaled")
    slack = slack + abs(alpha) * (
        arithmetic.slack(np.abs(scaled / alpha), "product")
        + arithmetic.slack(sizes, 1, 2)
        + arithmetic.flushed_terms(depth)
    )
    # A GEMM may start its accumulator from the bias, which then takes part in every rounding.
    accumulated = abs(alpha) * sizes + finite_sizes(shifted)
    value, magnitude = shifted + scaled, np.abs(shifted) + np.abs(scaled)
    overflowed = [shifted + alpha * each for each in overflowed_sums(arithmetic, product, sizes)]
    if np.isfinite(alpha):
        overflowed += overflowed_sums(arithmetic, value, accumulated)
    else:
        # A GEMM that scales each tile adds infinities of both signs, and rounding may turn a product's sign.
        may_turn = np.abs(product) <= arithmetic.growth(depth) * sizes + arithmetic.slack(sizes, 1, 2)
        overflowed += [np.where(may_turn, shifted + sign * alpha, value) for sign in (1, -1)]
        overflowed.append(np.full(shape, np.nan))

    def terms() -> Terms:
        plain = Terms.of_product(left, right)
        return replace(plain, factors=[*plain.factors, np.asarray(alpha)], start=shifted, may_be_scaled=True)

    def answer(roundings: Amount) -> Reference:
        reference = Reference(value, magnitude, 2, slack + arithmetic.growth(roundings) * accumulated)
        return allow_overflow(arithmetic, reference, overflowed)

    return bounded_sums(arithmetic, depth, terms, magnitude, accumulated, answer)


def _products(left: Values, right: Values) -> tuple[Values, Values]:
    """Return the product of the factors and that of their sizes, walking the depth in parts."""
    depth = left.shape[-1]
    # Parts much smaller than the result would spend their time on adding to it.
    results = (left.size // max(depth, 1)) * (right.shape[-1] if right.ndim > 1 else 1)
    step = max(depth * max(_PART_ELEMENTS, 4 * results) // max(left.size, right.size, 1), _LEAST_PART_DEPTH)

    def part(start: int) -> tuple[Values, Values]:
        cut = slice(start, start + step)
        rows, columns = (
            widened(left[..., cut]),
            widened(right[cut] if right.ndim == 1 else right[..., cut, :]),
        )
        return np.asarray(rows @ columns), np.asarray(finite_sizes(rows) @ finite_sizes(columns))

    total, magnitude = part(0)
    for start in range(step, depth, step):
        more, more_magnitude = part(start)
        total += more
        magnitude += more_magnitude
    return total, magnitude
