"""The transformer operators' oracles against mpmath, and the carried bound against float32."""

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opsim_oracles import activation, normalization, unary
from opsim_oracles.precision import FLOAT32
from opsim_oracles.reference import Arithmetic
from opsim_oracles.tracking import evaluate

ARITHMETIC = Arithmetic(FLOAT32.unit, {})
EXACT = {
    unary.exp: mpmath.exp,
    unary.cos: mpmath.cos,
    activation.sigmoid: mpmath.sigmoid,
    activation.silu: lambda x: x * mpmath.sigmoid(x),
    activation.gelu: lambda x: (
        x * mpmath.sigmoid(mpmath.sqrt(8 / mpmath.pi) * (x + mpmath.mpf("0.044715") * x**3))
    ),
}
ROWS = st.lists(st.floats(-50, 50, width=32), min_size=1, max_size=40)


@pytest.mark.parametrize("oracle", EXACT, ids=lambda oracle: oracle.__name__)
@given(st.floats(-30, 30, width=32))
def test_functions(oracle, x):
    with mpmath.workprec(200):
        assert oracle(ARITHMETIC, np.array([x])).value[0] == pytest.approx(
            float(EXACT[oracle](mpmath.mpf(x))), rel=1e-12, abs=0
        )


@given(ROWS)
def test_softmax(row):
    with mpmath.workprec(200):
        exact = [float(mpmath.exp(x) / mpmath.fsum(map(mpmath.exp, row))) for x in row]
    np.testing.assert_allclose(normalization.softmax(ARITHMETIC, np.array(row), 0).value, exact, rtol=1e-12)


@pytest.mark.parametrize(
    "formula",
    [
        lambda x: normalization.layer_norm(x, None, None, (0,), 1e-5)[0],
        lambda x: np.tanh(x * 0.1) - x / (1 + np.abs(x)),
        lambda x: np.where(x > 0, x, np.exp(x) - 1).cumsum() * x.max(),
        lambda x: np.stack([x, -x]) @ np.clip(x, -1, 1),
        lambda x: np.einsum("i,j->i", x, np.abs(x)),
    ],
)
@given(ROWS)
def test_float32_arithmetic_stays_within_the_carried_bound(formula, row):
    with np.errstate(all="ignore"):
        (reference,) = evaluate(formula, ARITHMETIC, np.array(row))
    bound = reference.slack + ARITHMETIC.growth(float(reference.roundings)) * reference.magnitude + 2.0**-126
    is_within = np.abs(formula(np.array(row, np.float32)) - reference.value) <= bound
    assert (is_within | bool(reference.unjudged is not None and reference.unjudged.all())).all()


def test_the_carried_bound_is_tight_enough_to_show_float16():
    row = np.linspace(-3, 5, 37)
    (reference, *_) = evaluate(normalization.rms_norm, ARITHMETIC, row, 1.0, (0,), 1e-6)
    assert (reference.slack <= 2.0**-17 * np.abs(reference.value) + 1e-30).all()
