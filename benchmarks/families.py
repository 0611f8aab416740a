"""One call of each family, as a case and in plain numpy. Shapes are of `rows` by `columns`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class Family(NamedTuple):
    api: str
    dtype: str
    args: Callable  # of tensor(), rows and columns: the inputs, as in a case file
    numpy: Callable  # of the input tensors


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def layer_norm(x, weight, bias):
    return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * weight + bias


def gelu(x):
    """numpy has no erf, so the usual approximation stands in."""
    return 0.5 * x * (1 + np.tanh(0.7978845608 * (x + 0.044715 * x * x * x)))


def reduced(axis, dtype):
    return lambda t, r, c: {"self": t(r, c), "dims": [axis], "keepDims": False, "dtype": dtype}


FAMILIES = {
    "sigmoid": Family(
        "aclnnSigmoid", "bfloat16", lambda t, r, c: {"self": t(r, c)}, lambda x: 1 / (1 + np.exp(-x))
    ),
    "gelu": Family("aclnnGelu", "float32", lambda t, r, c: {"self": t(r, c)}, gelu),
    "relu": Family("aclnnRelu", "float16", lambda t, r, c: {"self": t(r, c)}, lambda x: np.maximum(x, 0)),
    "div": Family("aclnnDiv", "float16", lambda t, r, c: {"self": t(r, c), "other": t(c)}, np.divide),
    "mul": Family("aclnnMul", "int64", lambda t, r, c: {"self": t(r, c), "other": t(r, 1)}, np.multiply),
    "pow": Family(
        "aclnnPowTensorTensor",
        "float32",
        lambda t, r, c: {"self": t(r, c, range=[0.5, 4]), "exponent": t(r, c)},
        np.power,
    ),
    "cast": Family("aclnnCast", "float32", lambda t, r, c: {"self": t(r, c), "dtype": "float16"}, np.float16),
    "where": Family(
        "aclnnSWhere",
        "float32",
        lambda t, r, c: {"condition": t(r, c, dtype="bool"), "self": t(r, c), "other": t(c)},
        np.where,
    ),
    "sum-rows": Family("aclnnReduceSum", "float16", reduced(1, "float16"), lambda x: x.sum(1)),
    "sum-columns": Family("aclnnReduceSum", "float32", reduced(0, "float32"), lambda x: x.sum(0)),
    "argmax": Family(
        "aclnnArgMax",
        "float32",
        lambda t, r, c: {"self": t(r, c), "dim": 1, "keepdim": False},
        lambda x: x.argmax(1),
    ),
    "cumsum": Family(
        "aclnnCumsum",
        "float32",
        lambda t, r, c: {"self": t(r, c), "dim": 0, "dtype": "float32"},
        lambda x: x.cumsum(0),
    ),
    "softmax": Family("aclnnSoftmax", "bfloat16", lambda t, r, c: {"self": t(r, c), "dim": 1}, softmax),
    "layer-norm": Family(
        "aclnnLayerNorm",
        "float16",
        lambda t, r, c: {
            "input": t(r, c),
            "normalizedShape": [c],
            "weightOptional": t(c),
            "biasOptional": t(c),
            "eps": 1e-5,
        },
        layer_norm,
    ),
    "matmul": Family(
        "aclnnMatmul",
        "bfloat16",
        lambda t, r, c: {"self": t(r, c // 4), "mat2": t(c // 4, r), "cubeMathType": 0},
        np.matmul,
    ),
    "foreach": Family(
        "aclnnForeachMinimumScalarV2",
        "float32",
        lambda t, r, c: {"x": [t(r, c // 3)] * 3, "scalar": {"dtype": "float32", "value": 1.5}},
        lambda *each: [np.minimum(x, 1.5) for x in each],
    ),
    "cat": Family(
        "aclnnCat",
        "int16",
        lambda t, r, c: {"tensors": [t(r, c // 3)] * 3, "dim": 1},
        lambda *each: np.concatenate(each, 1),
    ),
    "embedding": Family(
        "aclnnEmbedding",
        "float16",
        lambda t, r, c: {"weight": t(r, c), "indices": t(r, dtype="int64", range=[0, r - 1])},
        lambda weight, indices: weight[indices],
    ),
}


def case(name, number, rows, columns):
    family = FAMILIES[name]

    def tensor(*shape, **details):
        return {"dtype": family.dtype, "shape": list(shape), **details}

    return {"id": f"{name}-{number}", "api": family.api, "args": family.args(tensor, rows, columns)}
