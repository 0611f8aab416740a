import numpy as np

from opsim_harness.plugin import (
    FLOAT16,
    FLOAT32,
    Unary,
    array_kernel,
    bounded,
    check_contract,
    declare,
    implements,
    launch,
    register,
)

declare("aclnnSoftsign", "const aclTensor *self, aclTensor *out")
formula = array_kernel("Softsign")(lambda x: x / (1 + np.abs(x)))
register(Unary("softsign", ("aclnnSoftsign",), bounded(formula), takes=[FLOAT32, FLOAT16]))


@implements("aclnnSoftsign")
def first_phase(plan, x, out):
    check_contract(plan)
    launch(plan, "Softsign")
