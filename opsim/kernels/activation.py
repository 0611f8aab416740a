"""Activation functions."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.elementwise import elementwise
from opsim.kernels.untiled import array_kernel

elementwise("Tanh")(np.tanh)


@elementwise("Relu")
def relu(values: Array) -> Array:
    return np.where(values < 0, 0, values)


@elementwise("Sigmoid")
def sigmoid(values: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-values)))


@elementwise("Silu")
def silu(values: Array) -> Array:
    return np.asarray(values / (1 + np.exp(-values)))


@elementwise("Gelu")
def gelu(values: Array) -> Array:
    """x/2 * (1 + tanh(t)) is x / (1 + e^-2t), in which nothing cancels."""
    exponent = (values + 0.044715 * values * values * values) * -((8 / np.pi) ** 0.5)
    return np.asarray(values / (1 + np.exp(exponent)))


@array_kernel("GeluBackwardV2", is_elementwise=True)
def gelu_backward(gradient: Array, values: Array, approximate: str) -> Array:
    if approximate == "tanh":
        near = np.clip(values, -10, 10)  # Further out, the slope is 0 or 1.
        gate = 1 / (1 + np.exp(-1.5957691216 * near - 0.0713548163 * near**3))
        return np.asarray(gradient * gate * (1 + (1 - gate) * (1.5957691216 * near + 0.2140644488 * near**3)))
    # The tail of the normal distribution is formula 26.2.17 of Abramowitz and Stegun.
    density, base = 0.3989422804 * np.exp(-0.5 * values * values), 1 / (1 + 0.2316419 * np.abs(values))
    tail = density * np.polyval([1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.319381530, 0], base)
    return np.asarray(gradient * (np.where(values < 0, tail, 1 - tail) + values * density))
