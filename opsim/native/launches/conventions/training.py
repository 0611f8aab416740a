"""Op types over lists of tensors, optimizers' steps and quantization."""

import numpy as np

from opsim.dtypes import FLOAT32, INT4, INT32, Array
from opsim.kernels.foreach import foreach_add_list
from opsim.kernels.optimizer import apply_adam_w
from opsim.kernels.quantized import dynamic_quant
from opsim.native.launches.conventions.table import Site, convention
from opsim.native.launches.conventions.work import NotModelled, Work, require, whole_arrays
from opsim.native.op_host.codes import DTYPE_BY_CODE
from opsim.nn.objects import Tensor

_INT8_CODE = 2


@convention("ForeachMinimumScalar")
def foreach_minimum_scalar(site: Site, x: list[Tensor], scalar: Tensor) -> Work:
    require(scalar.size == 1, "its scalar must be one element")
    require(len(x) == len(site.outputs), "its lists must have one length")

    def compute(sources: list[Array], limit: Array) -> list[Array]:
        return [np.minimum(source, limit.reshape(())) for source in sources]

    shapes, dtypes = [each.shape for each in x], [each.dtype for each in x]
    return whole_arrays(compute, x, scalar, shapes=shapes, dtypes=dtypes, alike=x)


@convention("ForeachAddList")
def foreach_add(site: Site, x1: list[Tensor], x2: list[Tensor], alpha: Tensor) -> Work:
    require(alpha.size == 1, "alpha must be one element")
    require(len(x1) == len(x2) == len(site.outputs), "its lists must have one length")
    shapes, dtypes = [each.shape for each in x1], [each.dtype for each in x1]
    require(shapes == [each.shape for each in x2], "x1 and x2 must have the same shapes")

    def compute(firsts: list[Array], seconds: list[Array], factor: Array) -> list[Array]:
        return foreach_add_list(firsts, seconds, factor.item())

    return whole_arrays(compute, x1, x2, alpha, shapes=shapes, dtypes=dtypes, alike=[*x1, *x2])


@convention("ApplyAdamW")
def adam_w(
    site: Site,
    var: Tensor,
    m: Tensor,
    v: Tensor,
    beta1_power: Tensor,
    beta2_power: Tensor,
    lr: Tensor,
    weight_decay: Tensor,
    beta1: Tensor,
    beta2: Tensor,
    epsilon: Tensor,
    grad: Tensor,
    max_grad_norm: Tensor | None = None,
    *,
    amsgrad: bool = False,
    maximize: bool = False,
) -> Work:
    numbers = (beta1_power, beta2_power, lr, weight_decay, beta1, beta2, epsilon)
    require(all(number.size == 1 for number in numbers), "each of its factors must be one element")
    require(max_grad_norm or not amsgrad, "amsgrad needs max_grad_norm")
    states = [var, m, v, grad, *([max_grad_norm] if max_grad_norm and amsgrad else [])]
    require(all(state.shape == var.shape for state in states), "its tensors must have one shape")
    arguments = (var, m, v, *numbers, grad, max_grad_norm, amsgrad, maximize)
    return whole_arrays(
        apply_adam_w, *arguments, shapes=[var.shape] * 3, dtypes=[var.dtype] * 3, alike=states
    )


@convention("DynamicQuant")
def quantize_rows(
    site: Site,
    x: Tensor,
    smooth_scales: Tensor | None = None,
    group_index: Tensor | None = None,
    *,
    dst_type: int = _INT8_CODE,
) -> Work:
    if group_index is not None:
        raise NotModelled("with groups")
    require(x.shape, "x needs an axis")
    require(smooth_scales is None or smooth_scales.shape == x.shape[-1:], "smooth_scales must be one row")
    target = DTYPE_BY_CODE.get(dst_type)
    require(target is site.out_dtype and target is not INT32, f"dst_type {dst_type} is not the dtype of y")
    require(target is not INT4 or x.shape[-1] % 2 == 0, "a row of int4 must fill whole bytes")
    shapes = [x.shape, x.shape[:-1]]
    return whole_arrays(dynamic_quant, x, smooth_scales, target, shapes=shapes, dtypes=[target, FLOAT32])
