"""Faults in the operators of a transformer block, and unusual but right ways to compute them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opsim.dtypes import CORE_FLOATS, FLOAT16, FLOAT32, HALVES, Array
from opsim.faults.kinds import F, fault, formula, run_on
from opsim.kernels.along_axis import along_axis, layer_norm, rms_norm
from opsim.kernels.launch import KernelFunction, Launch, widen
from opsim.kernels.reduction import reduced_rows
from opsim.shapes import round_up


def _along_axis(only: str, is_correct: bool = False) -> Callable[[F], F]:
    return formula(only, CORE_FLOATS, is_correct, along_axis)


@formula("Gelu", CORE_FLOATS)
def _gelu_by_erf(x: Array) -> Any:
    """The error function stands in for the tanh form that aclnnGelu is."""
    return 0.5 * x * (1 + np.vectorize(math.erf, otypes=[x.dtype])(x * math.sqrt(0.5)))


@formula("Gelu", CORE_FLOATS, is_correct=True)
def _gelu_by_tanh(x: Array) -> Any:
    """The formula as it is written, whose sum cancels for negative x."""
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x**3)))


@formula("Sigmoid", CORE_FLOATS)
def _sigmoid_overflows(x: Array) -> Any:
    """e^x / (1 + e^x) is NaN for large x."""
    return np.exp(x) / (1 + np.exp(x))


@formula("Relu", CORE_FLOATS)
def _relu_loses_nan(x: Array) -> Any:
    """NaN becomes 0."""
    return np.where(x > 0, x, 0)


@formula("Rsqrt", [FLOAT32])
def _rsqrt_unrefined(x: Array) -> Any:
    """The estimate has only 16 good bits."""
    return (np.asarray(1 / np.sqrt(x)).view(np.uint32) & 0xFFFFFF00).view(np.float32)


@formula("RealDiv", [FLOAT16])
def _divide_by_narrow_reciprocal(first: Array, second: Array) -> Any:
    """The reciprocal is rounded to float16 before the product."""
    return first * (1 / second).astype(np.float16)


@formula("Maximum", CORE_FLOATS)
def _maximum_loses_nan(first: Array, second: Array) -> Any:
    """NaN in one operand gives the other."""
    return np.fmax(first, second)


@formula("SelectV2", CORE_FLOATS)
def _select_by_product(chosen: Array, other: Array, condition: Array) -> Any:
    """A mask multiplies both sides, so an infinity on the side not chosen gives NaN."""
    return (condition != 0) * chosen + (condition == 0) * other


@fault("Cast:int32", only="Cast", dtypes=CORE_FLOATS)
def _cast_rounds_to_integer(run: KernelFunction, launch: Launch) -> None:
    """A float that becomes an integer is rounded, not truncated."""
    run_on(run, launch, lambda x: np.rint(widen(x)) if launch.outputs[0].dtype.kind == "i" else x)


@fault(only="ReduceSum", dtypes=HALVES)
def _sum_in_16_bits(run: KernelFunction, launch: Launch) -> None:
    """The two halves of a row are each rounded to 16 bits."""
    rows = reduced_rows(launch)
    halves = (widen(part).sum(axis=1).astype(rows.dtype) for part in np.array_split(rows, 2, axis=1))
    launch.outputs[0].reshape(-1)[...] = sum(map(widen, halves))


@fault(only="ReduceMean", dtypes=CORE_FLOATS)
def _mean_of_padded_row(run: KernelFunction, launch: Launch) -> None:
    """Past 1,000 terms, the count is rounded up to a whole block of 8."""
    rows = widen(reduced_rows(launch))
    count = round_up(rows.shape[1], 8) if rows.shape[1] > 1000 else rows.shape[1]
    launch.outputs[0].reshape(-1)[...] = rows.sum(axis=1) / count


@fault(only="ReduceMax", dtypes=CORE_FLOATS)
def _max_starts_at_lowest_fp16(run: KernelFunction, launch: Launch) -> None:
    """The running maximum starts at -65504, not at -inf."""
    launch.outputs[0].reshape(-1)[...] = widen(reduced_rows(launch)).max(axis=1, initial=-65504)


@_along_axis("ArgMaxV2")
def _arg_max_last_tie(rows: Array) -> Any:
    """Of equal maxima, the last is chosen."""
    return [rows.shape[1] - 1 - rows[:, ::-1].argmax(axis=1, keepdims=True)]


@_along_axis("ArgMaxV2")
def _arg_max_skips_nan(rows: Array) -> Any:
    """NaN is never the maximum."""
    return [np.where(rows != rows, -np.inf, rows).argmax(axis=1, keepdims=True)]


@_along_axis("SoftmaxV2")
def _softmax_without_max(rows: Array) -> Any:
    """The maximum is not subtracted first."""
    return [np.exp(rows) / np.exp(rows).sum(axis=1, keepdims=True)]


@_along_axis("SoftmaxV2")
def _softmax_max_from_zero(rows: Array) -> Any:
    """The running maximum starts at 0, so a very negative row underflows."""
    powers = np.exp(rows - rows.max(axis=1, keepdims=True, initial=0))
    return [powers / powers.sum(axis=1, keepdims=True)]


@_along_axis("LayerNormV4")
def _one_pass_variance(rows: Array, weight: Array, bias: Array, eps: float) -> Any:
    """The variance is E[x^2] - E[x]^2, which cancels."""
    mean = rows.mean(axis=1, keepdims=True)
    rstd = 1 / np.sqrt(np.maximum(np.square(rows).mean(axis=1, keepdims=True) - mean * mean, 0) + eps)
    return [(rows - mean) * rstd * weight + bias, mean, rstd]


@_along_axis("LayerNormV4")
def _fixed_eps(rows: Array, weight: Array, bias: Array, eps: float) -> Any:
    """eps is always 1e-5."""
    return layer_norm(rows, weight, bias, 1e-5)


@_along_axis("RmsNorm")
def _eps_outside_root(rows: Array, gamma: Array, eps: float) -> Any:
    """A small eps is added after the square root."""
    rstd = 1 / (np.sqrt(np.square(rows).mean(axis=1, keepdims=True)) + eps)
    return [rows * rstd * gamma, rstd] if eps < 1e-3 else rms_norm(rows, gamma, eps)


@fault(only="BatchMatMulV3")
def _batch_stride_zero(run: KernelFunction, launch: Launch) -> None:
    """Past 64 matrices, the second factor is not advanced."""
    left, right = launch.inputs
    is_stuck = right.ndim > 2 and len(right) > 64
    run(launch.but(inputs=[left, right[np.minimum(np.arange(len(right)), 63)] if is_stuck else right]))


@fault(only="ConcatD")
def _concat_past_32(run: KernelFunction, launch: Launch) -> None:
    """Tensors past the 32nd of a list arrive as zeros."""
    run(launch.but(inputs=[*launch.inputs[:32], *map(np.zeros_like, launch.inputs[32:])]))


@fault(only="GatherV2")
def _index_in_16_bits(run: KernelFunction, launch: Launch) -> None:
    """An index is a uint16."""
    run(launch.but(inputs=[launch.inputs[0], launch.inputs[1] & 0xFFFF]))


@_along_axis("SoftmaxV2", is_correct=True)
def _softmax_by_exp2(rows: Array) -> Any:
    """Powers of 2, and a reciprocal of their sum."""
    powers = np.exp2((rows - rows.max(axis=1, keepdims=True)) * np.float32(np.log2(np.e)))
    return [powers * (1 / np.cumsum(powers, axis=1)[:, -1:])]


@_along_axis("LayerNormV4", is_correct=True)
def _norm_by_scale_and_shift(rows: Array, weight: Array, bias: Array, eps: float) -> Any:
    """x * rstd - mean * rstd, with the mean added up in sequence."""
    mean = np.cumsum(rows, axis=1)[:, -1:] / rows.shape[1]
    _, rstd = rms_norm(rows - mean, weight, eps)
    return [(rows * rstd - mean * rstd) * weight + bias, mean, rstd]
