import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import add_case, program

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
MISUSE = HERE / "misuse.cpp"


@pytest.fixture(autouse=True)
def compiler(monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    return program("g++")


def test_a_correct_program_passes_and_its_launches_are_judged(cli):
    done = cli("exec", MISUSE)
    assert (done.code, done.summary["verified"], done.summary["warnings"]) == (0, 1, [])
    assert done.output.startswith("root of 9: 3\n")
    assert cli("exec", MISUSE, "--fault", "no-output", "--no-verify").code == 0
    done = cli("exec", MISUSE, "--fault", "no-output")
    assert (done.code, ("fail", "unwritten") in done.outcomes) == (1, True)
    assert cli("exec", MISUSE, "--min-line", 100).code == 1


@pytest.mark.parametrize(
    ("mistake", "call"),
    [
        ("freed-before-sync", "aclrtFree"),
        ("read-before-sync", "aclrtMemcpy"),
        ("buffer-too-small", "aclnnSqrt"),
        ("copy-past-allocation", "aclrtMemcpy"),
        ("workspace", "aclnnSqrt"),
        ("host-pointer", "aclnnSqrt"),
        ("executor-reused", "aclnnSqrt"),
        ("double-free", "aclrtFree"),
    ],
)
def test_each_misuse_fails_and_names_its_call(cli, mistake, call):
    done = cli("exec", MISUSE, "--no-verify", "--", mistake)
    assert (done.code, done.outcomes) == (1, {("pass", None), ("error", mistake)})
    assert done.rows[f"misuse.cpp/{mistake}/{call}"]["message"].startswith(f"{call}: ")


@pytest.mark.parametrize(("mistake", "words"), [("leak", "never freed"), ("unlaunched", "never launched")])
def test_leaks_only_warn(cli, mistake, words):
    done = cli("exec", MISUSE, "--", mistake)
    assert (done.code, words in done.output) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "code", "outcome"),
    [
        (("--", "abort"), 134, ("crash", "SIGABRT")),
        (("--", "exit"), 7, ("fail", "status")),
        (("--timeout", 2, "--", "spin"), 1, ("timeout", "program")),
        (("--timeout", 2, "--fault", "hang"), 1, ("timeout", "aclrtSynchronizeStream")),
        (("--fault", "crash"), 139, ("crash", "SIGSEGV")),
    ],
)
def test_coverage_and_reports_survive_the_program(cli, arguments, code, outcome):
    coverage = cli("exec", MISUSE).summary["coverage"]
    done = cli("exec", MISUSE, "--no-verify", *arguments)
    assert (done.code, done.outcomes, done.summary["coverage"]) == (code, {outcome}, coverage)
    assert (done.folder / "index.html").exists()


def test_a_c_program_links_against_the_sdk_and_runs_by_itself(cli, tmp_path):
    assert cli("sdk", "home").code == cli("sdk", "home").code == 0
    build = [
        "-std=c99",
        "-Ihome/include",
        "-Lhome/lib64",
        "-lascendcl",
        "-lnnopbase",
        "-lcust_opapi",
        "-pthread",
    ]
    subprocess.run([program("gcc"), HERE / "runtime.c", *build, "-o", "runtime"], cwd=tmp_path, check=True)
    done = subprocess.run(
        [tmp_path / "runtime"], capture_output=True, text=True, env=os.environ | {"OPSIM_SOC": "ascend910b"}
    )
    facts, status, message, scope = done.stdout.splitlines()
    assert (done.returncode, facts, status, scope) == (0, "Ascend910B1 42 1.5 2 2", "161001", "per thread")
    assert (
        "AclNN_Parameter_Error(EZ1001): Expected a proper Tensor but got null for argument self." in message
    )
    assert "opsim: warning: aclrtMalloc: 1 allocation(s)" in done.stderr


def test_the_small_calls_and_headers_of_the_vendors_examples_work(cli):
    done = cli("exec", HERE / "small_calls.cpp")
    assert (done.code, done.summary["verified"], done.summary["warnings"]) == (0, 2, [])


def test_what_is_missing_is_named(cli, tmp_path, monkeypatch):
    (tmp_path / "conv.cpp").write_text('#include "aclnnop/aclnn_convolution.h"\n')
    done = cli("exec", "conv.cpp")
    assert (done.code, "opsim does not simulate aclnn_convolution.h" in done.output) == (2, True)
    monkeypatch.setenv("CXX", "no-such-compiler")
    assert "no no-such-compiler was found" in cli("exec", MISUSE).output


def test_concurrent_first_builds_share_one_cache(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "fresh"))
    with ThreadPoolExecutor() as pool:
        assert set(pool.map(lambda number: cli("exec", MISUSE, "--out", f"out{number}").code, range(3))) == {
            0
        }
    assert sorted(path.name.split("-")[0] for path in (tmp_path / "fresh/opsim").iterdir()) == [
        "program",
        "sdk",
    ]


def test_an_exported_suite_passes_and_fails_under_a_fault(cli):
    assert (
        cli(
            "export",
            "-k",
            "special-values or scenario or offset-all or stepped-all or refused",
            "-o",
            "test.cpp",
        ).code
        == 0
    )
    done = cli("exec", "test.cpp")
    assert (done.code, "[FAIL]" in done.output) == (0, False)
    # Of some operators, only refusals are selected.
    assert [each for each in done.summary["warnings"] if not each.startswith("No launch followed")] == []
    for fault, words in (
        ("truncating-cast", "within"),
        ("overrun", "outside the output"),
        ("drop-tail", "expected 0x"),
    ):
        done = cli("exec", "test.cpp", "--fault", fault)
        assert (done.code, words in done.output) == (1, True)


def test_a_covering_export_keeps_the_coverage(cli):
    cli("export", "cumsum", "-k", "not exact", "-o", "all.cpp", "--max-elements", 600)
    exported = cli(
        "export", "cumsum", "-k", "not exact", "-o", "few.cpp", "--max-elements", 600, "--covering"
    )
    assert "--copy-dt-needed-entries" in exported.output
    everything, few = cli("exec", "all.cpp", "--out", "all"), cli("exec", "few.cpp", "--out", "few")
    assert few.summary["coverage"] == everything.summary["coverage"]
    assert 0 < few.output.count("[PASS]") < everything.output.count("[PASS]") / 10


def test_ids_stay_text_in_an_export_and_other_files_are_kept(cli, case_file):
    name = '"); abort(); /* ??/ \\ %s 加法'
    assert cli("export", case_file(add_case(name)), "-o", "test.cpp").code == 0
    assert f"[PASS] {name}\n" in cli("exec", "test.cpp").output
    assert cli("export", "cases.jsonl", "-o", "cases.jsonl").code == 2


def test_an_export_holds_a_long_sum_to_its_final_bound(cli, case_file):
    terms = {"dtype": "fp32", "shape": [2, 4099], "range": [0.1, 0.1]}
    args = {"data": terms, "axes": [1], "keepDims": False, "noopWithEmptyAxes": False}
    assert cli("export", case_file({"api": "aclnnReduceLogSum", "args": args}), "-o", "test.cpp").code == 0
    codes = [cli("exec", "test.cpp", "--fault", name).code for name in ("sum-one-by-one", "sum-drops-tail")]
    assert codes == [0, 1]
