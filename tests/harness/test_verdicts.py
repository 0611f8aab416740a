"""The judge can fail, for the right reason, and the pre-check skips only what cannot be reached."""

import itertools

import numpy as np
import pytest

from opsim.registry import SIGNATURES
from support import add_case, scalar, tensor

INNER_OUTPUT = add_case("x")
INNER_OUTPUT["args"]["out"] = tensor("float32", 111, storage_shape=[120])


@pytest.mark.parametrize(
    ("fault", "case", "reason", "words"),
    [
        ("truncating-cast", add_case("x", "bfloat16"), "accuracy", "It would pass under: report"),
        ("truncating-cast", add_case("x", "float16"), "accuracy", "x the bound"),
        ("zero-tiny", add_case("x", range=[1e-6, 4e-6]), "accuracy", "is 0, expected"),
        ("drop-tail", add_case("x", "int8", 33), "unwritten", "out[32] is 123"),
        ("overrun", INNER_OUTPUT, "out-of-bounds", "at element 111 of out's storage"),
        ("modify-input", add_case("x"), "input-modified", "The input self was changed"),
        ("device-exception", add_case("x"), "device-error", "507035 (ACL_ERROR_RT_VECTOR_CORE_EXCEPTION)"),
        ("launch-fail", add_case("x"), "status", "361001 (ACLNN_ERR_RUNTIME_ERROR)"),
        ("alloc-fail", add_case("x"), "device-error", "aclrtMalloc returned 207001"),
    ],
)
def test_each_fault_gets_its_reason(cli, case_file, fault, case, reason, words):
    assert cli("run", case_file(case)).code == 0
    done = cli("run", "cases.jsonl", "--fault", fault)
    assert (done.code, done.outcomes) == (1, {("fail", reason)})
    assert words in done.output
    assert "opsim-test replay x" in done.output


def test_unwritten_workspace_is_found_behind_a_cast(cli, case_file):
    case = add_case("x", size=33)
    case["args"]["out"] = tensor("float64", 33)
    done = cli("run", case_file(case), "--fault", "drop-tail:Add")
    assert done.outcomes == {("fail", "unwritten")}
    assert "workspace that nothing wrote" in done.output


def test_a_right_answer_may_equal_the_sentinel(cli, case_file):
    case = add_case("x", "int8", 4, alpha=2, values=[41])
    assert cli("run", case_file(case)).outcomes == {("pass", None)}


def test_wrong_statuses_fail_either_way(cli, case_file):
    accepted = add_case("accepted") | {"expect": {"status": 161002}}
    refused = add_case("refused", "int32")
    refused["args"]["alpha"] = scalar("float32", 2)
    done = cli("run", case_file(accepted, refused))
    assert done.outcomes == {("fail", "status")}
    assert "alpha cannot be cast" in done.rows["refused"]["message"]


@pytest.mark.slow
def test_a_silent_kernel_is_skipped_and_its_neighbours_are_judged(cli):
    done = cli("run", "add", "--fault", "no-output:Add:bfloat16")
    assert (done.code, done.outcomes) == (1, {("pass", None), ("skip", "no-output")})
    assert "tiling may be wrong" in done.output
    judged = {
        row["kernels"][0] for row in done.rows.values() if row["dtype"] == "bfloat16" and row["checked"]
    }
    assert judged >= {"Axpy:aicore", "Add:aicore"}


@pytest.mark.slow
def test_without_the_pre_check_a_silent_kernel_fails(cli, case_file):
    refusal = add_case("refusal") | {"expect": {"status": 161001}, "null": "executor"}
    files = case_file(add_case("x"), refusal)
    for fault, skipped, failed in (
        ("no-output", "no-output", "unwritten"),
        ("no-binary", "missing-binary", "status"),
    ):
        done = cli("run", files, "--fault", fault)
        assert done.outcomes == {("skip", skipped), ("pass", None)}
        assert (done.code, "aclnnAdd" in done.missed) == (1, True)
        assert cli("run", files, "--fault", fault, "--no-precheck").rows["x"]["reason"] == failed


def test_a_silent_ai_core_kernel_spares_the_ai_cpu(cli, case_file):
    def scan(dtype, **view):
        args = {"self": tensor(dtype, 6, **view), "dim": 0, "dtype": dtype}
        return {"id": dtype, "api": "aclnnCumsum", "args": args}

    name = case_file(scan("float32"), scan("float64", strides=[2]))
    for fault in ("no-output:Cumsum", "no-output"):
        rows = cli("run", name, "--fault", fault).rows
        assert (rows["float32"]["reason"], rows["float64"]["verdict"]) == ("no-output", "pass")


@pytest.mark.parametrize(
    ("suite", "fault", "answer", "remedy"),
    [
        ("sqrt", "Sqrt", "aclnnSqrtGetWorkspaceSize returned 561103", "Install the ops package"),
        ("maximum", "Maximum:float16", "aclnnMaximum returned 561000", "Build the operator"),
        ("rms_norm", "RmsNorm", "aclnnRmsNormGetWorkspaceSize returned 561003", "Install the ops package"),
    ],
)
def test_a_missing_binary_takes_its_operators_form_and_fails_no_case(cli, suite, fault, answer, remedy):
    done = cli("run", suite, "--fault", f"no-binary:{fault}")
    assert {verdict for verdict, _ in done.outcomes} == {"pass", "skip"}
    assert any(answer in row["message"] for row in done.rows.values() if row["reason"] == "missing-binary")
    assert remedy in cli("doctor", suite, "--fault", f"no-binary:{fault}").output


def test_a_case_may_miss_a_binary_that_its_probe_does_not_need(cli, case_file):
    name = case_file(add_case("dense"), add_case("stepped", strides=[2]))
    rows = cli("run", name, "--fault", "no-binary:Contiguous").rows
    assert (rows["dense"]["verdict"], rows["stepped"]["reason"]) == ("pass", "missing-binary")
    assert "Contiguous" in rows["stepped"]["message"]


@pytest.mark.slow
def test_an_exported_program_notes_a_write_into_padding_and_fails_any_other(cli, case_file):
    cli("export", case_file(add_case("whole"), INNER_OUTPUT), "-o", "test.cpp")
    output = cli("exec", "test.cpp", "--fault", "overrun").output
    for line in ("[PASS] whole", "[NOTE] whole: the padding", "[FAIL] x: bytes outside the output"):
        assert line in output
    cli("export", "cases.jsonl", "-o", "test.cpp", "--strict-padding")
    assert "[FAIL] whole: the padding" in cli("exec", "test.cpp", "--fault", "overrun").output


@pytest.mark.slow
def test_the_suites_catch_a_small_overrun_in_every_entry_point(cli):
    faults = ("overrun", "overrun:Cast", "overrun:Contiguous", "overrun:ViewCopy")
    done = cli("run", "-k", "inner-output", *(f"--fault={fault}" for fault in faults))
    caught = {row["api"] for row in done.rows.values() if row["reason"] == "out-of-bounds"}
    assert caught == set(SIGNATURES)
    # An in-place call that changes nothing launches no kernel.
    assert all("Inplace" in row["api"] for row in done.rows.values() if row["verdict"] == "pass")


def test_a_kernel_that_writes_zeros_is_reachable(cli, case_file):
    tiny = {
        "id": "x",
        "api": "aclnnMuls",
        "args": {"self": tensor("float32", 64), "other": scalar("float32", 1e-9)},
    }
    assert cli("run", case_file(tiny), "--fault", "zero-tiny").outcomes == {("fail", "accuracy")}


def test_only_in_place_broadcasts_hang(cli, case_file):
    def in_place(name, *shape):
        args = {
            "selfRef": tensor("float32", 2, 3),
            "other": tensor("float32", *shape),
            "alpha": scalar("float32", 1),
        }
        return {"id": name, "api": "aclnnInplaceAdd", "args": args}

    files = case_file(in_place("same", 2, 3), in_place("broadcast", 3), add_case("plain"))
    rows = cli("run", files, "--fault", "hang-inplace-broadcast", "--timeout", 0.1).rows
    assert {name: row["verdict"] for name, row in rows.items()} == {
        "same": "pass",
        "broadcast": "timeout",
        "plain": "pass",
    }


def test_tolerance_files_override_by_dtype_and_operator(cli, case_file, tmp_path):
    files = case_file(add_case("half", "float16"), add_case("brain", "bfloat16"))
    (tmp_path / "mine.toml").write_text("[operators.add.float16]\nrtol = 1e-3\n")
    rows = cli("run", files, "--fault", "truncating-cast", "--tolerance", "mine.toml").rows
    assert (rows["half"]["verdict"], rows["brain"]["verdict"]) == ("pass", "fail")
    assert rows["half"]["tolerance"].startswith("mine.toml [operators.add.float16]")
    assert rows["brain"]["tolerance"].startswith("default (built in)")
    (tmp_path / "mine.toml").write_text("[float16]\nrtoll = 1\n")
    assert (
        "mine.toml: unknown key 'rtoll' in [float16]" in cli("run", files, "--tolerance", "mine.toml").output
    )


def test_the_report_table_passes_zeros_and_the_case_is_marked_weak(cli, case_file):
    done = cli(
        "run", case_file(add_case("x", range=[1e-6, 4e-6])), "--fault", "zero-tiny", "--tolerance", "report"
    )
    assert (done.rows["x"]["verdict"], done.rows["x"]["is_weak"]) == ("pass", True)


def test_sin_is_judged_only_within_its_soc_s_domain(cli, case_file):
    values = tensor("float32", 3, values=[1, 1e6, 1e8])
    socs = ["ascend310p", "ascend910b", "ascend950"]
    rows = cli(
        "run",
        case_file(*({"id": soc, "soc": soc, "api": "aclnnSin", "args": {"self": values}} for soc in socs)),
    ).rows
    assert [rows[soc]["checked"] for soc in socs] == [1, 2, 3]


def test_replay_uses_the_run_s_settings_and_dumps_the_tensors(cli, case_file, tmp_path):
    files = case_file(add_case("x", "bfloat16"))
    first = cli("run", files, "--fault", "truncating-cast", "--seed", 7, "--out", "deep/out").rows["x"]
    done = cli("replay", "x", "--out", "deep/out", "--dump", "dump")
    assert done.code == 1
    for words in (
        first["message"].split("\n")[0],
        "Add on AI Core",
        "tiling key",
        "workspace 0",
        "Worst elements",
    ):
        assert words in done.output
    left, right, actual, expected = (
        np.load(tmp_path / f"dump/{name}.npy") for name in ("self", "other", "out.actual", "out.expected")
    )
    assert np.array_equal(expected, left.astype(float) + right)
    assert (abs(actual) <= abs(expected)).all()
    assert (tmp_path / "dump/out.actual.bin").stat().st_size == 222
    assert cli("replay", "y", "--out", "deep/out").code == 2


def test_uint64_past_int64_keeps_its_value(cli, case_file):
    large, dtype = tensor("uint64", 3, values=[0, 2**63 + 5, 2**64 - 1]), "float32"
    condition = tensor("bool", 3, values=[True])
    calls = {
        "aclnnCast": {"self": large, "dtype": dtype},
        "aclnnSWhere": {"condition": condition, "self": large, "other": large, "out": tensor(dtype, 3)},
        "aclnnCat": {"tensors": [large], "dim": 0, "out": tensor(dtype, 3)},
        "Sign": {"x": large},
    }
    name = case_file(*({"id": api, "api": api, "args": args} for api, args in calls.items()))
    rows = cli("run", name, "--soc", "ascend950").rows
    assert {row["verdict"] for row in rows.values()} == {"pass"}
    assert max(float(each["expected"]) for each in rows["aclnnSWhere"]["worst"]) == pytest.approx(2.0**64)


@pytest.mark.parametrize("size", [111, (1 << 19) - 3, 700_001])
@pytest.mark.slow
def test_guards_and_inputs_are_watched_at_any_size(cli, case_file, size):
    stepped = add_case("stepped", "float16", size)
    stepped["args"]["out"] = tensor("float16", size, strides=[2], offset=1)
    name = case_file(add_case("dense", "float16", size), stepped)
    assert cli("run", name).outcomes == {("pass", None)}
    strict = cli("run", name, "--fault", "overrun:Add", "--strict-padding")
    assert "past the end of out" in strict.rows["dense"]["message"]
    assert cli("run", name, "--fault", "modify-input:Add").outcomes == {("fail", "input-modified")}


@pytest.mark.slow
def test_long_scans_and_large_products_are_judged_in_parts(cli, case_file):
    def scan(dtype, exclusive, reverse, *shape):
        source = tensor(dtype, *shape, range=[-3, 3], step=1)
        return "aclnnCumsumV2", {"self": source, "dim": 0, "exclusive": exclusive, "reverse": reverse}

    def product(left, right):
        factors = {"self": tensor("float32", *left), "mat2": tensor("float32", *right)}
        return "aclnnMatmul", factors | {"cubeMathType": 0}

    def addmm(bias, rows, columns):
        factors = {"mat1": tensor("float32", rows, 5), "mat2": tensor("float32", 5, columns)}
        scales = dict.fromkeys(("beta", "alpha"), scalar("float32", 2))
        return "aclnnAddmm", {"self": tensor("float32", *bias), **factors, **scales, "cubeMathType": 0}

    calls = [
        *(scan("float32", *mode, 1_100_003) for mode in itertools.product((False, True), repeat=2)),
        scan("int8", False, True, 1_100_003, 2),
        *(product((1501, 3), (3, 801)), product((2, 301, 3), (3, 2003)), product((1, 31, 3), (1201, 3, 33))),
        *(addmm([801], 1501, 801), addmm([801, 1], 801, 1501), addmm([801, 1501], 801, 1501)),
    ]
    name = case_file(*({"id": number, "api": api, "args": args} for number, (api, args) in enumerate(calls)))
    done = cli("run", name)
    assert done.outcomes == {("pass", None)}
    assert (done.rows["4"]["checked"], done.rows["6"]["checked"]) == (2_200_006, 2 * 301 * 2003)
    faulty = cli(
        "run",
        name,
        "--fault",
        "scan-loses-carry",
        "--fault",
        "drop-last-core:MatMulV3",
        "--fault",
        "drop-last-core:BatchMatMulV3",
    )
    assert {row["verdict"] for row in faulty.rows.values()} == {"fail"}
