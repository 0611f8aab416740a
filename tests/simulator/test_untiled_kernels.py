"""Kernels that are one numpy function: lists, in-place operands, and outputs that the values size."""

import numpy as np
import pytest
from ml_dtypes import bfloat16

import opsim as acl
from opsim.kernels.launch import PLUGIN_KERNELS
from opsim.nn.entry_points import ENTRY_POINTS
from opsim.registry import SIGNATURES
from opsim_harness.plugin import array_kernel, declare, implements, launch

API = "aclnnTrial"
ONE_TO_ONE = "const aclTensor* x, aclTensor* out"


@pytest.fixture
def operator():
    def define(parameters, function, writes="out", **roles):
        declare(API, parameters, writes=writes, **roles)
        array_kernel("Trial")(function)
        implements(API)(lambda plan, *_: launch(plan, "Trial"))
        return ENTRY_POINTS[API]

    yield define
    del SIGNATURES[API], PLUGIN_KERNELS["Trial"]


def floats(*values):
    return np.array(values, np.float32)


def every_other(tensor):
    (length,) = tensor.shape
    return acl.aclCreateTensor([length // 2], acl.ACL_FLOAT, [2], 0, 2, [length], tensor.address)


def start(entry_point, *arguments):
    status, size, executor = entry_point.first_phase(*arguments)
    assert status == 0, acl.aclGetRecentErrMsg()
    return entry_point.second_phase(acl.aclrtMalloc(size + 1, 0)[1], size, executor, None)


@pytest.fixture
def positives(operator):
    return operator(ONE_TO_ONE, lambda x: x[x > 0].reshape(-1, 1), sized_by_values="out")


def test_a_shape_that_the_values_set_is_known_when_the_launch_returns(positives):
    storage = acl.from_numpy(np.full(8, 9, np.float32))
    out = every_other(storage)
    assert start(positives, acl.from_numpy(floats(1, -2, 3, 0)), out) == 0
    assert acl.aclGetViewShape(out) == acl.aclGetStorageShape(out) == (0, [2, 1])
    assert acl.to_numpy(out).tolist() == [[1], [3]]
    assert acl.to_numpy(storage).tolist() == [1, 3, 9, 9, 9, 9, 9, 9]
    assert acl.call(API, floats(-1, 5), floats(0, 0)).tolist() == [[5]]


def test_a_shape_that_does_not_fit_is_a_kernel_exception(positives):
    out = acl.from_numpy(floats(0, 0))
    assert start(positives, acl.from_numpy(floats(1, 2, 3)), out) == acl.ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
    assert "needs the shape [3, 1], but has room for only 2" in acl.aclGetRecentErrMsg()
    assert acl.aclGetViewShape(out) == (0, [2])


def test_a_repeatable_executor_keeps_the_room_that_it_was_given(positives):
    x, out = acl.from_numpy(floats(0, 0, 0)), acl.from_numpy(floats(0, 0, 0))
    _, _, executor = positives.first_phase(x, out)
    assert acl.aclSetAclOpExecutorRepeatable(executor) == 0
    for values, kept in [((0, 0, 0), []), ((1, 2, 3), [1, 2, 3]), ((0, 4, 0), [4])]:
        assert acl.aclSetInputTensorAddr(executor, 0, x, acl.from_numpy(floats(*values)).address) == 0
        assert acl.aclSetOutputTensorAddr(executor, 0, out, acl.from_numpy(floats(9, 9, 9)).address) == 0
        assert positives.second_phase(None, 0, executor, None) == 0
        assert acl.to_numpy(out).ravel().tolist() == kept


@pytest.mark.parametrize("lengths", [[2], [2, 0, 3]])
def test_tensor_lists_go_in_and_come_out(operator, lengths):
    operator(
        "const aclTensorList* xs, const aclTensor* step, aclTensorList* out",
        lambda xs, step: [x + step for x in xs],
    )
    xs = [np.arange(length, dtype=np.float16) for length in lengths]
    results = acl.call(API, xs, floats(10), [np.zeros_like(x) for x in xs])
    assert [each.tolist() for each in results] == [(x + 10).tolist() for x in xs]


def test_operands_are_updated_in_place_beside_an_output(operator):
    swap = operator(
        "aclTensor* aRef, aclTensor* bRef, aclTensor* out", lambda a, b: (b, a, a + b), updates="aRef bRef"
    )
    a, b, out = (acl.from_numpy(each) for each in (floats(1, 9, 2, 9), floats(10, 20), floats(0, 0)))
    assert start(swap, every_other(a), b, out) == acl.aclrtSynchronizeStream(None) == 0
    assert [acl.to_numpy(each).tolist() for each in (a, b, out)] == [[10, 9, 20, 9], [1, 2], [11, 22]]


def test_a_result_is_rounded_once(operator):
    # Through float32 this would become a tie, and then round down to 1.
    operator(ONE_TO_ONE, lambda x: x.astype(np.float64) + 2.0**-8 + 2.0**-40)
    assert float(acl.call(API, np.ones(1, bfloat16), np.zeros(1, bfloat16))[0]) == 1 + 2.0**-7


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x: x[:1], r"out has the shape \[1\], not \[2\]"), (lambda x: (), "no result for out")],
)
def test_a_result_that_does_not_fit_is_named(operator, function, message):
    operator(ONE_TO_ONE, function)
    with pytest.raises(acl.AclError, match=message):
        acl.call(API, floats(1, 2), floats(0, 0))


@pytest.mark.parametrize(("fault", "expected"), [("first-ub-loop-only", [2, 4]), ("drop-tail", [0, 0])])
def test_only_a_fault_that_needs_boxes_spares_another_tiling(operator, fault, expected):
    operator(ONE_TO_ONE, lambda x: 2 * x)
    acl.configure(faults=[fault])
    assert acl.call(API, floats(1, 2), floats(0, 0)).tolist() == expected
