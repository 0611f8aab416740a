"""Whole runs: the built-in suites, selection, lost workers and signals."""

import os
import shlex
import signal
import subprocess
import time

import pytest

from opsim.socs import DEFAULT_SOC, SOCS
from support import OPSIM_TEST, add_case

# The right answer of these is the in-place operand itself. They are the only calls of their dtype or route.
IDENTITIES = {
    "aclnnInplacePowTensorScalar/exponent/fp32/111/exponent=fp32:1",
    "aclnnInplaceRelu/dtypes/uint8/3x37",
    "aclnnInplaceRelu/special-values/uint8/6",
    "aclnnInplaceRelu/wrap/uint8/1021",
    "aclnnInplaceRelu/wide/uint8/1021",
    "aclnnInplaceRelu/inner-output/uint8/3x3",
    "aclnnInplaceRelu/inner-output/uint8/67x67",
}


# A whole run is costly, so each SoC has one. The default SoC's is the project's gate, in .ci/run.
@pytest.mark.parametrize("soc", [name for name in SOCS if name != DEFAULT_SOC.name])
@pytest.mark.timeout(900)
@pytest.mark.slow
def test_every_suite_passes_on_each_soc_and_covers_the_host_files(cli, tmp_path, soc):
    for package in ("cases", "reports", "harness"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("raise SystemExit('not ours')")
    (tmp_path / "pyproject.toml").write_text('[tool.opsim.files."*"]\nmin-line = 90\nmin-taken = 90\n')
    done = cli("run", "--soc", soc, "--min-line", 98, "--min-taken", 95, "--max-skips", 0)
    assert done.code == 0, done.output
    assert done.summary["counts"]["pass"] > 10_000
    assert done.output.startswith(f"Back end: sim, SoC {soc}. Only the simulator ran")
    assert list(done.folder.glob("logs/debug/plog/plog-*.log"))
    rows = done.rows
    assert [name for name in rows if shlex.quote(name) != name] == []
    if soc == "ascend910b":  # It has the default SoC's dtypes.
        assert {name for name, row in rows.items() if row.get("is_weak")} == IDENTITIES
        assert [name for name, row in rows.items() if row.get("is_inconclusive")] == []


@pytest.mark.parametrize(
    ("fault", "outcome"),
    [
        ("hang", ("timeout", "aclrtSynchronizeStreamWithTimeout")),
        ("wedge", ("timeout", "aclrtSynchronizeStreamWithTimeout")),
        ("crash", ("crash", "SIGSEGV")),
    ],
)
@pytest.mark.slow
def test_a_lost_worker_costs_one_case_and_no_coverage(cli, case_file, fault, outcome):
    cases = [add_case(f"{index}", size=index + 1) for index in range(40)]
    cases.insert(20, add_case("victim", "int8", alpha=2))
    clean = cli("run", case_file(*cases), "--no-precheck", "--out", "clean")
    done = cli(
        "run", "cases.jsonl", "--fault", f"{fault}:Add:int8", "--timeout", 0.2, "--no-precheck", "-j", 1
    )
    rows = done.rows
    victim = rows.pop("victim")
    assert (done.code, victim["verdict"], victim["reason"]) == (1, *outcome)
    assert rows == {name: row for name, row in clean.rows.items() if name != "victim"}
    assert len((done.folder / "results.jsonl").read_text().splitlines()) == 41
    assert done.summary["coverage"] == clean.summary["coverage"]


def test_a_hanging_probe_is_reported_once(cli, case_file):
    files = case_file(*(add_case(f"{index}", "int8") for index in range(9)), add_case("fine"))
    done = cli("run", files, "--fault", "hang:Add:int8", "--timeout", 0.2)
    counts = done.summary["counts"]
    assert (done.code, counts["timeout"], counts["skip"], counts["pass"]) == (1, 1, 9, 1)
    assert done.rows["0"]["reason"] == "probe-failed"
    (probe,) = (name for name in done.rows if name.startswith("precheck/"))
    assert "TIMEOUT" in cli("replay", probe).output


def session_is_gone(session):
    listed = subprocess.run(["ps", "-A", "-o", "sid=,stat="], capture_output=True, text=True).stdout
    return not any(
        int(line.split()[0]) == session and "Z" not in line.split()[1] for line in listed.splitlines()
    )


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_stopped_run_keeps_its_results_and_leaves_no_process(cli, case_file, tmp_path, number, code):
    files = case_file(add_case("done"), add_case("stuck", "int8"), add_case("never", "int8"))
    command = [*OPSIM_TEST, "run", files, "--fault", "wedge:Add:int8", "--no-precheck", "-j", "1"]
    process = subprocess.Popen(command, cwd=tmp_path, start_new_session=True, stdout=subprocess.DEVNULL)
    results = tmp_path / "opsim-report/results.jsonl"
    while not (results.exists() and results.read_text()):
        time.sleep(0.05)
    (os.killpg if number == signal.SIGINT else os.kill)(process.pid, number)
    assert process.wait() == code
    while not session_is_gone(process.pid):
        time.sleep(0.05)
    done = cli("report", "opsim-report")
    assert (list(done.rows), done.summary["is_complete"], done.summary["passed"]) == (["done"], False, False)
    assert cli("baseline", "opsim-report", "-o", "base.jsonl").code == 2
    assert cli("run", files).code == 0


@pytest.mark.slow
def test_selection_verbosity_and_maxfail(cli, case_file):
    files = case_file(add_case("a b"), add_case("a"), add_case("ab", "float16"), add_case("c", "float16"))
    for expression, ids in {"a b": ["a b"], "a": ["a"], "float16 and not (c or zz)": ["ab"]}.items():
        assert cli("list", files, "-k", expression).output.splitlines() == ids
    assert cli("run", files, "-k", "zzz").code == cli("run", files, "-k", "a and").code == 2
    assert "START  c\nPASS  c\n" in cli("run", files, "-v", "-k", "c").output
    done = cli("run", files, "--fault", "overrun", "--strict-padding", "--maxfail", 2)
    assert (done.code, done.summary["counts"]["fail"], done.summary["is_complete"]) == (1, 2, False)


def test_a_large_case_is_skipped_before_anything_is_allocated(cli, case_file):
    done = cli("run", case_file(add_case("huge", size=2**45), add_case("small")))
    assert done.rows["huge"]["reason"] == "too-large"


def test_the_output_folder_never_loses_a_foreign_file(cli, case_file, tmp_path):
    files = case_file(add_case("x"))
    (tmp_path / "notes.txt").write_text("mine")
    assert cli("run", files, "--out", ".").code == cli("run", files, "--out", ".").code == 0
    (tmp_path / "report.md").write_text("edited")
    done = cli("run", files, "--out", ".")
    assert (done.code, "report.md was not written by opsim" in done.output) == (2, True)
    assert [(tmp_path / name).read_text() for name in ("notes.txt", "report.md")] == ["mine", "edited"]
    assert list(done.rows) == ["x"]


def test_options_can_stand_in_pyproject(cli, case_file, tmp_path):
    files = case_file(add_case("x"))
    (tmp_path / "pyproject.toml").write_text('[tool.opsim]\nsoc = "ascend950"\nseed = 3\nno-cov = true\n')
    summary = cli("run", files, "--seed", 4).summary
    assert (summary["settings"]["soc"], summary["settings"]["seed"], summary["coverage"]["files"]) == (
        "ascend950",
        4,
        [],
    )
    for line, cause in (("sok = 1", "unknown key 'sok'"), ('seed = "x"', "seed in [tool.opsim]")):
        (tmp_path / "pyproject.toml").write_text(f"[tool.opsim]\n{line}\n")
        done = cli("run", files)
        assert (done.code, cause in done.output) == (2, True)


@pytest.mark.parametrize(
    "arguments",
    [
        ("nosuch",),
        ("--fault", "hang:Ad"),
        ("--fault", "hung"),
        ("--soc", "x"),
        ("--timeout", "nan"),
        ("--tolerance", "x"),
    ],
)
def test_bad_usage_exits_2(cli, arguments):
    assert cli("run", *arguments).code == 2
