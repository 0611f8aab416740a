"""The ApplyAdamW suite judges the weights and both states."""

import importlib.util

import numpy as np
import pytest

from opsim_oracles.optimizer import adam_w


def adam_w_with(flaw):
    def step(*arguments):
        *tensors, amsgrad, maximize = arguments
        widened = [each if each is None else each.astype(np.float32) for each in tensors]
        var, m, v, power1, power2, lr, decay, beta1, beta2, eps, grad, largest = widened
        if maximize and flaw != "no-maximize":
            grad = -grad
        if flaw != "powers-of-the-last-step":
            power1, power2 = power1 * beta1, power2 * beta2
        new_m, new_v = beta1 * m + (1 - beta1) * grad, beta2 * v + (1 - beta2) * np.square(grad)
        used = np.maximum(new_v, largest) if amsgrad and flaw != "no-amsgrad" else new_v
        spread = (
            np.sqrt(used / (1 - power2) + eps)
            if flaw == "eps-in-the-root"
            else np.sqrt(used) / np.sqrt(1 - power2) + eps
        )
        new_var = var * (1 - lr * decay) - new_m / spread * (lr / (1 - power1))
        return [each.reshape(var.shape) for each in (new_var, new_m, v if flaw == "v-not-updated" else new_v)]

    return {"aclnnApplyAdamW": step}


@pytest.mark.slow
def test_another_adam_w_passes(judge):
    assert judge("apply_adam_w", "adam_w_with", "none").code == 0


@pytest.mark.parametrize(
    "flaw", ["v-not-updated", "powers-of-the-last-step", "no-amsgrad", "no-maximize", "eps-in-the-root"]
)
@pytest.mark.slow
def test_a_wrong_adam_w_fails(judge, flaw):
    assert "fail" in {
        verdict
        for verdict, _ in judge(
            "apply_adam_w", "adam_w_with", flaw, "--max-elements", 200, "--maxfail", 1
        ).outcomes
    }


@pytest.mark.parametrize("amsgrad", [False, True])
def test_the_oracle_takes_the_steps_of_pytorchs_optimizer(amsgrad):

    # This file also runs as a back end, where `support` cannot be imported.
    from support import optional

    optional(importlib.util.find_spec("torch"), "torch")
    import torch

    random = np.random.default_rng(0)
    var, (m, v, largest) = random.normal(size=9), np.zeros((3, 9))
    weights = torch.tensor(var)
    optimizer = torch.optim.AdamW([weights], 0.1, (0.8, 0.6), 0.01, 0.2, amsgrad, maximize=True)
    for step, grad in enumerate(random.normal(size=(5, 9))):
        weights.grad = torch.tensor(grad)
        optimizer.step()
        var, m, v = adam_w(
            var, m, v, 0.8**step, 0.6**step, 0.1, 0.2, 0.8, 0.6, 0.01, grad, largest, amsgrad, True
        )
        largest = np.maximum(largest, v)
        np.testing.assert_allclose(var, weights.numpy(), rtol=1e-12)
