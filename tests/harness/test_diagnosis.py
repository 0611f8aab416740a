"""A failure says how bad it is and what would explain it, and `native` can fail."""

import math

import ml_dtypes
import numpy as np
import pytest

from opsim_harness.testing import assert_correct
from support import add_case

HALVES = [np.float16, ml_dtypes.bfloat16]


def normal(*shape, dtype=np.float32):
    return np.random.default_rng(shape).standard_normal(shape).astype(dtype)


def message(api, *inputs, got, **settings):
    with pytest.raises(AssertionError, match="FAIL") as failure:
        assert_correct(api, *inputs, got=got, **settings)
    return str(failure.value)


def product(left, right, block, accumulator):
    total = np.zeros((len(left), right.shape[1]), accumulator)
    for start in range(0, len(right), block):
        part = left[:, start : start + block].astype(np.float32) @ right[start : start + block].astype(
            np.float32
        )
        total = (total.astype(np.float32) + part).astype(accumulator)
    return total.astype(left.dtype)


@pytest.mark.parametrize("dtype", HALVES)
def test_native_passes_a_pairwise_sum_and_fails_zeros_and_half_the_terms(dtype):
    terms = sums = normal(64, 4096, dtype=dtype)
    while sums.shape[1] > 1:
        sums = sums[:, ::2] + sums[:, 1::2]
    call = "aclnnReduceSum", terms, [1], True, dtype
    assert_correct(*call, got=sums, tolerance="native")
    for wrong in (np.zeros_like(sums), terms[:, :2048].astype(float).sum(1, keepdims=True).astype(dtype)):
        assert "Wrong: no built-in table" in message(*call, got=wrong, tolerance="native")
        assert "would pass under" not in message(*call, got=wrong)


def test_a_table_that_passes_zeros_is_not_recommended():
    tiny = normal(300) * np.float32(1e-6)
    assert_correct("aclnnSin", tiny, got=np.sin(tiny), tolerance="mere-mare")
    assert "Wrong:" in message("aclnnSin", tiny, got=tiny * 2)
    # One large element is within the share that `mixed` lets miss.
    tiny[0] = 1e-3
    assert "mixed" not in message("aclnnSin", tiny, got=np.zeros_like(tiny))


@pytest.mark.slow
def test_each_mistake_is_named():
    x, left, right = normal(16, 70), normal(32, 1030, dtype=np.float16), normal(1030, 32, dtype=np.float16)
    erf_gelu = x / 2 * (1 + np.vectorize(math.erf)(x / math.sqrt(2)))
    truncated = (np.sin(x.astype(ml_dtypes.bfloat16).astype(np.float32)).view(np.uint32) >> 16).astype(
        np.uint16
    )
    halves = x.astype(np.float16)
    for words, call, got in [
        ("last 6 elements of each row", ("aclnnSin", x), np.where(np.arange(70) < 64, np.sin(x), 0)),
        ("shifted index", ("aclnnSin", x), np.roll(np.sin(x), 1, axis=0)),
        ("truncation", ("aclnnSin", x.astype(ml_dtypes.bfloat16)), truncated.view(ml_dtypes.bfloat16)),
        ("erf form, but", ("aclnnGelu", x), erf_gelu.astype(np.float32)),
        (
            "first 1,024 of 1,030",
            ("aclnnMm", left, right, 0),
            product(left[:, :1024], right[:1024], 64, np.float32),
        ),
        ("sums that are kept in float16", ("aclnnMm", left, right, 0), product(left, right, 16, np.float16)),
        ("one by one in float16", ("aclnnCumsum", halves, 1, np.float16), np.cumsum(halves, 1)),
    ]:
        assert words in message(*call, got=got)


@pytest.mark.slow
def test_other_mistakes_get_no_guess():
    x, left, right = normal(16, 70), normal(32, 1030, dtype=np.float16), normal(1030, 32, dtype=np.float16)
    holed = left.copy()
    holed[:, 500] = 0
    rising = np.arange(0x3C00, 0x5C00, dtype=np.uint16).view(np.float16)
    for call, got in [
        (("aclnnSin", x), np.cos(x)),
        (("aclnnSin", x), np.sin(x) * np.float32(0.999)),
        (("aclnnAbs", rising), rising * 2),
        (("aclnnMm", left, right, 0), product(holed, right, 64, np.float32)),
        (("aclnnMm", left, right, 0), product(left, right, 64, np.float32) * np.float16(1.004)),
        (("aclnnSoftmax", left, 1), np.exp(left) / np.exp(left).sum(1, keepdims=True, dtype=np.float16)),
    ]:
        assert "Likely cause" not in message(*call, got=got)


def test_every_report_shows_the_diagnosis(cli, case_file):
    done = cli("run", case_file(add_case("x", "bfloat16", 1000)), "--fault", "truncating-cast")
    assert (done.rows["x"]["severity"], done.rows["x"]["explanation"]) == ("imprecise", "truncation")
    assert "(imprecise, truncation)" in (done.folder / "junit.xml").read_text("utf-8")
    for shown in (" ".join(done.output.split()), (done.folder / "index.html").read_text("utf-8")):
        assert "1 imprecise; truncation would explain 1" in shown
        assert "Likely cause: truncation." in shown
