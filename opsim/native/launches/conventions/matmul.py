"""Products on the cube. They accumulate in float32, and round once."""

import numpy as np

from opsim.dtypes import CORE_FLOATS, FLOAT32, Array
from opsim.kernels.launch import Engine
from opsim.kernels.matmul import to_hf32
from opsim.native.launches.conventions.table import Site, convention
from opsim.native.launches.conventions.work import NotModelled, Work, common_shape, require, whole_arrays
from opsim.nn.objects import Tensor
from opsim.shapes import Shape

_HF32_MODE = 0x40  # a value of opImplMode


def _product(
    site: Site,
    factors: tuple[Tensor, Tensor],
    transposes: tuple[bool, bool],
    is_hf32: bool,
    addend: Tensor | None,
    alpha: float = 1.0,
    beta: float = 1.0,
) -> Work:
    for tensor in (*factors, *site.outputs):
        if tensor.format.is_private:
            raise NotModelled(f"in the format {tensor.format}")
        if tensor.dtype not in CORE_FLOATS:
            raise NotModelled(f"for {tensor.dtype}")
    require(min(len(factor.shape) for factor in factors) >= 2, "each factor needs two axes")
    left, right = (
        _turned(factor.shape) if turns else factor.shape for factor, turns in zip(factors, transposes)
    )
    require(left[-1] == right[-2], f"{list(left)} and {list(right)} cannot be multiplied")
    shape = (*common_shape(left[:-2], right[:-2]), left[-2], right[-1])
    if addend is not None:
        require(common_shape(addend.shape, shape) == shape, f"{addend} does not broadcast to {list(shape)}")
    bits = site.soc.hf32_bits if is_hf32 and factors[0].dtype is FLOAT32 else 0

    def compute(matrices: list[Array], added: Array | None) -> Array:
        rounded = [to_hf32(matrix, bits) if bits else matrix for matrix in matrices]
        first, second = (each.swapaxes(-1, -2) if turns else each for each, turns in zip(rounded, transposes))
        product = np.float32(alpha) * (first @ second)
        return np.asarray(product if added is None else product + np.float32(beta) * added)

    work = whole_arrays(compute, list(factors), addend, shapes=[shape], dtypes=[None], alike=factors)
    work.core = Engine.CUBE
    return work


def _turned(shape: Shape) -> Shape:
    return (*shape[:-2], shape[-1], shape[-2])


@convention("MatMulV3", "BatchMatMulV2", reads_strides=True)
def matmul_v3(
    site: Site,
    x1: Tensor,
    x2: Tensor,
    bias: Tensor | None = None,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    offset_x: int = 0,
    mode: int = 1,
) -> Work:
    return _product(site, (x1, x2), (transpose_x1, transpose_x2), mode == _HF32_MODE, bias)


@convention("MatMulV2")
def matmul_v2(
    site: Site,
    x1: Tensor,
    x2: Tensor,
    bias: Tensor | None = None,
    *,
    transpose_x1: bool = False,
    transpose_x2: bool = False,
    offset_x: int = 0,
    input_size: int = -1,
    hidden_size: int = -1,
    mode: int = 1,
) -> Work:
    return _product(site, (x1, x2), (transpose_x1, transpose_x2), mode == _HF32_MODE, bias)


@convention("BatchMatMulV3", reads_strides=True)
def batch_matmul_v3(
    site: Site,
    x1: Tensor,
    x2: Tensor,
    bias: Tensor | None = None,
    *,
    adj_x1: bool = False,
    adj_x2: bool = False,
    offset_x: int = 0,
    enable_hf32: bool = False,
) -> Work:
    return _product(site, (x1, x2), (adj_x1, adj_x2), enable_hf32, bias)


@convention("GemmV3")
def gemm_v3(
    site: Site,
    a: Tensor,
    b: Tensor,
    c: Tensor | None = None,
    *,
    alpha: float = 1.0,
    beta: float = 1.0,
    transpose_a: bool = False,
    transpose_b: bool = False,
    enable_hf32: bool = False,
) -> Work:
    return _product(site, (a, b), (transpose_a, transpose_b), enable_hf32, c, alpha, beta)


@convention("Dot")
def dot(site: Site, x: Tensor, y: Tensor) -> Work:
    require(len(x.shape) == 1 and x.shape == y.shape, "it needs two vectors of one length")
    return whole_arrays(
        lambda left, right: np.sum(left * right), x, y, shapes=[()], dtypes=[x.dtype], alike=(x, y)
    )
