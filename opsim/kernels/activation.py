"""Activation functions."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.elementwise import elementwise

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
