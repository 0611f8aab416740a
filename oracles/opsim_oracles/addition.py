"""Sums of two elements."""

import numpy as np

from opsim_oracles.precision import Values
from opsim_oracles.reference import Arithmetic, Reference, is_integer


def add(arithmetic: Arithmetic, first: Values, second: Values, alpha: Values | None = None) -> Reference:
    product = second if alpha is None or alpha.item() == 1 else arithmetic.step("product", alpha * second)
    value = first + product
    if is_integer(value):
        return Reference(value)
    left, right = np.abs(first), np.abs(product)
    slack = arithmetic.slack(left, 0) + arithmetic.slack(right, 1, 2, "product") if arithmetic.narrow else 0.0
    # A complex product rounds in its own sum too.
    reference = Reference(value, left + right, 3 if value.dtype.kind == "c" else 2, slack)
    if arithmetic.is_float64 and product is not second:
        # Past the end of float64 a fused multiply-add knows more than this oracle does.
        reference.unjudged = np.isinf(product) & np.isfinite(second) & np.isfinite(alpha or 0)
    return reference
