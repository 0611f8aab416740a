"""The steps of optimizers, which update weights and their state in place."""

from opsim.answers import NULL_POINTER, OVERLOOKED
from opsim.contracts.call import Call
from opsim.contracts.declaring import IN, OUT, declare
from opsim.contracts.operands import Argument, TensorType, tensors_in
from opsim.contracts.rules import Out, like, require_alike, require_same_dtype
from opsim.contracts.violations import require
from opsim.dtypes import CORE_FLOATS
from opsim.socs import ASCEND950


def _adam_w(call: Call, var: TensorType, m: TensorType, v: TensorType, *others: Argument) -> tuple[Out, ...]:
    *settings, grad, max_grad_norm, amsgrad, _ = others
    require(max_grad_norm or not amsgrad, "amsgrad", "amsgrad needs maxGradNormOptional", NULL_POINTER)
    require_alike(call, var, *tensors_in(m, v, grad, max_grad_norm))
    require_same_dtype(call, var, *settings)
    for each in settings:
        require(each.size == 1, "setting-size", f"{call.name_of(each)} must hold one element")
    return like(var), like(m), like(v)


APPLY_ADAM_W = declare(
    "aclnnApplyAdamW",
    f"{OUT} varRef, {OUT} mRef, {OUT} vRef, {IN} beta1Power, {IN} beta2Power, {IN} lr, {IN} weightDecay, "
    f"{IN} beta1, {IN} beta2, {IN} eps, {IN} grad, {IN} maxGradNormOptional, bool amsgrad, bool maximize",
    updates="varRef mRef vRef",
    optional="maxGradNormOptional",
    dtypes=CORE_FLOATS,
    socs=[ASCEND950],
    rule=_adam_w,
    cann={"rank": OVERLOOKED},
)
