"""Where CANN's own code decides how the operators that are not elementwise behave."""

import math

import numpy as np
import pytest

import opsim as acl
from opsim.socs import SOCS
from opsim_cases.model import tensors_in
from opsim_cases.op import OPS
from opsim_cases.suites import op_cases
from support import scalar, tensor


def fp32(*shape, **details):
    return tensor("float32", *shape, **details)


def fp16(*shape, **details):
    return tensor("float16", *shape, **details)


def case(name, api, soc="ascend910b", status=0, **args):
    return {"id": name, "api": f"aclnn{api}", "soc": soc, "args": args, "expect": {"status": status}}


def product(name, api, left, right, math_type=0, **more):
    return case(name, api, self=left, mat2=right, cubeMathType=math_type, **more)


def layer_norm(name, source, **more):
    absent = {"weightOptional": None, "biasOptional": None}
    return case(
        name, "LayerNorm", input=source, normalizedShape=source["shape"][-1:], eps=1e-5, **absent | more
    )


def rms_norm(name, x, gamma, **more):
    return case(name, "RmsNorm", x=x, gamma=gamma, **{"epsilon": 1e-6} | more)


def generated(api, soc="ascend910b"):
    return [each for each in op_cases(OPS[api], SOCS[soc]) if each.api == api]


def launch(api, *arguments):
    """Run both phases on arrays, and return the arrays as they are afterwards."""
    handles = [acl.from_numpy(each) if isinstance(each, np.ndarray) else each for each in arguments]
    status, size, executor = getattr(acl, f"{api}GetWorkspaceSize")(*handles)
    assert status == 0, acl.aclGetRecentErrMsg()
    workspace = acl.aclrtMalloc(size, 0)[1] if size else None
    assert getattr(acl, api)(workspace, size, executor, None) == 0
    assert acl.aclrtSynchronizeStream(None) == 0
    return [acl.to_numpy(handle) for handle, each in zip(handles, arguments) if isinstance(each, np.ndarray)]


def not_passed(finished):
    return {name: row["message"] for name, row in finished.rows.items() if row["verdict"] != "pass"}


def test_calls_that_a_device_takes_are_run_and_verified(cli, case_file):
    halves, old = tensor("bfloat16", 4, 4), {"soc": "ascend310b"}
    cases = [
        product("fp32-add", "BatchMatMul", fp16(2, 4, 4), fp16(2, 4, 4), 4),
        product("hf32-ignored", "Matmul", fp16(4, 4), fp16(4, 4), 3),
        product("fp16-ignored", "Mm", halves, halves, 2),
        product("reshaped", "Matmul", fp16(3, 4), fp16(4, 5), out=fp16(1, 15)),
        product("matmul-on-310b", "Matmul", fp16(2, 8), fp16(8, 4), 1, **old),
        case("cat-on-310b", "Cat", tensors=[fp16(2), fp16(3)], dim=0, **old),
        case("amax-on-310b", "Amax", self=fp16(2, 3), dim=[0], keepDim=False, **old),
        case("uint16", "ArgMax", soc="ascend950", self=tensor("uint16", 2, 9), dim=1, keepdim=False),
        layer_norm("layer-norm-on-310p", fp16(3, 40), soc="ascend310p"),
        layer_norm("wider-output", fp16(3, 40), out=fp32(3, 40)),
        layer_norm("empty-rows", fp32(3, 0)),
        rms_norm("rms-norm-on-910", fp16(3, 40), fp16(40), soc="ascend910"),
        rms_norm("rstd-rank", fp32(3, 4, 5, 64), fp32(64), rstdOut=fp32(3, 4, 5)),
    ]
    finished = cli("run", case_file(*cases), "-j", 1)
    assert not not_passed(finished)
    assert all(row["checked"] for row in finished.rows.values())


def test_a_refusal_has_the_status_of_the_step_that_makes_it(cli, case_file):
    foreach = {"x": [fp32(4)], "scalar": fp32(1), "out": [fp32(4)]}
    long_lists = dict.fromkeys(("x", "out"), [fp32(4)] * 257)
    nothing = {"self": fp32(2, 0), "dims": [1], "keepDims": False}
    cases = [
        product("reshape", "Matmul", fp16(3, 4), fp16(4, 5), out=fp16(3, 6), status=561103),
        product("mm-checks", "Mm", fp16(3, 4), fp16(4, 5), out=fp16(3, 6), status=161002),
        product("no-fp32-cube", "Matmul", fp32(4, 4), fp32(4, 4), soc="ascend310b", status=161002),
        case(
            "last-axis",
            "Embedding",
            status=561103,
            weight=fp32(9, 4),
            indices=tensor("int32", 2),
            out=fp32(2, 5),
        ),
        case(
            "first-axis",
            "Embedding",
            status=161002,
            weight=fp32(9, 4),
            indices=tensor("int32", 2),
            out=fp32(3, 4),
        ),
        layer_norm("mean-copied", fp32(3, 8), meanOutOptional=fp32(3, 2), status=561103),
        layer_norm("mean-checked", fp32(3, 8), meanOutOptional=fp32(3, 2), soc="ascend950", status=161002),
        rms_norm("wide-gamma", fp16(3, 40), fp32(40), soc="ascend310p", status=161002),
        rms_norm("epsilon", fp16(3, 40), fp16(40), epsilon=-1.0, status=561002),
        rms_norm("short-rstd", fp16(3, 40), fp16(40), rstdOut=fp32(1, 1), status=561002),
        case("formats", "Cat", status=161002, tensors=[fp32(2, 2), fp32(2, 2, format="NC")], dim=0),
        case("one-part", "Cat", status=561103, tensors=[fp32(2)], dim=0, out=fp32(3)),
        case("rank", "Amax", status=161002, self=fp32(4), dim=[0], keepDim=False, out=fp32(1)),
        case("empty-complex", "ReduceSum", status=161002, dtype="complex64", **nothing),
        case("tiling", "ForeachMinimumScalar", status=561002, **foreach | {"out": [fp32(3)]}),
        case("long-list", "ForeachMinimumScalar", status=161002, **foreach | long_lists),
    ]
    assert not not_passed(cli("run", case_file(*cases), "-j", 1))


def test_a_wrong_call_fails_and_names_its_cause_not_a_guessed_output(cli, case_file):
    one = scalar("float32", 1)
    addmm = {"mat1": fp16(1, 3), "mat2": fp16(3, 4), "beta": one, "alpha": one, "cubeMathType": 0}
    causes = {
        "the shape of gamma, [46]": rms_norm("gamma", fp16(2, 64), fp16(46)),
        "normalizedShape, [46]": layer_norm("norm", fp16(2, 64)),
        "mat2 [46, 8]": product("depth", "Matmul", fp32(2, 64), fp32(46, 8), soc="ascend310p"),
        "weight must be a matrix": case("weight", "Embedding", weight=fp32(9), indices=tensor("int32", 2, 2)),
        "axis 2 is outside": case("axis", "ArgMax", self=fp16(2, 3), dim=2, keepdim=False),
        "larger than the product": case("bias", "Addmm", self=fp16(5, 4), **addmm),
    }
    causes["normalizedShape, [46]"]["args"]["normalizedShape"] = [46]
    rows = cli("run", case_file(*causes.values()), "-j", 1).rows
    for cause, each in causes.items():
        row = rows[each["id"]]
        assert row["verdict"] == "fail" and cause in row["message"]
        assert "not implemented for" not in row["message"]


@pytest.mark.parametrize("api", ["aclnnCat", "aclnnForeachMinimumScalarV2"])
def test_a_list_that_crashes_cann_is_kept_from_real_libraries(api):
    def crashes(args):
        lists = [each for each in args.values() if type(each) is tuple]
        return any(not each or None in each or len(each) < len(lists[0]) for each in lists)

    crashing = [each for each in generated(api) if crashes(each.args)]
    assert crashing and all(each.expect.is_simulator_only for each in crashing)


@pytest.mark.parametrize(
    ("api", "group", "soc", "is_sent"),
    [
        ("aclnnCat", "private-format", "ascend910b", True),
        ("aclnnMatmul", "private-format", "ascend910b", True),
        ("aclnnBatchMatMul", "private-format", "ascend910b", True),
        ("aclnnMm", "private-format", "ascend910b", False),
        ("aclnnSoftmax", "rank", "ascend910b", True),
        ("aclnnMatmul", "cube-math", "ascend910b", True),
        ("aclnnMatmul", "cube-math", "ascend310p", False),
        ("aclnnReduceLogSum", "soc", "ascend950", False),
    ],
)
def test_a_refusal_goes_to_a_real_library_only_if_cann_makes_it(api, group, soc, is_sent):
    refusal = next(each for each in generated(api, soc) if f"/refused-{group}/" in each.id)
    assert refusal.expect.is_simulator_only is not is_sent


def test_rms_norm_s_cases_keep_to_what_ascend310p_promises():
    valid = [each.args for each in generated("aclnnRmsNorm", "ascend310p") if each.compares_values]
    assert len(valid) > 100
    for args in valid:
        x, gamma = tensors_in(args["x"], args["gamma"])
        assert x.dtype is gamma.dtype and x.shape[-1] * x.dtype.size >= 32
        assert all(map(math.isfinite, (*x.extras, *gamma.extras)))


ROUNDING_DEVICE = """
import numpy as np

def aclnnRmsNorm(x, gamma, eps):
    wide = x.astype(np.float32)
    rstd = 1 / np.sqrt(np.mean(wide * wide, -1, keepdims=True) + np.float32(eps))
    return {y}, rstd

def aclnnLayerNorm(x, shape, weight, bias, eps):
    wide = x.astype(np.float32)
    mean, rstd = wide.mean(-1, keepdims=True), 1 / np.sqrt(wide.var(-1, keepdims=True) + np.float32(eps))
    return (wide - mean) * rstd, mean.astype(x.dtype), rstd.astype(x.dtype)

FUNCTIONS = dict(aclnnRmsNorm=aclnnRmsNorm, aclnnLayerNorm=aclnnLayerNorm)
"""


@pytest.mark.parametrize(
    ("y", "verdict"),
    [
        ("(wide * rstd).astype(x.dtype) * gamma", "pass"),
        ("x * rstd.astype(x.dtype) * gamma", "fail"),
        ("((wide * rstd * gamma).view(np.uint32) >> 13 << 13).view(np.float32)", "fail"),
    ],
)
def test_the_norms_may_round_where_cann_s_kernels_do_and_nowhere_else(cli, case_file, tmp_path, y, verdict):
    (tmp_path / "device.py").write_text(ROUNDING_DEVICE.format(y=y))
    name = case_file(
        rms_norm("rms", fp16(64, 64), fp16(64)),
        layer_norm("narrow-statistics", fp16(64, 64)),
        layer_norm("on-950", fp16(64, 64), soc="ascend950"),
    )
    rows = cli("run", name, "--backend", "device.py:FUNCTIONS", "-j", 1).rows
    assert [rows[each]["verdict"] for each in ("rms", "narrow-statistics", "on-950")] == [
        verdict,
        "pass",
        "fail",
    ]


def test_a_product_may_be_stored_in_16_bits_only_where_cann_stores_it_so(cli, case_file, tmp_path):
    (tmp_path / "device.py").write_text(
        "def product(left, right, math_type): return (left.astype('f4') @ right.astype('f4')).astype('f2')\n"
        "def addmm(bias, left, right, beta, alpha, math_type):\n"
        "    return (bias * beta).astype('f2') + left.astype('f4') @ right.astype('f4')\n"
        "FUNCTIONS = dict(aclnnMm=product, aclnnAddmm=addmm)\n"
    )
    # The factors fit in float16, but their product overflows it.
    left, right = fp32(8, 64, range=[1, 2]), fp16(64, 8, range=[2000, 4000])
    addmm = {"self": fp16(8, 8), "mat1": fp16(8, 2), "mat2": fp16(2, 8), "out": fp32(8, 8), "cubeMathType": 0}
    addmm |= {"beta": scalar("float32", 0.7), "alpha": scalar("float32", 1)}
    name = case_file(
        product("lowered", "Mm", left, right, 2, out=fp32(8, 8)),
        product("kept", "Mm", left, right, 0, out=fp32(8, 8)),
        case("narrow-bias", "Addmm", soc="ascend310p", **addmm),
        case("wide-bias", "Addmm", **addmm),
    )
    assert set(not_passed(cli("run", name, "--backend", "device.py:FUNCTIONS", "-j", 1))) == {
        "kept",
        "wide-bias",
    }


@pytest.mark.slow
def test_rms_norm_s_suite_passes_the_early_rounding_but_not_a_16_bit_sum(cli):
    assert cli("run", "rms_norm", "--fault", "rms-rounds-before-gamma", "-j", 1).outcomes == {("pass", None)}
    assert ("fail", "accuracy") in cli("run", "rms_norm", "--fault", "rms-sum-in-16-bits", "-j", 1).outcomes


def test_a_larger_rstd_is_filled_from_its_start():
    x = np.array([[2] * 8, [4] * 8], np.float32)
    *_, rstd = launch("aclnnRmsNorm", x, np.ones(8, np.float32), 0.0, np.empty_like(x), np.empty_like(x))
    assert rstd.ravel()[:2].tolist() == [0.5, 0.25]


def test_a_long_float32_scan_is_as_accurate_as_a_tiled_kernel():
    terms = np.full(4096, 0.1, np.float32)
    _, sums = launch("aclnnCumsum", terms, 0, acl.ACL_FLOAT, np.empty_like(terms))
    assert np.abs(sums - np.cumsum(terms, dtype=np.float64)).max() < 2e-4


def test_calls_over_no_elements_give_cann_s_answers():
    nothing, sevens = np.empty((2, 0), np.float32), np.full(2, 7, np.float32)
    assert launch("aclnnReduceLogSum", nothing, acl.aclCreateIntArray([1]), False, False, sevens)[
        1
    ].tolist() == [0, 0]
    assert launch("aclnnArgMax", nothing, 1, False, np.full(2, 7))[1].tolist() == [7, 7]
    shape, column = acl.aclCreateIntArray([0]), sevens[:, None]
    *_, mean, rstd = launch("aclnnLayerNorm", nothing, shape, None, None, 1e-5, nothing, column, column)
    assert not mean.any() and np.isnan(rstd).all()


def test_only_cann_s_answer_passes_where_another_is_plausible(cli, case_file, tmp_path):
    (tmp_path / "device.py").write_text(
        "import numpy as np\n"
        "def aclnnReduceLogSum(data, axes, keep, noop): return np.log(data.sum(axes))\n"
        "def aclnnAddmm(bias, left, right, beta, alpha, math_type): return np.zeros_like(bias)\n"
        "FUNCTIONS = dict(aclnnReduceLogSum=aclnnReduceLogSum, aclnnAddmm=aclnnAddmm)\n"
    )
    zero, square = scalar("float32", 0), fp32(2, 2)
    name = case_file(
        case("log", "ReduceLogSum", data=fp32(2, 0), axes=[1], keepDims=False, noopWithEmptyAxes=False),
        case(
            "nan",
            "Addmm",
            self=fp32(2, 2, values="nan"),
            mat1=square,
            mat2=square,
            beta=zero,
            alpha=zero,
            cubeMathType=0,
        ),
    )
    assert cli("run", name, "-j", 1).outcomes == {("pass", None)}
    assert cli("run", name, "--backend", "device.py:FUNCTIONS", "-j", 1).outcomes == {("fail", "accuracy")}
