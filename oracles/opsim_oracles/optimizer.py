"""The steps of optimizers, which update weights and their state in place."""

from typing import Any

import numpy as np

from opsim_oracles.precision import Values


def adam_w(var: Values, m: Values, v: Values, *others: Any) -> tuple[Values, Values, Values]:
    """The powers are those of the step before. The maximum of amsgrad is used, but stored nowhere."""
    power1, power2, lr, decay, beta1, beta2, eps, grad, max_grad_norm, amsgrad, maximize = others
    mean = beta1 * m + (1 - beta1) * (-grad if maximize else grad)
    square = beta2 * v + (1 - beta2) * grad**2
    spread = np.sqrt((np.maximum(max_grad_norm, square) if amsgrad else square) / (1 - power2 * beta2))
    return (1 - lr * decay) * var - lr * (mean / (1 - power1 * beta1)) / (spread + eps), mean, square
