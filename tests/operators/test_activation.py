"""The GeluBackwardV2 suite tells the two forms of Gelu apart."""

import numpy as np
import pytest
from scipy.special import erf


def gelu_backward_with(flaw):
    def gelu_backward(gradient, source, approximate):
        gradient, x = gradient.astype(np.float32), source.astype(np.float32)
        if flaw == "always-tanh" or (approximate == "tanh" and flaw != "always-erf"):
            bent = np.tanh(0.7978845608 * (x + 0.044715 * x**3))
            cubic = 0.044715 if flaw == "cube-not-derived" else 0.134145
            gate, rise = 0.5 + 0.5 * bent, 0.3989422804 * (1 - bent * bent) * (1 + cubic * x * x)
        else:
            gate, rise = 0.5 + 0.5 * erf(x * 0.7071067812), 0.3989422804 * np.exp(-0.5 * x * x)
        return gradient * (gate if flaw == "only-the-gate" else gate + x * rise)

    return {"aclnnGeluBackwardV2": gelu_backward}


@pytest.mark.slow
def test_the_textbook_formulas_pass_in_float32(judge):
    assert judge("gelu_backward_v2", "gelu_backward_with", "none").code == 0


@pytest.mark.parametrize("flaw", ["always-tanh", "always-erf", "cube-not-derived", "only-the-gate"])
@pytest.mark.slow
def test_a_wrong_gelu_backward_fails(judge, flaw):
    assert ("fail", "accuracy") in judge(
        "gelu_backward_v2", "gelu_backward_with", flaw, "--maxfail", 1
    ).outcomes
