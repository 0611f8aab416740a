"""The bound of long sums: correct kernels pass, small faults fail, and an overflow excuses only itself."""

import subprocess
import sys
import tracemalloc
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from opsim_harness.testing import assert_correct
from opsim_oracles import reduction
from opsim_oracles.precision import FLOAT32
from opsim_oracles.reference import Arithmetic
from opsim_oracles.tracking import evaluate
from opsim_oracles.tracking.contractions import TERMS_BY_FUNCTION, einsum_terms

F32, INF, NAN = np.float32, np.inf, np.nan
ARITHMETIC = Arithmetic(FLOAT32.unit, {})
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape, F32)


def passes(api, *inputs, got, dtype=F32):
    outputs = [np.asarray(each, dtype) for each in (got if isinstance(got, tuple) else [got])]
    try:
        assert_correct(api, *inputs, got=outputs)
    except AssertionError as error:
        assert str(error).startswith("FAIL accuracy"), error
        return False
    return True


def sum_passes(rows, got):
    return passes("aclnnReduceSum", rows, [1], False, F32, got=got)


def in_bfloat16(values):
    return values.astype(ml_dtypes.bfloat16).astype(np.float64)


def with_float16_accumulator(terms):
    blocks = terms.reshape(*terms.shape[:-1], -1, 128).sum(-1)
    return np.cumsum(blocks.astype(np.float16), -1)[..., -1]


def test_no_correct_kernel_raises_a_false_alarm():
    script = Path(__file__).parents[2] / "benchmarks/bounds.py"
    done = subprocess.run([sys.executable, script, "--quick"], capture_output=True, text=True, check=False)
    assert done.stdout.splitlines()[-1].startswith("0 false alarms in 1,"), done.stdout + done.stderr


@pytest.mark.parametrize(("depth", "limit"), [(4096, 1e-4), (14336, 3e-4)])
def test_small_faults_in_a_deep_product_fail(depth, limit):
    left, right = normal(4, depth), normal(depth, 4)
    exact = left.astype(np.float64) @ right
    assert passes("aclnnMatmul", left, right, 0, got=left @ right)
    faulty = [
        in_bfloat16(left) @ in_bfloat16(right),
        with_float16_accumulator(left[:, None] * right.T),
        left[:, :-1] @ right[:-1],
        *(exact + limit * depth**0.5 * only.reshape(4, 4) for only in np.eye(16)),
    ]
    assert not any(passes("aclnnMatmul", left, right, 0, got=each) for each in faulty)


def test_small_faults_in_a_sum_over_a_vocabulary_fail():
    rows = normal(2, 151936)
    exact = rows.sum(1, np.float64)
    assert sum_passes(rows, np.cumsum(rows, 1)[:, -1])
    faulty = exact + 2e-3 * 151936**0.5, in_bfloat16(rows).sum(1), with_float16_accumulator(rows)
    assert not any(sum_passes(rows, each) for each in (*faulty, exact - rows[:, -1]))


@pytest.mark.parametrize(("length", "limit"), [(4096, 1e-4), (151936, 1e-3)])
def test_a_small_common_factor_in_a_long_row_fails(length, limit):
    row = normal(1, length)
    wide = row.astype(np.float64)
    mean, rstd = wide.mean(keepdims=True), (wide.var(keepdims=True) + 1e-5) ** -0.5
    inverse_rms = (np.square(wide).mean(keepdims=True) + 1e-5) ** -0.5
    for api, inputs, exact, statistics in (
        ("aclnnSoftmax", (1,), np.exp(wide) / np.exp(wide).sum(), ()),
        ("aclnnLayerNorm", ([length], None, None, 1e-5), (wide - mean) * rstd, (mean, rstd)),
        ("aclnnRmsNorm", (np.ones(length, F32), 1e-5), wide * inverse_rms, (inverse_rms,)),
    ):
        verdicts = [passes(api, row, *inputs, got=(exact * each, *statistics)) for each in (1, 1 + limit)]
        assert verdicts == [True, False], api


def test_a_sum_of_ones_may_lose_no_term():
    ones = np.ones((1, 16384), F32)
    assert [sum_passes(ones, [each]) for each in (16384, 16383)] == [True, False]


def test_equal_terms_may_drift_in_every_sum_of_a_large_product():
    left, right = np.full((40, 4096), 0.1, F32), np.ones((4096, 40), F32)
    drifted = np.cumsum(left[0])[-1]
    assert abs(drifted / 409.6 - 1) > 2e-5
    assert passes("aclnnMatmul", left, right, 0, got=np.full((40, 40), drifted))


def test_a_scan_that_is_judged_in_parts_keeps_the_error_of_the_earlier_ones():
    lane = np.full((1 << 20) + 1, 0.1, F32)
    lane[1 << 18 :] = 0
    assert passes("aclnnCumsum", lane, 0, F32, got=np.cumsum(lane))


def test_a_sum_of_67_million_terms_is_judged_in_parts():
    block = np.random.default_rng(0).random(1 << 16, F32)
    terms = np.broadcast_to(block, (1 << 10, 1 << 16))
    tracemalloc.start()
    reference = reduction.reduce_sum(ARITHMETIC, terms, [0, 1])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 32 << 20
    assert reference.value == pytest.approx(block.sum(dtype=np.float64) * 1024, rel=1e-12)
    assert ARITHMETIC.growth(reference.roundings) * reference.magnitude < 1e-3 * reference.value


def test_a_sum_of_several_chains_is_sharp_and_passes_one_accumulator():
    rows = normal(1, 3 << 19) + 1
    assert sum_passes(rows, np.cumsum(rows, 1)[:, -1])
    assert not sum_passes(rows, rows.sum(1) * 1.005)


LONG_FORMULAS = {
    "sum": lambda x, y: (x * y).sum(1),
    "mean": lambda x, y: x.mean(),
    "var": lambda x, y: (x * np.arange(2, dtype=x.dtype)[:, None] + y).var(1),
    "cumsum": lambda x, y: x.cumsum(1),
    "matmul": lambda x, y: x @ y.T,
    "dot": lambda x, y: np.dot(x, y[0]),
    "einsum": lambda x, y: np.einsum("ik,jk->ij", x, y),
}


@pytest.mark.parametrize("formula", LONG_FORMULAS.values(), ids=LONG_FORMULAS)
def test_a_formula_has_a_sharp_bound_on_long_sums_which_covers_equal_terms(formula):
    def final_reference(operands):
        (reference,) = evaluate(formula, ARITHMETIC, *operands.astype(np.float64))
        return reference.closer(None)

    sharp = final_reference(normal(2, 2, 14336))
    assert np.max(sharp.slack) < 1e-3 * np.abs(sharp.value).max()
    # In this layout numpy adds one term at a time.
    constant = np.full((2, 2, 14336), 0.3, F32, order="F")
    wide = final_reference(constant)
    assert (np.abs(formula(*constant) - wide.value) <= wide.slack).all()


@pytest.mark.parametrize(
    ("function", "arguments"),
    [
        (np.dot, (normal(2, 3, 4), normal(5, 4, 2))),
        (np.dot, (normal(), normal(3))),
        (np.inner, (normal(2, 4), normal(3, 4))),
        (np.vdot, (normal(2, 3), normal(3, 2))),
        (np.vecdot, (normal(2, 4), normal(4))),
        (np.tensordot, (normal(2, 3, 4), normal(3, 4, 5))),
        (np.tensordot, (normal(2, 3, 4), normal(4, 5, 2), ([0, 2], [2, 0]))),
        (np.einsum, ("...ij,...jk", normal(2, 1, 3, 4), normal(5, 4, 2))),
        (np.einsum, ("iij, j, k -> ki", normal(3, 3, 4), normal(4), normal(2))),
    ],
)
def test_the_terms_of_a_contraction_add_up_to_it(function, arguments):
    terms = TERMS_BY_FUNCTION.get(function, einsum_terms)(*arguments)
    products = np.prod(np.broadcast_arrays(*terms.factors), 0).reshape(-1, terms.length)
    np.testing.assert_allclose(products.sum(1), np.ravel(function(*arguments)), atol=1e-5)


@pytest.mark.parametrize(
    ("terms", "right", "wrong"),
    [
        ([3e38, 3e38, -3e38], [3e38, INF], [0, 1e38, -INF, NAN]),
        ([3e38, 3e38, -3e38, -3e38, 1e38], [1e38, INF, -INF, NAN], [0, -1e38]),
    ],
)
def test_a_sum_that_may_overflow_passes_only_as_itself_or_overflowed(terms, right, wrong):
    assert [each for each in right + wrong if sum_passes(F32([terms]), [each])] == right


def test_a_norm_whose_squares_overflow_passes_only_as_itself_or_overflowed():
    row = F32([[1e30, -1e30, 1e30, -1e30]])
    answers = [(row / 1e30, 1e-30), (row * 0, 0), (row * NAN, 0), (row / 2e30, 1e-30)]
    verdicts = [
        passes("aclnnLayerNorm", row, [4], None, None, 1e-5, got=(out, [[0]], [[rstd]]))
        for out, rstd in answers
    ]
    assert verdicts == [True, True, False, False]


def test_the_logarithm_of_a_sum_that_could_be_zero_is_not_large():
    answers = [-INF, NAN, -17, -80, -5, 1, INF]
    verdicts = [passes("aclnnReduceLogSum", F32([[1, -1]]), [1], False, False, got=[x]) for x in answers]
    assert verdicts == [True] * 4 + [False] * 3


def test_an_infinite_alpha_gives_no_finite_result():
    one = F32([[1]])
    verdicts = [passes("aclnnAddmm", one, one, one, 1, INF, 0, got=[[x]]) for x in (INF, NAN, -INF, 2)]
    assert verdicts == [True, True, False, False]


@pytest.mark.parametrize(
    ("terms", "dtype", "right"),
    [([100, 100, 101], np.int8, [100, 15]), ([-(2**62)] * 3 + [1], np.int64, [1 - 3 * 2**60, 2**60])],
)
def test_a_mean_of_integers_is_true_or_from_the_wrapped_sum(terms, dtype, right):
    row = np.array([terms], dtype)
    answers = [*right, right[0] - 1, 0]
    assert [x for x in answers if passes("aclnnMean", row, [1], False, dtype, got=[x], dtype=dtype)] == right


def test_golden_values_from_another_order_of_adding_pass(cli, case_file):
    terms = {"dtype": "fp32", "shape": [1, 4096], "range": [0.1, 0.1]}
    args = {"self": terms, "dims": [1], "keepDims": False, "dtype": "fp32"}
    one_by_one = float(np.cumsum(np.full(4096, 0.1, F32))[-1])
    golden = {"out": {"dtype": "fp32", "shape": [1], "values": [one_by_one]}}
    done = cli("run", case_file({"api": "aclnnReduceSum", "args": args, "golden": golden}))
    assert done.outcomes == {("pass", None)}
