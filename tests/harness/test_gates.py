"""A green gate means that what was asked for was tested."""

import json

import numpy as np
import pytest
from junitparser import JUnitXml

from opsim_harness.testing import assert_correct
from support import add_case, program, tensor

FEW = ("-k", "dtypes and 3x37")
SILU = {"id": "silu", "api": "aclnnSilu", "args": {"self": tensor("float32", 9)}}
# Zeros lie within the bound of a sum whose terms cancel almost wholly.
CANCELLING = {
    "id": "cancelling",
    "api": "aclnnReduceSum",
    "args": {
        "self": tensor("float32", 3, values=[1e30, 1, -1e30 + 1e23]),
        "dims": [0],
        "keepDims": False,
        "dtype": "float32",
    },
}
SHEET = "testcase_name,api_name,tensor_view_shapes,tensor_dtypes,attributes,attributes1\n"


def test_a_silent_kernel_fails_the_gate_until_the_gap_is_accepted(cli, case_file):
    run = (
        "run",
        case_file(add_case("dead", "bfloat16"), add_case("alive")),
        "--fault",
        "no-output:Add:bfloat16",
    )
    done = cli(*run)
    assert (done.code, done.outcomes) == (1, {("pass", None), ("skip", "no-output")})
    assert "aclnnAdd in bfloat16" in done.missed
    assert "--max-skips no-output=1" in done.missed
    cli("baseline", "opsim-report", "-o", "base.jsonl")
    assert cli(*run, "--baseline", "base.jsonl").code == cli(*run, "--max-skips", "no-output=1").code == 0
    for limit in ("no-output=0", "missing-binary=9", "9"):
        assert cli(*run, "--max-skips", limit).code == 1
    case_file(add_case("dead", "bfloat16"), add_case("alive"), add_case("unknown", "bfloat16"))
    assert cli(*run, "--baseline", "base.jsonl").code == 1


def test_a_missing_binary_fails_only_what_it_leaves_wholly_unverified(cli, case_file):
    done = cli("run", "sqrt", "silu", *FEW, "--fault", "no-binary:Silu:bfloat16")
    assert (done.code, "(missing-binary): aclnnSilu in bfloat16" in done.output) == (0, True)
    done = cli("run", "sqrt", "silu", *FEW, "--fault", "no-binary:Silu")
    assert (done.code, "the suite silu" in done.missed) == (1, True)
    done = cli("run", case_file(add_case("fine"), SILU), "--fault", "no-binary:Silu")
    assert (done.code, "No value was verified for aclnnSilu" in done.missed) == (1, True)


@pytest.mark.slow
def test_with_nothing_named_a_run_must_verify_something(cli):
    assert cli("run", "-k", "aclnnSilu/dtypes or aclnnSqrt/dtypes", "--fault", "no-binary:Silu").code == 0
    assert cli("run", "-k", "aclnnSilu", "--fault", "no-binary:Silu").code == 1


@pytest.mark.parametrize(
    "command", [("sweep", "aclnnSilu", "--every", 999), ("fuzz", "silu", "sqrt", "--count", 60, "--seed", 0)]
)
@pytest.mark.parametrize(("fault", "reason"), [("no-output", "no-output"), ("no-binary", "missing-binary")])
@pytest.mark.slow
def test_sweeps_and_fuzzing_have_the_same_gate(cli, command, fault, reason):
    assert cli(*command, "--fault", f"{fault}:Silu").code == 1
    assert cli(*command, "--fault", f"{fault}:Silu", "--max-skips", f"{reason}=999").code == 0


@pytest.mark.slow
def test_fuzzing_that_runs_out_of_time_has_still_tested_something(cli):
    done = cli("fuzz", "abs", "--time", 0.001)
    assert (done.code, done.summary["verified"] > 0) == (0, True)


def test_merge_sees_the_gap_that_no_shard_can(cli, case_file):
    name = case_file(add_case("fine"), SILU)
    for number in (1, 2):
        assert (
            cli("run", name, "--fault", "no-binary:Silu", "--shard", f"{number}/2", "--out", number).code == 0
        )
    assert cli("merge", 1, 2).code == 1
    assert cli("merge", 1, 2, "--max-skips", "missing-binary=1").code == 0


def test_only_a_chosen_limit_may_leave_out_a_users_case(cli, case_file):
    name = case_file(add_case("huge", size=2**27 + 1), add_case("small"))
    done = cli("run", name)
    assert (done.code, "--max-elements" in done.missed, "huge" in done.missed) == (1, True, True)
    assert cli("run", name, "--max-elements", 2**27).code == 0
    assert done.summary["settings"]["max_elements"] >= 4096 * 32000


def test_a_pass_that_zeros_would_get_too_is_not_verified(cli, case_file):
    done = cli("run", case_file(CANCELLING))
    assert (done.code, done.summary["verified"], done.summary["inconclusive"]) == (1, 0, 1)
    assert "too wide" in done.missed
    done = cli(
        "run",
        case_file(
            CANCELLING | {"id": "other"},
            CANCELLING | {"args": CANCELLING["args"] | {"self": tensor("float32", 3)}},
        ),
    )
    assert (done.code, "too wide" in done.output) == (0, True)
    for name in ("report.md", "index.html", "junit.xml"):
        assert "too wide" in (done.folder / name).read_text()
    assert "too wide" in cli("replay", "other").output


def test_a_call_of_which_nothing_is_judged_never_shows_zero_ulp(cli, case_file):
    far = {"id": "far", "api": "aclnnSin", "args": {"self": tensor("float32", 2, values=[1e9, 2e9])}}
    assert cli("run", case_file(far)).code == 1
    assert "ULP" not in cli("replay", "far").output
    with pytest.raises(AssertionError, match="too wide"):
        assert_correct("aclnnSin", np.float32([1e9]), got=np.float32([7]))


@pytest.mark.slow
def test_a_misspelt_key_of_a_back_end_is_named(cli, tmp_path):
    (tmp_path / "own.py").write_text(
        "import numpy as np\n"
        "def sqrt(x): return np.sqrt(x.astype(np.result_type(x, np.float64)))\n"
        "F = {'aclnnSqrt': sqrt, 'aclnnTanH': np.tanh, 'aclnnSgin': np.sign}"
    )
    done = cli("run", "sqrt", *FEW, "--backend", "own.py:F")
    assert done.code == 0
    assert "did you mean 'aclnnTanh'" in done.output
    assert "'aclnnSgin' is no entry point that opsim knows; did you mean" in done.output
    done = cli("run", "-k", "aclnnSqrt/dtypes or aclnnTanh/dtypes", "--backend", "own.py:F")
    assert (done.code, "did you mean 'aclnnTanh'" in done.missed) == (1, True)


def test_a_sheets_bad_rows_fail_the_gate(cli, tmp_path):
    rows = [
        'good,aclnnSqrt,"((4,4),(4,4))",fp32,,',
        "typo,aclnnSofmax,\"((4,4),(4,4))\",fp32,{'dim':1},",
        'shape,aclnnSqrt,"((4,4),(4,5))",fp32,,',
        'dtype,aclnnSilu,"((4,),(4,))",int64,,',
        "later,aclnnSoftmax,\"((4,4),(4,4))\",fp32,{'dim':1},{'dim':7}",
        'elsewhere,aclnnSqrt,"((4,),(4,))",bf16,,',
    ]
    (tmp_path / "t.csv").write_text(SHEET + "\n".join(rows))
    done = cli("run", "t.csv", "--soc", "ascend910")
    verdicts = [done.rows[f"t/{row.partition(',')[0]}"]["verdict"] for row in rows]
    assert verdicts == ["pass", "skip", "error", "error", "error", "skip"]
    assert (
        "t/typo: unsupported: opsim has no record of aclnnSofmax; did you mean 'aclnnSoftmax'?" in done.missed
    )
    assert "axis 7" in done.rows["t/later"]["message"]


def test_files_that_look_like_cases_but_are_not_read_are_mentioned(cli, case_file, tmp_path):
    (tmp_path / "cases").mkdir()
    unread = {
        "plural.toml": '[[cases]]\napi = "aclnnAbs"',
        "more.json": json.dumps([add_case("x")], indent=1),
        "LOUD.JSONL": json.dumps(add_case("y")),
    }
    for name, content in (unread | {"package.json": '{"api": 1}', "ruff.toml": "[lint]"}).items():
        (tmp_path / "cases" / name).write_text(content)
    assert "plural.toml looks like cases" in cli("run", "cases").output
    case_file(add_case("read"), name="cases/read.jsonl")
    done = cli("run", "cases")
    assert (done.code, len(done.summary["warnings"])) == (0, len(unread))
    assert all(name in (done.folder / "report.md").read_text() for name in unread)


def test_a_program_must_launch_something(cli, tmp_path):
    program("g++")
    (tmp_path / "idle.cpp").write_text("int main() {}")
    done = cli("exec", "idle.cpp")
    assert (done.code, "--no-verify" in done.missed) == (1, True)
    assert cli("exec", "idle.cpp", "--no-verify").code == 0


@pytest.mark.parametrize("workers", ["0", "2"])
@pytest.mark.slow
def test_pytest_has_the_same_gate_for_cases_and_for_the_fixture(run_pytest, case_file, tmp_path, workers):
    (tmp_path / "test_calls.py").write_text(
        "import numpy as np\n"
        "def test_silu(opsim_device): opsim_device.check('aclnnSilu', np.float32([1, 2]))\n"
        "def test_sqrt(opsim_device): opsim_device.check('aclnnSqrt', np.float32([1, 2]))\n"
    )
    for name in ("test_calls.py", case_file(add_case("fine"), SILU)):
        done = run_pytest(name, "-n", workers, "--opsim-fault=no-output:Silu")
        assert (done.returncode, "1 passed, 1 skipped" in done.stdout) == (1, True)
        assert "--opsim-max-skips no-output=1" in done.stdout
    if workers == "0":
        assert run_pytest("--opsim-fault=no-binary:Silu").returncode == 1
        assert run_pytest("--opsim-fault=no-output:Silu", "--opsim-max-skips=no-output=1").returncode == 0


def test_each_case_has_its_duration(cli, case_file):
    done = cli("run", case_file(add_case("timed")))
    seconds = json.loads((done.folder / "results.jsonl").read_bytes())["seconds"]
    ((case,),) = JUnitXml.fromfile(str(done.folder / "junit.xml"))
    assert case.time == seconds > 0
