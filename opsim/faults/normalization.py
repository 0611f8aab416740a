"""Faults in softmax and the norms, and unusual but right ways to compute them."""

from typing import Any

import numpy as np

from opsim.dtypes import HALVES, Array
from opsim.faults.kinds import fault, formula_along_axis
from opsim.kernels.along_axis import along_axis
from opsim.kernels.launch import KernelFunction, Launch, widen
from opsim.kernels.normalization import layer_norm, rms_norm


@fault(only="RmsNorm", dtypes=HALVES)
def _rms_sum_in_16_bits(run: KernelFunction, launch: Launch) -> None:
    """The mean of the squares is kept in the 16-bit dtype."""

    def compute(rows: Array, gamma: Array, eps: float) -> list[Array]:
        mean = np.square(rows).mean(axis=1, keepdims=True).astype(launch.inputs[0].dtype)
        rstd = 1 / np.sqrt(widen(mean) + eps)
        return [rows * rstd * gamma, rstd]

    along_axis(compute)(launch)


@formula_along_axis("SoftmaxV2")
def _softmax_without_max(rows: Array) -> Any:
    """The maximum is not subtracted first."""
    return [np.exp(rows) / np.exp(rows).sum(axis=1, keepdims=True)]


@formula_along_axis("SoftmaxV2")
def _softmax_max_from_zero(rows: Array) -> Any:
    """The running maximum starts at 0, so a very negative row underflows."""
    powers = np.exp(rows - rows.max(axis=1, keepdims=True, initial=0))
    return [powers / powers.sum(axis=1, keepdims=True)]


@formula_along_axis("LayerNormV4")
def _one_pass_variance(rows: Array, weight: Array, bias: Array, eps: float) -> Any:
    """The variance is E[x^2] - E[x]^2, which cancels."""
    mean = rows.mean(axis=1, keepdims=True)
    rstd = 1 / np.sqrt(np.maximum(np.square(rows).mean(axis=1, keepdims=True) - mean * mean, 0) + eps)
    return [(rows - mean) * rstd * weight + bias, mean, rstd]


@formula_along_axis("LayerNormV4")
def _fixed_eps(rows: Array, weight: Array, bias: Array, eps: float) -> Any:
    """eps is always 1e-5."""
    return layer_norm(rows, weight, bias, 1e-5)


@formula_along_axis("RmsNorm")
def _eps_outside_root(rows: Array, gamma: Array, eps: float) -> Any:
    """A small eps is added after the square root."""
    rstd = 1 / (np.sqrt(np.square(rows).mean(axis=1, keepdims=True)) + eps)
    return [rows * rstd * gamma, rstd] if eps < 1e-3 else rms_norm(rows, gamma, eps)


@fault(only="RmsNorm", dtypes=HALVES, is_correct=True)
def _rms_rounds_before_gamma(run: KernelFunction, launch: Launch) -> None:
    """x * rstd is rounded to 16 bits before gamma multiplies it, as in one of the vendor's kernels."""
    source, gamma = launch.inputs
    run(launch.but(inputs=[source, np.ones_like(gamma)]))
    normalized = launch.outputs[0]
    normalized[...] = widen(normalized) * widen(gamma)


@formula_along_axis("SoftmaxV2", is_correct=True)
def _softmax_by_exp2(rows: Array) -> Any:
    """The powers are of 2, and are multiplied by the reciprocal of their sum."""
    powers = np.exp2((rows - rows.max(axis=1, keepdims=True)) * np.float32(np.log2(np.e)))
    return [powers * (1 / np.cumsum(powers, axis=1)[:, -1:])]


@formula_along_axis("LayerNormV4", is_correct=True)
def _norm_by_scale_and_shift(rows: Array, weight: Array, bias: Array, eps: float) -> Any:
    """The result is x * rstd - mean * rstd, with the mean added up in sequence."""
    mean = np.cumsum(rows, axis=1)[:, -1:] / rows.shape[1]
    _, rstd = rms_norm(rows - mean, weight, eps)
    return [(rows * rstd - mean * rstd) * weight + bias, mean, rstd]
