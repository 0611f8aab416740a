"""A fused operator with an attribute, an optional input and two outputs."""

import numpy as np

from opsim_harness.plugin import Fused, array_kernel, check_contract, declare, implements, launch, register

declare(
    "aclnnResidualNorm",
    "const aclTensor* x, const aclTensor* residualOptional, double epsilon, aclTensor* y, aclTensor* rstd",
    writes="y rstd",
)


def formula(x, residual, epsilon):
    if not x.ndim or (residual is not None and residual.shape != x.shape):
        raise ValueError("x needs an axis, and residual its shape")
    total = x if residual is None else x + residual
    rstd = 1 / np.sqrt(np.mean(total * total, axis=-1, keepdims=True) + epsilon)
    return total * rstd, rstd


register(
    Fused(
        "residual_norm",
        "aclnnResidualNorm",
        formula,
        takes=["float32"],
        shapes=[{"x": (5, 37), "residualOptional": (5, 37)}, {"x": (2, 3, 64)}],
        attributes={"epsilon": [1e-6, 0.5]},
    )
)

# The rest lets it run on the simulator too; --backend acl does not need it.
array_kernel("ResidualNorm")(formula)


@implements("aclnnResidualNorm")
def first_phase(plan, *arguments):
    check_contract(plan)
    launch(plan, "ResidualNorm")
