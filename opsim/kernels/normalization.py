"""Softmax and the norms."""

import numpy as np

from opsim.dtypes import Array
from opsim.kernels.along_axis import axis_kernel


@axis_kernel("SoftmaxV2")
def softmax(rows: Array) -> list[Array]:
    powers = np.exp(rows - rows.max(axis=1, keepdims=True))
    return [powers / powers.sum(axis=1, keepdims=True)]


@axis_kernel("LayerNormV4")
def layer_norm(rows: Array, weight: Array, bias: Array, eps: float) -> list[Array]:
    mean = rows.mean(axis=1, keepdims=True)
    scaled, rstd = rms_norm(rows - mean, weight, eps)
    return [scaled + bias, mean, rstd]


@axis_kernel("RmsNorm")
def rms_norm(rows: Array, gamma: Array, eps: float) -> list[Array]:
    rstd = 1 / np.sqrt(np.square(rows).mean(axis=1, keepdims=True) + eps)
    return [rows * rstd * gamma, rstd]
