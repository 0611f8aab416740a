"""The steps of optimizers, which update weights and their state in place."""

from typing import Any

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.untiled import array_kernel


@array_kernel("ApplyAdamW", is_elementwise=True)
def apply_adam_w(var: Array, m: Array, v: Array, *others: Any) -> tuple[Array, Array, Array]:
    power1, power2, lr, decay, beta1, beta2, eps, grad, max_grad_norm, amsgrad, maximize = others
    m = m * beta1 - (beta1 - 1) * (-grad if maximize else grad)
    v = v * beta2 - (beta2 - 1) * grad * grad
    root = np.sqrt((np.maximum(v, max_grad_norm) if amsgrad else v) / (1 - power2 * beta2))
    return var * (1 - lr * decay) + lr / (power1 * beta1 - 1) * m / (root + eps), m, v
