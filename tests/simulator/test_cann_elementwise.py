"""What CANN's elementwise operators really take and give, on each chip."""

import math
from pathlib import Path

import pytest

from opsim.registry import SIGNATURES
from opsim.socs import ASCEND910B, ASCEND950, SOCS, soc_of_chip
from opsim_cases.suites import suite_cases
from support import scalar, tensor

STAND_INS = Path(__file__).with_name("cann_stand_ins.py")
OLDER = ("ascend310p", "ascend310b", "ascend910")


def given(dtype, *values):
    return tensor(dtype, len(values), values=list(values))


def case(name, api, soc=None, **args):
    return {"id": name, "api": api, "args": args} | ({"soc": soc} if soc else {})


def verdicts(done):
    return {name: row["verdict"] for name, row in done.rows.items()}


@pytest.mark.parametrize("device", ["GELU_AS_DOCUMENTED", "GELU_IN_FLOAT32", "GELU_AS_LOGISTIC"])
@pytest.mark.slow
def test_each_way_to_compute_the_tanh_form_of_gelu_passes(cli, device):
    done = cli("run", "gelu", "-k", "not size", "--backend", f"{STAND_INS}:{device}")
    assert done.summary["counts"]["pass"] > 50
    assert done.outcomes == {("pass", None), ("skip", "unsupported")}


def test_gelu_by_erf_fails_in_every_dtype(cli):
    done = cli("run", "gelu", "-k", "dtypes or every-value", "--fault", "gelu-by-erf")
    failed = {row["dtype"] for row in done.rows.values() if row["reason"] == "accuracy"}
    assert failed == {"float32", "float16", "bfloat16"}


def test_gelu_leaves_no_room_for_cancellation_where_tanh_is_flat(cli, case_file, tmp_path):
    (tmp_path / "own.py").write_text("F = {'aclnnGelu': lambda x: x * 2.0**-25}")
    file = case_file(*(case(str(x), "aclnnGelu", self=given("float32", x)) for x in (-6, -100)))
    assert verdicts(cli("run", file, "--backend", "own.py:F")) == {"-6": "pass", "-100": "fail"}


def saturating_cases(soc):
    large = given("float16", 3e4, 4e4, 2)
    return [
        case("product", "aclnnMul", soc, self=large, other=large),
        case(
            "step",
            "aclnnAdd",
            soc,
            self=given("float16", -1e3, -2e3, 1),
            other=large,
            alpha=scalar("float32", 4),
        ),
        case("input", "aclnnLog", soc, self=given("float16", "inf", 0, -1, 2)),
        case("root", "aclnnRsqrt", soc, self=given("float32", -1, 0, 4)),
        case("gate", "aclnnSilu", soc, self=given("float32", -1e38, 1e38, 1)),
        case("cast", "aclnnCast", soc, self=given("float32", 1e5, "nan", 1), dtype="float16"),
        case("sum", "aclnnReduceSum", soc, self=large, dims=[0], keepDims=False, dtype="float16"),
    ]


def test_only_the_older_chips_may_saturate(cli, case_file):
    cases = [
        each | {"id": f"{each['id']}@{soc}"}
        for soc in SOCS
        for each in saturating_cases(soc)
        if SOCS[soc] in SIGNATURES[each["api"]].contract.socs
    ]
    done = cli("run", case_file(*cases), "--backend", f"{STAND_INS}:SATURATING")
    assert verdicts(done) == {each["id"]: "pass" if each["soc"] in OLDER else "fail" for each in cases}


def test_saturating_at_another_number_fails(cli, case_file):
    done = cli(
        "run", case_file(*saturating_cases("ascend310p")), "--backend", f"{STAND_INS}:SATURATING_TOO_LOW"
    )
    assert done.outcomes == {("fail", "accuracy")}


def test_only_ascend950_may_flush_and_only_in_logarithms_roots_and_quotients(cli, case_file):
    tiny, large = given("float32", 1e-39, 1), given("float32", 1e30, 1)
    cases = [
        case(f"{api}@{soc}", f"aclnn{api}", soc, self=tiny, **more)
        for soc in ("ascend950", "ascend910b")
        for api, more in {
            "Log": {},
            "Rsqrt": {},
            "Div": {"other": tiny},
            "Mul": {"other": large},
            "Abs": {},
        }.items()
    ]
    found = verdicts(cli("run", case_file(*cases), "--backend", f"{STAND_INS}:FLUSHING"))
    assert {name for name in found if found[name] != "fail"} == {
        "Log@ascend950",
        "Rsqrt@ascend950",
        "Div@ascend950",
    }


# The arguments, the answer that CANN's source gives, and another that looks as plausible.
SETTLED = {
    "aclnnSign": ({"self": given("float32", "nan")}, 0, math.nan),
    "SqrtGrad": ({"y": given("float32", 0), "dy": given("float32", 0)}, 0, math.nan),
    "aclnnGelu": ({"self": given("float32", "-inf")}, math.nan, 0),
    "aclnnSilu": ({"self": given("float32", "-inf")}, math.nan, 0),
    "aclnnPowTensorScalar": (
        {"self": given("float32", "-inf"), "exponent": scalar("float32", 0.5)},
        math.nan,
        math.inf,
    ),
    "aclnnCast": ({"self": given("float64", 1 + 2**-11 + 2**-40), "dtype": "float16"}, 1, 1 + 2**-10),
    "aclnnDivs": ({"self": given("float16", 35000), "other": scalar("float32", 7e4)}, 0.5, 0),
}


def test_only_canns_own_answer_passes(cli, case_file, tmp_path):
    file = case_file(*(case(api, api, **args) for api, (args, _, _) in SETTLED.items()))
    assert verdicts(cli("run", file)) == dict.fromkeys(SETTLED, "pass")
    for column, verdict in ((1, "pass"), (2, "fail")):
        answers = {api: str(row[column]) for api, row in SETTLED.items()}
        (tmp_path / f"{verdict}.py").write_text(
            f"F = {{api: lambda *args, answer=answer: [float(answer)] for api, answer in {answers}.items()}}"
        )
        done = cli("run", file, "--backend", f"{verdict}.py:F", "--no-precheck")
        assert verdicts(done) == dict.fromkeys(SETTLED, verdict)
        assert {row["reason"] for row in done.rows.values()} <= {None, "accuracy"}


@pytest.mark.parametrize("api", ["aclnnDivs", "aclnnMaximum"])
def test_canns_own_compute_dtype_passes(cli, case_file, tmp_path, api):
    (tmp_path / "own.py").write_text(
        "import numpy as np\n"
        "F = {'aclnnDivs': lambda a, b: a.astype('f4') / np.float32(b),\n"
        "     'aclnnMaximum': lambda a, b: np.maximum(a.astype('u1'), b.astype('u1'))}"
    )
    other, out = (scalar("float64", 2.3), "float64") if api == "aclnnDivs" else (tensor("int32", 99), "uint8")
    call = case("call", api, "ascend950", self=tensor("int32", 99), other=other, out=tensor(out, 99))
    assert verdicts(cli("run", case_file(call), "--backend", "own.py:F")) == {"call": "pass"}


def test_calls_that_cann_takes_are_verified(cli, case_file):
    floats, one = tensor("float32", 9), scalar("float32", 1)
    cases = [
        *(
            case(f"{name}@{soc}", f"aclnn{name}", soc, self=floats)
            for soc in SOCS
            for name in ("Abs", "Exp", "Log", "Relu", "Gelu")
        ),
        *(case(f"Sub@{soc}", "aclnnSub", soc, self=floats, other=floats, alpha=one) for soc in SOCS),
        *(case(f"Cast@{soc}", "aclnnCast", soc, self=floats, dtype="float16") for soc in SOCS),
        *(
            case(f"Sigmoid-{dtype}", "aclnnSigmoid", self=tensor(dtype, 9))
            for dtype in ("int32", "bool", "float64", "complex64")
        ),
        case("cos", "aclnnCos", "ascend950", input=floats),
        case("relu", "aclnnInplaceRelu", selfRef=tensor("uint8", 9)),
        case("deep", "aclnnSilu", self=tensor("float32", *[2] * 9)),
        case("label", "aclnnCast", self=floats, dtype="float16", out=tensor("float16", 9, format="NCHW")),
        case(
            "lower",
            "aclnnSWhere",
            condition=tensor("bool", 9),
            self=floats,
            other=floats,
            out=tensor("int32", 9),
        ),
        case("bools", "aclnnMinimum", "ascend910", self=tensor("bool", 9), other=tensor("bool", 9)),
    ]
    done = cli("run", case_file(*cases))
    assert [name for name, row in done.rows.items() if row["verdict"] != "pass" or not row["checked"]] == []


def test_what_the_documents_do_not_promise_is_not_held_against_a_chip(cli, case_file, tmp_path):
    (tmp_path / "own.py").write_text(
        "import numpy as np\n"
        "F = {'aclnnCos': lambda x: np.cos(np.clip(x, -65504, 65504)),\n"
        "     'aclnnCast': lambda x, dtype: x.astype('i4').astype(dtype),\n"
        "     'aclnnPowTensorTensor': lambda x, y: np.minimum(x.astype('f8') ** y, 127)}"
    )
    cases = [
        each
        for soc in ("ascend310p", "ascend310b", "ascend950")
        for each in (
            case(f"cos@{soc}", "aclnnCos", soc, input=given("float32", 1, 1e5)),
            case(f"cast@{soc}", "aclnnCast", soc, self=given("int64", 1, 2**40), dtype="float32"),
            case(
                f"pow@{soc}",
                "aclnnPowTensorTensor",
                soc,
                self=given("int8", 2, 3),
                exponent=given("int8", 2, 9),
            ),
        )
    ]
    found = verdicts(cli("run", case_file(*cases), "--backend", "own.py:F"))
    passed = {name for name in found if found[name] != "fail"}
    assert passed == {"cos@ascend310p", "cos@ascend310b", "cast@ascend310p", "pow@ascend310p"}


@pytest.mark.parametrize("suite", ["abs", "cast", "div", "gelu", "s_where", "square"])
def test_a_library_is_held_only_to_the_gates_and_formats_that_cann_checks(suite):
    for each in suite_cases(suite, ASCEND910B):
        if each.api.startswith("aclnn") and "/refused-soc/" in each.id:
            assert (suite, each.expect.is_simulator_only) == ("square", False)
        if each.api.startswith("aclnn") and "/refused-private-format/" in each.id:
            assert each.expect.is_simulator_only == (suite in ("cast", "s_where")), each.id


def test_other_chips_of_a_family_are_known():
    assert soc_of_chip("Ascend350_355e") is ASCEND950
    lengths = {each.args["self"].size for each in suite_cases("abs", ASCEND910B) if "/size/" in each.id}
    assert {40 * 512 + 1, 48 * 512 + 1} <= lengths
