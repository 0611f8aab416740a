"""The oracle of LeakyReluCustom, for `--reference reference.py:leaky_relu`."""

import numpy as np


def leaky_relu(x, negative_slope):
    return np.where(x > 0, x, x * negative_slope)
