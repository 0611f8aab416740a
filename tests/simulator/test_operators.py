import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from ml_dtypes import bfloat16

import opsim as acl
from opsim.dtypes import BFLOAT16, convert


def test_the_documented_reduce_log_sum_example():
    assert acl.aclInit(None) == acl.aclrtSetDevice(0) == 0
    _, stream = acl.aclrtCreateStream()
    host = np.arange(8, dtype=np.float32)
    (_, source), (_, target) = acl.aclrtMalloc(32, acl.ACL_MEM_MALLOC_HUGE_FIRST), acl.aclrtMalloc(8, 0)
    assert acl.aclrtMemcpy(source, 32, host, 32, acl.ACL_MEMCPY_HOST_TO_DEVICE) == 0
    data = acl.aclCreateTensor([4, 2], acl.ACL_FLOAT, [2, 1], 0, acl.ACL_FORMAT_ND, [4, 2], source)
    out = acl.aclCreateTensor([2], acl.ACL_FLOAT, [1], 0, acl.ACL_FORMAT_ND, [2], target)
    status, size, executor = acl.aclnnReduceLogSumGetWorkspaceSize(
        data, acl.aclCreateIntArray([0]), False, False, out
    )
    assert status == 0
    assert acl.aclnnReduceLogSum(acl.aclrtMalloc(size, 0)[1], size, executor, stream) == 0
    assert acl.aclrtSynchronizeStream(stream) == 0
    assert acl.to_numpy(out).tolist() == pytest.approx([math.log(12), math.log(16)], rel=1e-7)


def plan(soc, api, *arguments):
    acl.configure(soc)
    handles = [acl.from_numpy(item) if isinstance(item, np.ndarray) else item for item in arguments]
    status, size, executor = getattr(acl, f"{api}GetWorkspaceSize")(*handles)
    assert status == 0, acl.aclGetRecentErrMsg()
    return executor.plan.steps, size


@pytest.mark.parametrize(
    ("soc", "dtype", "alpha", "route"),
    [
        ("ascend910_93", np.float16, 1, ["Add:aicore"]),
        ("ascend910_93", np.float16, 2, ["Axpy:aicore"]),
        ("ascend910_93", bfloat16, 2, ["Mul:aicore", "Add:aicore"]),
        ("ascend950", bfloat16, 2, ["Axpy:aicore"]),
        ("ascend950", np.int8, 2, ["AxpyV2:aicore"]),
        ("ascend950", np.float64, 2, ["Mul:aicore", "Add:aicpu"]),
        ("ascend310b", np.int16, 1, ["Add:aicpu"]),
    ],
)
def test_add_takes_cann_s_routes(soc, dtype, alpha, route):
    ones = np.ones(4, dtype)
    steps, _ = plan(soc, "aclnnAdd", ones, ones, acl.aclCreateScalar(alpha, acl.ACL_INT64), ones)
    assert [f"{step.kernel.name}:{step.engine.label}" for step in steps] == route


def test_elementwise_tiling_follows_the_documented_rule():
    values = np.zeros(1_000_000, np.float32)
    (step,), size = plan("ascend950", "aclnnSqrt", values, values)
    # 72 cores: ceil(1,000,000 / 72) = 13,889, which rounds up to 14,336.
    assert (step.tiling.payload.block, step.tiling.block_count) == ((14336,), 70)
    assert (step.tiling.workspace, size) == (16 << 20, (16 << 20) + 512)


def test_a_wrong_tiling_gives_a_wrong_answer():
    values = np.full(4096, 4, np.float32)
    source, out = acl.from_numpy(values), acl.from_numpy(np.zeros_like(values))
    _, size, executor = acl.aclnnSqrtGetWorkspaceSize(source, out)
    executor.plan.steps[0].tiling.block_count -= 1
    assert (
        acl.aclnnSqrt(acl.aclrtMalloc(size, 0)[1], size, executor, None)
        == acl.aclrtSynchronizeStream(None)
        == 0
    )
    assert acl.to_numpy(out).tolist() == [2] * 3072 + [0] * 1024


def test_a_tiling_failure_names_the_output_dtype():
    with pytest.raises(acl.AclError, match="output dtype int32") as caught:
        acl.call("SqrtGrad", *[np.ones(4, np.int32)] * 3)
    assert caught.value.status == 561002


@pytest.mark.parametrize(
    ("soc", "math_type", "kept"),
    [
        ("ascend910b", 0, 2**-10 + 2**-11 + 2**-20),
        ("ascend910b", 1, 2**-10 + 2**-11),
        ("ascend910b", 2, 2**-9),
        ("ascend950", 3, 2**-9),
        ("ascend310p", 1, 2**-9),
    ],
)
def test_cube_math_type_decides_which_bits_survive(soc, math_type, kept):
    acl.configure(soc)
    value, one = np.full((1, 1), 1 + 2**-10 + 2**-11 + 2**-20, np.float32), np.ones((1, 1), np.float32)
    assert acl.call("aclnnAddmm", one * np.nan, value, one, 0, 1, one.copy(), math_type).item() == 1 + kept


def test_shortcuts_that_would_change_the_answer_are_not_taken():
    ones = np.ones(2, np.float32)
    assert np.isnan(acl.call("aclnnAdd", ones, ones, math.nan, ones.copy())).all()
    large, zero = np.full((1, 1), 2.0**40, np.float32), np.zeros((1, 1), np.float32)
    assert acl.call("aclnnAddmm", large, zero, zero, 2.0**-40, 1, zero.copy(), 0).item() == 1


def test_an_output_may_overlap_an_input():
    values = np.arange(50_000, dtype=np.float32)
    whole = acl.from_numpy(values)
    head, tail = (acl.aclCreateTensor([49_999], 0, None, at, 2, [50_000], whole.address) for at in (0, 1))
    _, size, executor = acl.aclnnMulsGetWorkspaceSize(head, acl.aclCreateScalar(2, acl.ACL_FLOAT), tail)
    assert (
        acl.aclnnMuls(acl.aclrtMalloc(size, 0)[1], size, executor, None)
        == acl.aclrtSynchronizeStream(None)
        == 0
    )
    assert np.array_equal(acl.to_numpy(tail), values[:-1] * 2)


@given(st.integers(0, 0x7F7F), st.sampled_from([-(2.0**-30), 0, 2.0**-30]), st.sampled_from([-1, 1]))
def test_doubles_beside_a_tie_of_bfloat16_round_to_the_nearer_side(bits, nudge, sign):
    below, above = (
        math.ldexp(each & 0x7F | 0x80 * (each > 0x7F), max(each >> 7, 1) - 134) for each in (bits, bits + 1)
    )
    source = np.array([sign * (below + above) / 2 * (1 + nudge)])
    out = convert(source, BFLOAT16)
    assert out.view(np.uint16)[0] & 0x7FFF == bits + (nudge > 0 if nudge else bits & 1)


def test_a_double_result_reaches_bfloat16_through_float32():
    just_past_a_tie = np.array([1 + 2**-8 + 2**-30])
    assert acl.call("aclnnMuls", just_past_a_tie, 1, np.empty(1, bfloat16)).item() == 1
