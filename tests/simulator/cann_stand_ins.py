"""Devices that behave as CANN's chips do, and some that do not, as back ends of functions."""

import math

import numpy as np

SMALLEST_NORMAL = 2.0**-126


def kept(values, dtype=np.float32):
    """Round to `dtype` as a saturating chip does."""
    return np.nan_to_num(np.asarray(values).astype(dtype))


def wide(values):
    return np.asarray(values).astype(np.float32)


def flushed(values):
    return np.where(np.abs(wide(values)) < SMALLEST_NORMAL, wide(values) * 0, wide(values))


def tanh_form(x):
    return 0.5 * x * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


def logistic_form(x):
    return x / (1 + np.exp((x * x * x + x * (1 / 0.044715)) * (-1.595769121 * 0.044715)))


GELU_AS_DOCUMENTED = {"aclnnGelu": lambda x: tanh_form(x.astype(np.float64))}
GELU_IN_FLOAT32 = {"aclnnGelu": lambda x: tanh_form(wide(x))}
GELU_AS_LOGISTIC = {"aclnnGelu": lambda x: logistic_form(wide(x))}

SATURATING = {
    "aclnnMul": lambda a, b: kept(wide(a) * wide(b), a.dtype),
    "aclnnAdd": lambda a, b, alpha: kept(wide(a) + kept(wide(b) * alpha, a.dtype), a.dtype),
    "aclnnLog": lambda x: kept(np.log(wide(kept(x, x.dtype))), x.dtype),
    "aclnnRsqrt": lambda x: kept(1 / kept(np.sqrt(wide(x))), x.dtype),
    "aclnnSilu": lambda x: kept(wide(x) / (1 + kept(np.exp(-wide(x)))), x.dtype),
    "aclnnCast": kept,
    "aclnnReduceSum": lambda x, dims, keep, dtype: kept(wide(x).sum(), dtype),
}
SATURATING_TOO_LOW = {
    name: lambda *args, right=function: np.clip(right(*args), -6e4, 6e4)
    for name, function in SATURATING.items()
}

FLUSHING = {
    "aclnnLog": lambda x: np.log(flushed(x)),
    "aclnnRsqrt": lambda x: 1 / np.sqrt(flushed(x)),
    "aclnnDiv": lambda a, b: flushed(a) / flushed(b),
    "aclnnMul": lambda a, b: flushed(a) * flushed(b),
    "aclnnAbs": lambda x: np.abs(flushed(x)),
}
