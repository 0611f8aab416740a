"""Each oracle beside mpmath, fractions or Python's own integers."""

import cmath
import itertools
import math
import struct
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from opsim_oracles import (
    activation,
    addition,
    matmul,
    multiplication,
    power,
    precision,
    reduction,
    scan,
    selection,
    unary,
)
from opsim_oracles.reference import Arithmetic

mpmath.mp.prec = 200
PLAIN = Arithmetic(2.0**-24, {})
INF, NAN = math.inf, math.nan
FINITE = st.floats(-1e6, 1e6, width=32)
POSITIVE = st.floats(2**-10, 1e3, width=32)
INT64 = st.integers(-(2**63), 2**63 - 1)
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def answer(oracle, *operands):
    return oracle(PLAIN, *(np.array(operand) for operand in operands)).value.item()


def assert_close(value, exact, scale=0):
    assert abs(mpmath.mpmathify(value) - exact) <= 2**-48 * (abs(exact) + scale) + 1e-300


def wrapped(number):
    return (number + 2**63) % 2**64 - 2**63


REAL_FUNCTIONS = [
    (unary.sin, mpmath.sin),
    (unary.sqrt, mpmath.sqrt),
    (activation.tanh, mpmath.tanh),
    (unary.square, lambda x: x * x),
    (unary.sign, mpmath.sign),
    (unary.trunc, lambda x: mpmath.sign(x) * mpmath.floor(abs(x))),
    (power.exp2, lambda x: 2**x),
]


@pytest.mark.parametrize(("oracle", "exact"), REAL_FUNCTIONS)
@given(st.floats(-1e3, 1e3, width=32) | st.floats(width=32, allow_nan=False, allow_infinity=False))
def test_functions_of_one_real(oracle, exact, x):
    x = abs(x) if oracle is unary.sqrt else math.fmod(x, 1000) if oracle is power.exp2 else x
    assert_close(answer(oracle, x), exact(mpmath.mpf(x)))


@pytest.mark.parametrize(("oracle", "exact"), [REAL_FUNCTIONS[at] for at in (0, 1, 4)])
@given(st.complex_numbers(min_magnitude=1e-3, max_magnitude=50).filter(lambda z: z.imag))
def test_functions_of_one_complex(oracle, exact, z):
    assert_close(answer(oracle, z), exact(mpmath.mpc(z)))


@given(FINITE, FINITE, FINITE)
def test_add_multiply_minimum_and_sqrt_grad(a, b, alpha):
    first, second = mpmath.mpf(a), mpmath.mpf(b)
    assert_close(answer(addition.add, a, b, alpha), first + alpha * second)
    assert_close(answer(multiplication.multiply, a, b), first * second)
    assert answer(selection.minimum, a, b) == min(a, b)
    if a:
        assert_close(answer(unary.sqrt_grad, a, b), second / 2 / first)


@given(POSITIVE, st.floats(-30, 30, width=32), st.floats(-3, 3, width=32))
def test_power(base, exponent, angle):
    assert_close(answer(power.power, base, exponent), mpmath.mpf(base) ** exponent)
    assert_close(answer(power.power, -base, float(int(exponent))), mpmath.mpf(-base) ** int(exponent))
    z, w = cmath.rect(base, angle), complex(exponent, angle)
    exact = mpmath.mpc(z) ** mpmath.mpc(w)
    assert_close(answer(power.power, z, w), exact, scale=abs(exact * w * mpmath.log(z)))


@given(INT64, INT64, INT64)
def test_integers_wrap_and_never_pass_through_a_float(a, b, c):
    assert answer(addition.add, a, b, c) == wrapped(a + c * b)
    assert answer(multiplication.multiply, a, b) == wrapped(a * b)
    assert answer(unary.square, a) == wrapped(a * a)
    assert answer(power.power, a, abs(b) % 2**63) == wrapped(pow(a, abs(b) % 2**63, 2**64))
    scanned = scan.cumsum(PLAIN, np.array([a, b, c]), 0, False, False).value
    assert scanned.tolist() == [a, wrapped(a + b), wrapped(a + b + c)]


@pytest.mark.parametrize(
    ("oracle", "operands", "expected"),
    [
        (unary.sin, [INF], NAN),
        (unary.sin, [-0.0], -0.0),
        (unary.sqrt, [-1.0], NAN),
        (unary.sqrt, [-0.0], -0.0),
        (unary.sqrt, [INF], INF),
        (activation.tanh, [-INF], -1.0),
        (activation.tanh, [NAN], NAN),
        (unary.square, [-INF], INF),
        (unary.trunc, [-0.5], -0.0),
        (unary.trunc, [-INF], -INF),
        (unary.sign, [-INF], -1.0),
        (unary.sqrt_grad, [0.0, 1.0], INF),
        (unary.sqrt_grad, [0.0, 0.0], 0.0),
        (power.exp2, [-INF], 0.0),
        (addition.add, [INF, INF, -1.0], NAN),
        (addition.add, [1.0, INF, 0.0], NAN),
        (addition.add, [-0.0, -0.0, 1.0], -0.0),
        (multiplication.multiply, [0.0, -3.0], -0.0),
        (multiplication.multiply, [0.0, INF], NAN),
        (selection.minimum, [NAN, 1.0], NAN),
        (selection.minimum, [1.0, NAN], NAN),
        (power.power, [NAN, 0.0], 1.0),
        (power.power, [1.0, NAN], 1.0),
        (power.power, [-0.0, -3.0], -INF),
        (power.power, [-2.0, 0.5], NAN),
        (power.power, [-1, -3], -1),
        (power.power, [2, -1], 0),
    ],
)
def test_special_values_follow_ieee_754(oracle, operands, expected):
    assert repr(answer(oracle, *operands)) == repr(expected)


@given(arrays(np.float64, (3, 5), elements=FINITE), st.booleans(), st.booleans())
def test_cumsum(values, exclusive, reverse):
    reference = scan.cumsum(PLAIN, values, 1, exclusive, reverse)
    for row, column in np.ndindex(3, 5):
        terms = values[row, column + exclusive :] if reverse else values[row, : column + 1 - exclusive]
        assert_close(reference.value[row, column], mpmath.fsum(terms), scale=abs(terms).sum())
        assert_close(reference.magnitude[row, column], mpmath.fsum(abs(terms)))
        assert reference.roundings[0, column] == len(terms)


@given(arrays(np.float64, (2, 3, 4), elements=POSITIVE))
def test_reduce_log_sum(values):
    for index, value in enumerate(reduction.reduce_log_sum(PLAIN, values, [0, 2], [3]).value):
        assert_close(value, mpmath.log(mpmath.fsum(values[:, index].flat)), scale=1)


def test_special_values_in_sums():
    rows = np.array([[0.0, 0.0], [-1.0, -2.0], [INF, 1.0], [INF, -INF], [1.0, -1.0]])
    reference = reduction.reduce_log_sum(PLAIN, rows, [1], [5])
    assert list(map(repr, reference.value.tolist())) == ["-inf", "nan", "inf", "nan", "-inf"]
    assert repr(scan.cumsum(PLAIN, rows[3], 0, True, False).value.tolist()) == "[0.0, inf]"
    assert answer(matmul.addmm, [[NAN]], [[2.0]], [[3.0]], 0.0, 1.0) == 6
    assert math.isnan(answer(matmul.addmm, [[1.0]], [[INF]], [[0.0]], 1.0, 1.0))


@given(*(arrays(np.float64, shape, elements=FINITE) for shape in (4, (3, 5), (5, 4))), FINITE, FINITE)
def test_addmm(bias, left, right, beta, alpha):
    value = matmul.addmm(PLAIN, bias, left, right, np.array(beta), np.array(alpha)).value
    for row, column in itertools.product(range(3), range(4)):
        terms = [Fraction(alpha) * Fraction(a) * Fraction(b) for a, b in zip(left[row], right[:, column])]
        terms.append(Fraction(beta) * Fraction(bias[column]))
        assert abs(Fraction(value[row, column]) - sum(terms)) <= sum(map(abs, terms)) / 2**48


@given(st.floats(allow_nan=False) | st.floats(-7e4, 7e4) | st.floats(-1e-6, 1e-6))
def test_rounding_agrees_with_struct_and_mpmath(x):
    for code, form in (("e", precision.FLOAT16), ("f", precision.FLOAT32)):
        try:
            (expected,) = struct.unpack(f"<{code}", struct.pack(f"<{code}", x))
        except OverflowError:
            expected = math.copysign(INF, x)
        assert form.round(np.array(x)) == expected
    if 1e-37 < abs(x) < 1e38:
        with mpmath.workprec(8):
            assert precision.BFLOAT16.round(np.array(x)) == float(mpmath.mpf(x))
