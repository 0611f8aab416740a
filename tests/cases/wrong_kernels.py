"""Kernels that are wrong only in one corner, each as `make(NAME)` for `--backend`."""

import ml_dtypes
import numpy as np


def _floats(*arrays):
    if any(each.dtype != np.float32 or not each.size or not each.ndim for each in arrays):
        raise NotImplementedError("only float32 tensors with elements")
    return [each.astype(np.float64) for each in arrays]


def _softmax(spoil):
    def kernel(source, dim):
        rows = np.moveaxis(*_floats(source), dim, -1)
        powers = np.exp(rows - rows.max(-1, keepdims=True))
        out = powers / powers.sum(-1, keepdims=True)
        spoil(out, rows, dim % source.ndim)
        return np.moveaxis(out, -1, dim)

    return kernel


def _one_rank_and_axis(out, rows, dim):
    if (rows.ndim, dim) == (5, 2):
        out[...] = out[..., ::-1].copy()


def _masked_block(out, rows, dim):
    if rows.shape[-1] > 1024:
        out[np.isneginf(rows[..., :1024]).all(-1)] = np.nan


def _inner_axis_in_16_bits(out, rows, dim):
    if (rows.ndim, dim) == (3, 1):
        out[:, 1 << 16 :] = 0


def _one_tile(left, right, math_type):
    out = np.matmul(*_floats(left, right))
    out[8:, 128:, 128:] = 0
    return out


def _epsilon_floor(source, gamma, epsilon):
    rows, scale = _floats(source, gamma)
    axes = tuple(range(-gamma.ndim, 0))
    rstd = ((rows * rows).mean(axes, keepdims=True) + max(epsilon, 1e-12)) ** -0.5
    return rows * rstd * scale, rstd


def _loses_last_element(source, dim, keep):
    _floats(source)
    is_long = source.shape[dim] > 1 << 16
    return (np.delete(source, -1, dim) if is_long else source).argmax(dim, keepdims=keep)


def _index_in_float32(weight, indices):
    return weight[np.minimum(indices.astype(np.float32).astype(np.int64), len(weight) - 1)]


def _rounds_nan_away(source, dtype):
    if source.dtype != np.float32 or dtype != ml_dtypes.bfloat16:
        raise NotImplementedError("only float32 to bfloat16")
    bits = source.view(np.uint32)
    rounded = (bits + 0x7FFF + (bits >> 16 & 1)) >> 16
    return np.asarray(rounded).astype(np.uint16).view(dtype)


def _overflows_early(source, dtype):
    if source.dtype != np.float32 or dtype != np.float16:
        raise NotImplementedError("only float32 to float16")
    return np.where(np.abs(source) > 65519, source * np.inf, source).astype(dtype)


# By name: the suite, the entry point, the kernel, and a part of the ids of the cases in its corner.
KERNELS = {
    "one-rank-and-axis": ("softmax", "aclnnSoftmax", _softmax(_one_rank_and_axis), "/2x3x4x2x5/"),
    "masked-block": ("softmax", "aclnnSoftmax", _softmax(_masked_block), "/placed-minus-inf"),
    "inner-axis-in-16-bits": ("softmax", "aclnnSoftmax", _softmax(_inner_axis_in_16_bits), "x66001/"),
    "one-tile": ("matmul", "aclnnBatchMatMul", _one_tile, "/shape/fp32/11x"),
    "epsilon-floor": ("rms_norm", "aclnnRmsNorm", _epsilon_floor, "epsilon=0"),
    "loses-last-element": ("arg_max", "aclnnArgMax", _loses_last_element, "/past-24-bits/"),
    "index-in-float32": ("embedding", "aclnnEmbedding", _index_in_float32, "/last-rows/"),
    "rounds-nan-away": ("cast", "aclnnCast", _rounds_nan_away, "/signalling-nans/"),
    "overflows-early": ("cast", "aclnnCast", _overflows_early, "/boundaries/"),
}


def make(name):
    _, api, kernel, _ = KERNELS[name]
    return {api: kernel}
