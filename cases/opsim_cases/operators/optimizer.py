"""The steps of optimizers, which update weights and their state in place."""

from typing import Any

from opsim.operators import optimizer
from opsim_cases.op import Inputs, Op, from_formula, only, register
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.sampling import usual_call
from opsim_cases.samples.suite import Suite
from opsim_cases.splits import BY_ELEMENT
from opsim_oracles import optimizer as oracles

_FIRST_STEP = {
    "beta1Power": 1,
    "beta2Power": 1,
    "lr": 1e-3,
    "weightDecay": 0,
    "beta1": 0.9,
    "beta2": 0.99,
    "eps": 1e-6,
}


def _adam_w_sample(pick: Pick) -> Inputs:
    """The usual settings are large, so that each shows in a result of 16 bits."""
    shape, amsgrad = pick.shape(), pick.flag("amsgrad")
    *state, grad, max_grad_norm = (
        pick.tensor(name, shape) for name in ("varRef", "mRef", "vRef", "grad", "maxGradNormOptional")
    )
    settings = [
        pick.tensor(name, (1,), fills={"typical": {"values": (value,)}})
        for name, value in _FIRST_STEP.items()
    ]
    return (
        *state,
        *settings,
        grad,
        pick.optional("maxGradNormOptional", max_grad_norm),
        amsgrad,
        pick.flag("maximize"),
    )


def _add_amsgrad_refusal(suite: Suite) -> None:
    control = suite.case_of(usual_call(suite.op, optimizer.APPLY_ADAM_W, suite.soc(suite.main)))
    suite.refused(control, "amsgrad", amsgrad=True, maxGradNormOptional=None)


def _torch_adam_w(torch: Any, var: Any, m: Any, v: Any, *others: Any) -> Any:
    """torch.optim.AdamW counts steps, where this operator takes any powers, so its steps are spelt out."""
    power1, power2, lr, decay, beta1, beta2, eps, grad, max_grad_norm, amsgrad, maximize = others
    m, v = (
        m * beta1 + (-grad if maximize else grad) * (1 - beta1),
        torch.addcmul(v * beta2, grad * (1 - beta2), grad),
    )
    root = (torch.maximum(v, max_grad_norm) if amsgrad else v).sqrt() / (1 - power2 * beta2).sqrt()
    return torch.addcdiv(var * (1 - lr * decay), m * lr / (power1 * beta1 - 1), root + eps), m, v


register(
    Op(
        optimizer.APPLY_ADAM_W,
        from_formula(oracles.adam_w),
        _adam_w_sample,
        [_add_amsgrad_refusal],
        inputs={"vRef maxGradNormOptional": only((0, 9)), " ".join(_FIRST_STEP): only((0.1, 0.9))},
        split=BY_ELEMENT,
        torch=_torch_adam_w,
        is_deterministic=True,
    )
)
