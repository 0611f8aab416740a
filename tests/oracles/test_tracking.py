"""The bound of a user's formula, held against plain numpy in float64 and float32, and against PyTorch."""

import operator

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from scipy import special

from opsim_oracles.precision import FLOAT32
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.tracking import evaluate

ARITHMETIC = Arithmetic(FLOAT32.unit, {})
SHAPE = (6, 6)
DATA = {
    "normal": lambda values: values,
    "offset": lambda values: values + 100,
    "tiny": lambda values: values * 1e-20,
    "large": lambda values: values * 1e6,
    "wide": lambda values: values * 5,
    "ties": lambda values: np.rint(values * 2) / 2,
}
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


def draw(kind="normal", seed=0, shape=SHAPE):
    """Return two float64 arrays of numbers that float32 holds."""
    values = DATA[kind](np.random.default_rng(seed).standard_normal((2, *shape)))
    return values.astype(np.float32).astype(np.float64)


def reference_of(formula, *operands):
    (reference,) = evaluate(formula, ARITHMETIC, *operands)
    return reference


def in_float32(formula, *operands):
    return np.asarray(formula(*(each.astype(np.float32) for each in operands)))


def accepts(reference, got):
    """Judge each element, allowing only for the last cast to float32."""
    got = np.asarray(got, np.float64)
    accepted = np.zeros(got.shape, bool) if reference.unjudged is None else reference.unjudged
    for value in (reference.value, reference.alternative):
        if value is not None:
            value = value.astype(np.float64)
            bound = reference.slack + FLOAT32.unit * np.abs(value) + FLOAT32.underflow_error
            accepted = accepted | (np.isfinite(value) & (np.abs(got - value) <= bound)) | (got == value)
            accepted |= np.isnan(got) & np.isnan(value)
            accepted |= np.isinf(got) & (np.sign(got) * value + reference.slack >= FLOAT32.overflow_point)
    for other in reference.others:
        accepted = accepted | accepts(other, got)
    return accepted


def is_plain_value(reference, plain):
    """Compare in float64, where only the last bits may differ, since they depend on the memory layout."""
    is_same = np.isclose(reference.value, plain, rtol=1e-14, atol=1e-7 * reference.slack, equal_nan=True)
    return (is_same | reference.unjudged).all()


def relu_through_out(x, y):
    total = x + y
    np.maximum(total, 0, out=total)
    return total


def through_views(x, y):
    result = x * y
    before = result.copy()
    column, corner, element = result.T[1], result[:2, :2], result[0, 0]
    column += np.tanh(y[0])
    result[0] *= 3
    corner[...] = corner.T - 1
    element += 5
    return result + before * element


def through_masks(x, y):
    result = x * 3
    result[x + y < 0.25] = 7
    np.multiply(result, y, out=result, where=y > 0)
    np.fill_diagonal(result, y[0])
    return result


def through_buffers(x, y):
    result, total = np.zeros(x.shape, x.dtype), np.ones(len(x), x.dtype)
    for row in range(len(x)):
        total += x[row] * y[row]
        result[row] = total
    return result + np.full(x.shape, y[0, 0])


def scattered(x, y):
    result = np.zeros_like(x)
    np.add.at(result, [0, 0, 2, 2, 2, 5], x * y)
    np.maximum.at(result, ([1, 1], [3, 3]), y[0, :2] / 3)
    np.put_along_axis(result, np.arange(6)[:, None] // 2, x[:, :1] / 7, 1)
    return result


def changes_its_inputs(x, y):
    x += 1
    y[0] = x[1]
    y.sort()
    return x * y


# Each of these takes two arrays of SHAPE, and gives one.
STEPS = {
    **{each.__name__: each for each in (operator.add, operator.sub, operator.mul, operator.truediv)},
    **{each.__name__: each for each in (np.maximum, np.hypot, np.arctan2, np.logaddexp, np.matmul, np.dot)},
    **{each.__name__: each for each in (relu_through_out, through_views, through_masks, through_buffers)},
    **{each.__name__: each for each in (scattered, changes_its_inputs)},
    **{
        function.__name__: lambda x, y, function=function: function(x * 0.3)
        for function in (
            *(np.exp, np.expm1, np.tanh, np.sin, np.cos, np.tan, np.cosh, np.arctan, np.abs, np.square),
            *(np.rint, np.floor, np.ceil, np.sign, np.sort, np.flip, np.tril, np.transpose, np.reciprocal),
            *(special.erf, special.erfc, special.expit, special.ndtr, special.log_expit, special.i0),
        )
    },
    "log": lambda x, y: np.log(np.abs(x) + 0.1),
    "sqrt": lambda x, y: np.sqrt(x),
    "power": lambda x, y: (x * x + 1) ** -0.7 + y**3,
    "remainder": lambda x, y: (x + y) % 0.7,
    "gammas": lambda x, y: special.gammaln(x * x + 0.1) + special.digamma(y * y + 0.1),
    "inverses": lambda x, y: special.erfinv(np.tanh(x) * 0.9) + special.logit(special.expit(y)),
    "xlogy": lambda x, y: special.xlogy(x, np.abs(y) + 0.3),
    "clip": lambda x, y: (x * y).clip(-0.3, 0.9),
    "where": lambda x, y: np.where(x + y > x * 0.5, x, -y),
    "logic": lambda x, y: x * ((x * y > 0.25) & ~(x - y >= 0.5) | (x + 0.1 == y)),
    "select": lambda x, y: np.select([x * 3 < -1.5, x * 3 > 1.5], [y, x], 0.1),
    "round": lambda x, y: np.round(x * y, 1),
    "to-int8": lambda x, y: (np.clip(x * 20, -100, 100).astype(np.int8) + 3).astype(x.dtype),
    "to-float16": lambda x, y: (x * y).astype(np.float16).astype(x.dtype),
    "sum": lambda x, y: x.sum(1, keepdims=True) + y,
    "mean": lambda x, y: x - x.mean(0),
    "cumsum": lambda x, y: np.cumsum(x, axis=1),
    "prod": lambda x, y: np.prod(x, 0) * y,
    "cumprod": lambda x, y: x.cumprod(1),
    "var": lambda x, y: x.var(0, ddof=1) + np.std(y, axis=1, keepdims=True),
    "norm": lambda x, y: x / np.linalg.norm(x, axis=1, keepdims=True) + np.linalg.norm(y, 1, 0),
    "max": lambda x, y: x - (x * y).max(1, keepdims=True),
    "running-max": lambda x, y: np.maximum.accumulate(x * y),
    "einsum": lambda x, y: np.einsum("ij,kj,k->ik", x, y, y[0]) + np.einsum("ii->i", x),
    "dot-of-rank-3": lambda x, y: np.dot(x, y.reshape(2, 6, 3)).reshape(SHAPE),
    "tensordot": lambda x, y: np.tensordot(x, y, (0, 1)),
    "outer": lambda x, y: np.outer(x[0], y[1]) + np.subtract.outer(x[2], y[3]),
    "pad": lambda x, y: np.pad(x * y, 1, constant_values=0.1)[2:, :-2] + np.pad(y, 2, "reflect")[:6, 4:],
    "convolve": lambda x, y: np.einsum("ijkl,kl->ij", sliding_window_view(np.pad(x, 1), (3, 3)), y[:3, :3]),
    "gather": lambda x, y: (x * y)[[5, 0, 0, 3, 2, 1]] + np.take(x / 3, [1] * 6, axis=1),
    "sort-by": lambda x, y: np.take_along_axis(x, np.argsort(x * y, axis=1, kind="stable"), 1),
    "argmax": lambda x, y: x[np.argmax(x * y, axis=1)],
    "join": lambda x, y: np.concatenate(np.split(x * y, 2)[::-1]) + np.stack([x, y / 3]).sum(0),
    "insert": lambda x, y: np.insert(np.compress([0, 1, 1, 1, 1, 1], x / 3, 0), 2, y[0] / 7, 0),
    "meshgrid": lambda x, y: np.subtract(*np.meshgrid(x[0] / 3, y[0])),
    "diff": lambda x, y: np.diff(np.hstack([x / 3, y[:, :1]])),
}
COMPOSITIONS = st.lists(
    st.tuples(st.sampled_from(sorted(STEPS)), st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=4
)
OPERANDS = st.builds(draw, st.sampled_from(sorted(DATA)), st.integers(0, 1000))


def compose(steps):
    """Make a formula whose steps each take two earlier results."""

    def formula(x, y):
        results = [x, y]
        for name, *sources in steps:
            results.append(STEPS[name](*(results[-1 - each % len(results)] for each in sources)))
        return results[-1]

    return formula


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(COMPOSITIONS, OPERANDS)
def test_tracked_values_are_plain_numpys(steps, operands):
    formula = compose(steps)
    reference = reference_of(formula, *operands)
    assert not reference.method
    assert is_plain_value(reference, formula(*operands.copy()))


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(COMPOSITIONS, OPERANDS)
def test_a_float32_run_stays_within_the_bound(steps, operands):
    formula = compose(steps)
    assert accepts(reference_of(formula, *operands), in_float32(formula, *operands)).all()


@pytest.mark.parametrize("name", STEPS)
def test_each_step_is_followed_with_a_sharp_bound(name):
    operands = draw()
    reference = reference_of(STEPS[name], *operands)
    assert (reference.method, reference.unjudged.any()) == ("", False)
    assert is_plain_value(reference, STEPS[name](*operands.copy()))
    assert accepts(reference, in_float32(STEPS[name], *operands)).all()
    is_number = np.isfinite(reference.value)
    assert not accepts(reference, reference.value * 1.001 + 1e-4 * np.sign(reference.value + 1e-9))[
        is_number
    ].any()


def test_a_comparison_within_its_error_lets_either_branch_pass_and_nothing_else():
    def gate(x, w):
        is_open = 1 / (1 + np.exp(-w)) > 0.5
        return 2 * (is_open * x + (1 - is_open) * -x)

    reference = reference_of(gate, np.full(3, 4.0), np.array([1e-9, 1, -1]))
    verdicts = [accepts(reference, [got] * 3).tolist() for got in (8, -8, 0, 8.001, 24)]
    assert verdicts == [[True, True, False], [True, False, True], *[[False] * 3] * 3]


def test_a_sum_over_several_undecided_comparisons_lets_any_mixture_pass():
    x, w = np.array([1.0, 2, 4, 8]), np.array([1e-9, -1e-9, 1e-9, 1])
    reference = reference_of(lambda x, w: np.where(np.exp(w) > 1, x, 0).sum(), x, w)
    assert [bool(accepts(reference, got)) for got in range(8, 16)] == [True] * 8
    assert not accepts(reference, 0)


@pytest.mark.parametrize("unit", [0.0, FLOAT32.unit])
@pytest.mark.parametrize("cast", [lambda codes: codes, lambda codes: (codes + 3).astype(np.int8) - 3])
def test_a_quantizer_has_slack_only_beside_a_tie(unit, cast):
    x, scale = np.float32([[0.35, 0.36, 0.25, 90.05], [10, 10, 10, 10]]).astype(np.float64)
    (reference,) = evaluate(
        lambda x, s: cast(np.clip(np.rint(x * s), -99, 99)), Arithmetic(unit, {}), x, scale
    )
    # float32 holds the product 2.5, so that tie goes to the even number on every device.
    assert (reference.value.tolist(), reference.slack.tolist()) == ([3, 4, 2, 99], [1, 0, 0, 0])


def test_a_narrow_cast_must_be_made_and_narrow_arithmetic_may_round():
    x, y = draw(shape=(500,))
    rounded = reference_of(lambda x, y: (x * y).astype(np.float16), x, y)
    assert accepts(rounded, x * y).mean() < 0.05

    def in_halves(x, y):
        return np.tanh(x.astype(np.float16) * y.astype(np.float16) + 0.1)

    assert accepts(reference_of(in_halves, x, y), in_halves(x, y)).all()


def test_integers_lists_and_other_arguments():
    def formula(tensors, counts, mask, mode, axes, absent):
        assert (mode, absent, isinstance(counts, np.ndarray)) == ("mean", None, True)
        scaled = [each[counts] * mask for each in tensors]
        return scaled, (counts / 3).sum(axes), np.nonzero(mask)[0] + int(counts.max())

    operands = [*draw(shape=(3,))], np.array([2, 0, 2]), np.array([True, False, True]), "mean", (0,), None
    *scaled, thirds, positions = evaluate(formula, ARITHMETIC, *operands)
    assert np.array_equal([each.value for each in scaled], formula(*operands)[0])
    assert (thirds.method, 0 < thirds.slack < 1e-5) == ("", True)
    assert (positions.value.tolist(), positions.slack.any()) == ([2, 4], False)


@pytest.mark.parametrize("prepare", [lambda x: x, np.asarray])
def test_a_formula_cannot_change_its_inputs(prepare):
    def formula(tensors, indices):
        indices[0] += 1
        return changes_its_inputs(prepare(tensors.pop()), tensors[0])

    tensors, indices = [*draw()], np.zeros(2, np.int64)
    reference = reference_of(formula, tensors, indices)
    assert (np.array_equal(tensors, draw()), indices.any()) == (True, False)
    assert np.array_equal(reference.value, changes_its_inputs(*draw()[::-1]))


def test_a_formula_keeps_its_own_bound_and_its_own_errors():
    assert reference_of(lambda x: Reference(x, np.abs(x), 3), np.ones(2)).roundings == 3
    zeros = np.zeros
    with pytest.raises(ValueError, match="broadcast"):
        reference_of(np.add, np.ones(2), np.ones(3))
    reference_of(through_buffers, *draw())
    assert np.zeros is zeros


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        (lambda x: np.asarray(x) * 2, "converts to a plain array"),
        (lambda x: np.median(x), "calls median"),
        (lambda x: special.j0(x), "calls j0"),
        (lambda x: x * float(x[0, 0]), "converts to a Python number"),
    ],
)
def test_a_measured_bound_names_its_method_and_cause(formula, reason):
    method = reference_of(formula, draw()[0]).method
    assert method.startswith(f"measured by perturbation and float32 runs, since the formula {reason}")


def unfollowed(formula):
    return lambda *operands: formula(*map(np.asarray, operands))


def softmax(x, y):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


# Each is a formula in numpy, and the same in PyTorch, whose kernels take other steps.
PAIRS = {
    "softmax": (softmax, lambda torch, x, y: x.softmax(-1)),
    "silu": (lambda x, y: x * special.expit(x) * y, lambda torch, x, y: torch.nn.functional.silu(x) * y),
    "gelu": (
        lambda x, y: x * (1 + special.erf(x * 0.5**0.5)) / 2,
        lambda torch, x, y: torch.nn.functional.gelu(x),
    ),
    "layer-norm": (
        lambda x, y: (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5),
        lambda torch, x, y: torch.layer_norm(x, x.shape[-1:]),
    ),
    "matmul": (lambda x, y: x @ y.T, lambda torch, x, y: x @ y.T),
    "cumsum": (lambda x, y: x.cumsum(-1), lambda torch, x, y: x.cumsum(-1)),
    "lerp": (lambda x, y: x + 0.3 * (y - x), lambda torch, x, y: x.lerp(y, 0.3)),
    "quantize": (lambda x, y: np.rint(x / 0.03), lambda torch, x, y: (x * (1 / 0.03)).round()),
}


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("name", PAIRS)
def test_a_measured_bound_passes_correct_kernels(name, kind):
    torch = pytest.importorskip("torch")
    in_numpy, operands = PAIRS[name][0], draw(kind, shape=(8, 300))

    def in_torch(*arrays):
        return PAIRS[name][1](torch, *map(torch.from_numpy, arrays)).numpy()

    for formula in (unfollowed(in_numpy), in_torch):
        reference = reference_of(formula, *operands)
        assert ("calls torch" in reference.method, reference.unjudged.any()) == (formula is in_torch, False)
        assert accepts(reference, in_float32(in_numpy, *operands)).all()
        assert accepts(reference, in_float32(in_torch, *operands)).all()


@pytest.mark.parametrize("name", PAIRS)
def test_a_measured_bound_fails_a_kernel_that_is_slightly_wrong(name):
    reference = reference_of(unfollowed(PAIRS[name][0]), *draw(shape=(8, 300)))
    assert accepts(reference, reference.value * 1.001).mean() < 0.1


def test_a_measured_bound_fails_a_kernel_that_is_wrong_only_in_its_small_elements():
    reference = reference_of(unfollowed(softmax), *draw("wide", shape=(8, 300)))
    assert not accepts(reference, reference.value * 1.001)[reference.value < 1e-9].any()


def test_a_measured_bound_allows_for_a_function_that_is_an_ulp_off_where_everything_cancels():
    x = np.linspace(-5.9, -5, 200).astype(np.float32).astype(np.float64)
    reference = reference_of(unfollowed(PAIRS["gelu"][0]), x, x)
    assert accepts(reference, x * FLOAT32.unit).all()
    assert not accepts(reference, x * 1e-5).any()


def test_a_measured_bound_is_sharp_for_masks_and_away_from_ties():
    x, y = draw(shape=(1000,))
    masked = reference_of(unfollowed(lambda x, mask: np.where(mask == 1, x, 0)), x, (y > 0) * 1.0)
    assert (masked.slack <= 1e-5 * np.abs(masked.value)).all()
    x[0] = np.float32(0.35)
    codes = reference_of(unfollowed(lambda x: np.rint(x * 10).astype(np.int8)), x)
    assert (codes.slack[0], codes.slack[1:].any()) == (1, False)
