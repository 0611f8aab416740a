"""Op types that compute each element of the result from the matching elements of their inputs."""

import math
from collections.abc import Callable

import numpy as np

from opsim.dtypes import BOOL, COMPLEX64, COMPLEX128, CORE_FLOATS, FLOAT32, FLOAT64, Array, number_array
from opsim.kernels.activation import gelu_backward, sigmoid
from opsim.native.launches.conventions.table import Site, convention
from opsim.native.launches.conventions.work import NotModelled, Work, each_element, require
from opsim.nn.objects import Tensor

_NATURAL = -1.0  # the value of `base` that stands for e


def _divide_towards_zero(left: Array, right: Array) -> Array:
    if left.dtype.kind in "iu" and right.dtype.kind in "iu":
        return np.asarray((left - np.fmod(left, right)) // right)
    return np.asarray(np.trunc(left / right))


def _divide_downwards(left: Array, right: Array) -> Array:
    """Floats are divided and then rounded down, which is not always what numpy's `//` gives."""
    return np.asarray(left // right if left.dtype.kind in "iu" else np.floor(left / right))


# A name is that of a built-in kernel.
_OF_ONE_TENSOR: dict[str, str | Callable[..., Array]] = {
    **{name: name for name in ("Abs", "Cos", "Gelu", "Neg", "Relu", "Rsqrt", "Sigmoid", "Sign", "Sin")},
    **{name: name for name in ("Sqrt", "Square", "Tanh", "Trunc")},
    "Ceil": np.ceil,
    "Floor": np.floor,
    "LogicalNot": np.logical_not,
    "OnesLike": np.ones_like,
    "Reciprocal": np.reciprocal,
    "ZerosLike": np.zeros_like,
}
_OF_TWO_TENSORS: dict[str, str | Callable[..., Array]] = {
    **{name: name for name in ("Maximum", "Minimum", "Pow", "SqrtGrad", "Sub")},
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "FloorDiv": _divide_downwards,
    "FloorMod": np.mod,
    "LogicalAnd": np.logical_and,
    "LogicalOr": np.logical_or,
    "Mod": np.fmod,
    "Pows": "Pow",
}
_COMPARISONS = {
    "Equal": np.equal,
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
    "Less": np.less,
    "LessEqual": np.less_equal,
    "NotEqual": np.not_equal,
}


@convention(*_OF_ONE_TENSOR)
def of_one_tensor(site: Site, x: Tensor) -> Work:
    return each_element(_OF_ONE_TENSOR[site.op_type], x)


@convention(*_OF_TWO_TENSORS, reads_strides=True)
def of_two_tensors(site: Site, x1: Tensor, x2: Tensor) -> Work:
    if site.op_type.startswith("Bitwise"):
        require(x1.dtype.is_integral and x2.dtype.is_integral, "it takes only integers")
    return each_element(_OF_TWO_TENSORS[site.op_type], x1, x2)


@convention(*_COMPARISONS, reads_strides=True)
def compare(site: Site, x1: Tensor, x2: Tensor) -> Work:
    return each_element(_COMPARISONS[site.op_type], x1, x2, dtype=BOOL)


@convention("Add", "Mul", reads_strides=True)
def mixing_precisions(site: Site, x1: Tensor, x2: Tensor) -> Work:
    if _is_half_with_float32(x1, x2):
        return each_element(site.op_type, x1, x2, dtype=FLOAT32, alike=())
    return each_element(site.op_type, x1, x2)


def _is_half_with_float32(x1: Tensor, x2: Tensor) -> bool:
    dtypes = {x1.dtype, x2.dtype}
    return len(dtypes) == 2 and FLOAT32 in dtypes and dtypes <= set(CORE_FLOATS)


@convention("RealDiv", reads_strides=True)
def real_div(site: Site, x1: Tensor, x2: Tensor) -> Work:
    if not x1.dtype.is_integral:
        if _is_half_with_float32(x1, x2):
            return each_element("RealDiv", x1, x2, dtype=site.out_dtype, alike=())
        return each_element("RealDiv", x1, x2)
    if site.out_dtype is x1.dtype is not BOOL:
        return each_element(_divide_towards_zero, x1, x2)
    return each_element(lambda left, right: np.divide(left, right, dtype=np.float32), x1, x2, dtype=FLOAT32)


@convention("Div", reads_strides=True)
def div(site: Site, x1: Tensor, x2: Tensor) -> Work:
    return each_element(_divide_downwards if x1.dtype.kind == "int" else "RealDiv", x1, x2)


@convention("TruncateDiv", reads_strides=True)
def truncate_div(site: Site, x1: Tensor, x2: Tensor) -> Work:
    if x1.dtype is not x2.dtype and FLOAT32 in (x1.dtype, x2.dtype):
        return each_element(_divide_towards_zero, x1, x2, dtype=FLOAT32, alike=())
    return each_element(_divide_towards_zero, x1, x2)


@convention("Axpy", reads_strides=True)
def axpy(site: Site, x1: Tensor, x2: Tensor, *, alpha: float) -> Work:
    factor = number_array(alpha, FLOAT32)
    if not x1.dtype.is_integral:
        return each_element("Axpy", x1, x2, alpha=factor)
    if not site.soc.is_regbase:
        return each_element("Axpy", x1, x2, alpha=number_array(alpha, x1.dtype))
    # The kernel for DAV_3510 takes integers through float32.
    return each_element(lambda left, right: _float32(left) + factor * _float32(right), x1, x2)


def _float32(values: Array) -> Array:
    return values.astype(np.float32)


@convention("AxpyV2", reads_strides=True)
def axpy_v2(site: Site, x1: Tensor, x2: Tensor, alpha: Tensor) -> Work:
    return each_element("AxpyV2", x1, x2, alpha)


@convention("Muls")
def muls(site: Site, x: Tensor, *, value: float) -> Work:
    if x.dtype.is_integral:
        raise NotModelled(f"for {x.dtype}")
    return each_element("Muls", x, factor=number_array(value, FLOAT32))


@convention("ComplexAbs")
def complex_abs(site: Site, x: Tensor) -> Work:
    return each_element(
        "Abs", x, dtype={COMPLEX64: FLOAT32, COMPLEX128: FLOAT64}.get(x.dtype, site.out_dtype)
    )


@convention("Exp")
def exp(site: Site, x: Tensor, *, base: float = _NATURAL, scale: float = 1.0, shift: float = 0.0) -> Work:
    if (base, scale, shift) == (_NATURAL, 1, 0):
        return each_element("Exp", x)
    log_base = _logarithm_of(base)
    return each_element(lambda values: np.exp((values * scale + shift) * log_base), x)


@convention("Log")
def log(site: Site, x: Tensor, *, base: float = _NATURAL, scale: float = 1.0, shift: float = 0.0) -> Work:
    log_base = _logarithm_of(base)
    if x.dtype.is_integral:
        return each_element(
            lambda values: np.log(_float32(values) * scale + shift) / log_base, x, dtype=FLOAT32
        )
    if (base, scale, shift) == (_NATURAL, 1, 0):
        return each_element("Log", x)
    return each_element(lambda values: np.log(values * scale + shift) / log_base, x)


def _logarithm_of(base: float) -> float:
    require(base == _NATURAL or base > 0, f"base must be positive or -1, not {base}")
    return 1.0 if base == _NATURAL else math.log(base)


@convention("Swish")
def swish(site: Site, x: Tensor, *, scale: float = 1.0) -> Work:
    return each_element("Silu" if scale == 1 else lambda values: values * sigmoid(values * scale), x)


@convention("GeluGradV2", reads_strides=True)
def gelu_grad_v2(site: Site, dy: Tensor, x: Tensor, *, approximate: str = "none") -> Work:
    require(approximate in ("none", "tanh"), f"approximate cannot be {approximate!r}")
    return each_element(gelu_backward, dy, x, approximate=approximate)


@convention("SelectV2", reads_strides=True)
def select_v2(site: Site, condition: Tensor, x1: Tensor, x2: Tensor) -> Work:
    require(condition.dtype is BOOL, "its first input must be bool")
    return each_element("SelectV2", x1, x2, condition, alike=(x1, x2))


@convention("MaskedFill")
def masked_fill(site: Site, x: Tensor, mask: Tensor, value: Tensor) -> Work:
    require(mask.dtype is BOOL, "its second input must be bool")
    return each_element("SelectV2", value, x, mask, alike=(x, value))


@convention("ClipByValueV2")
def clip_by_value(site: Site, x: Tensor, lowest: Tensor, highest: Tensor) -> Work:
    return each_element(np.clip, x, lowest, highest)
