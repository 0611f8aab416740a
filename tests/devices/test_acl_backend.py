"""`--backend acl`, on the simulator's own C library and on one that shares no code with it."""

import re
import shutil
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from support import add_case, program, tensor

pytestmark = pytest.mark.slow

CASES = [
    add_case("before"),
    add_case("unlucky", size=13),
    add_case("ints", "int32"),
    add_case("after", size=7),
]
TINY = ["--backend", "acl", "--lib", "build/libtiny.so", "--timeout", "0.3"]


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    root = tmp_path_factory.mktemp("tiny")
    shutil.copytree(Path(__file__).with_name("tiny_cann"), root / "src")
    (root / "build").mkdir()
    compile_each = [program("g++"), "--coverage", "-fPIC", "-c", "../src/add.cpp", "../src/runtime.cpp"]
    subprocess.run(compile_each, cwd=root / "build", check=True)
    link = ["g++", "--coverage", "-shared", "add.o", "runtime.o", "-o", "libtiny.so"]
    subprocess.run(link, cwd=root / "build", check=True)
    return root


@pytest.fixture
def tiny(built, tmp_path, cli, case_file, monkeypatch):
    """Runs on a copy of the build, which has therefore moved since it was made."""
    shutil.copytree(built, tmp_path, dirs_exist_ok=True)

    def run(fault, *options, cases=CASES):
        monkeypatch.setenv("TINY_FAULT", fault)
        return cli("run", case_file(*cases), *TINY, *options)

    return run


def verdicts(done):
    return {name: (row["verdict"], row["reason"]) for name, row in done.rows.items()}


def figures(done):
    files = done.summary["coverage"]["files"]
    return {Path(file["path"]).name: [file[key] for key in ("lines", "branches", "taken")] for file in files}


def findings(done):
    return verdicts(done), figures(done)


def test_the_sdk_gives_the_simulators_verdicts(cli):
    program("g++")
    cli("sdk", "sdk")
    selection = ["tanh", "reduce_log_sum", "foreach_minimum_scalar", "addmm", "-k", "not size and not exact"]
    simulated = verdicts(cli("run", *selection))
    real = cli("run", *selection, "--backend", "acl", "--lib", "sdk/lib64/libcust_opapi.so")
    ran = {name: found for name, found in verdicts(real).items() if found != ("skip", "unsupported")}
    assert ran == {name: simulated[name] for name in ran}
    for name in simulated.keys() - ran:
        assert "@" in name or name.startswith("Tanh") or "not known to enforce" in real.rows[name]["message"]
    assert not any(name.startswith("Tanh") for name in ran)


def test_a_correct_library_passes_and_is_named(tiny):
    done = tiny("")
    assert (done.code, done.outcomes) == (0, {("pass", None)})
    assert done.summary["settings"]["soc"] == "ascend910b"
    assert done.summary["providers"]["aclnnAdd"] == "build/libtiny.so"


@pytest.mark.parametrize(
    ("fault", "finding"),
    [
        ("hang", ("timeout", "aclrtSynchronizeStreamWithTimeout")),
        ("wedge", ("timeout", "aclrtSynchronizeStreamWithTimeout")),
        ("segfault", ("crash", "SIGSEGV")),
        ("abort", ("crash", "SIGABRT")),
    ],
)
def test_a_hang_or_a_crash_costs_one_case_and_no_coverage(tiny, fault, finding):
    done = tiny(fault, "--gcov", "build")
    assert verdicts(done) == dict.fromkeys(("before", "ints", "after"), ("pass", None)) | {"unlucky": finding}
    assert "kernel: thirteen elements" in done.rows["unlucky"]["message"]
    source = (done.folder.parent / "src/add.cpp").read_text().splitlines()
    printing = next(number for number, line in enumerate(source, 1) if "printf" in line)
    assert f"DA:{printing},1" in (done.folder / "lcov.info").read_text().split("end_of_record")[0]


def test_a_kernel_that_writes_nothing_is_a_skip_unless_forced(tiny):
    assert verdicts(tiny("no-write"))["ints"] == ("skip", "no-output")
    assert verdicts(tiny("no-write", "--no-precheck"))["ints"] == ("fail", "unwritten")


NO_PACKAGE = (
    *("no-config", "no-config-at-launch", "no-config-in-cann-8", "no-binaries", "no-binaries-at-launch"),
    *("no-package", "no-opp-path", "generated-unlisted", "generated-other-soc"),
)
NO_DTYPE = (
    *("no-dtype", "no-dtype-at-launch", "no-dtype-in-cann-8", "no-dtype-at-launch-in-cann-8"),
    "generated-no-dtype",
)
BOTH_DTYPES = [add_case("floats"), add_case("ints", "int32")]


@pytest.mark.parametrize("form", NO_PACKAGE + NO_DTYPE)
def test_each_form_of_a_missing_binary_is_a_skip_with_its_remedy(tiny, cli, form):
    assert verdicts(tiny(form, cases=BOTH_DTYPES)) == {
        "floats": ("pass", None),
        "ints": ("skip", "missing-binary"),
    }
    done = cli("doctor", "cases.jsonl", *TINY)
    remedies = "Install the ops package" in done.output, "Build the operator with that dtype" in done.output
    assert (done.code, remedies) == (1, (form in NO_PACKAGE, form in NO_DTYPE))


@pytest.mark.parametrize(
    "form",
    [
        *("inner-refusal", "inner-null", "inner-silent", "tiling", "tiling-at-launch"),
        *("strided-refusal", "outside-the-op-def", "stale-message"),
    ],
)
def test_the_same_statuses_for_another_cause_are_failures(tiny, form):
    done = tiny(form, "-j", 1, cases=BOTH_DTYPES)
    assert verdicts(done) == {"floats": ("pass", None), "ints": ("fail", "status")}


def test_a_refusal_is_skipped_for_a_missing_package_but_not_for_a_missing_check(tiny):
    refusal = add_case("refusal", "int32") | {"expect": {"status": 161002}}
    refusal["args"]["out"] = tensor("int32", 5)
    assert tiny("generated-unlisted", cases=[refusal]).outcomes == {("skip", "missing-binary")}
    assert tiny("generated-unlisted", "--no-precheck", cases=[refusal]).outcomes == {("fail", "status")}
    assert tiny("no-dtype", cases=[refusal]).outcomes == {("fail", "status")}


@pytest.mark.parametrize(
    ("soc", "target", "place", "finding"),
    [
        # The tensors have 444 bytes, and the workspace 100.
        ("910", "out", 35, "an output's storage"),
        ("910", "out", 36, "out-of-bounds"),
        ("950", "out", 3, "an output's storage"),
        ("950", "out", 4, "out-of-bounds"),
        ("910", "out", -445, "out-of-bounds"),
        ("910", "self", 0, "an input's storage"),
        ("910", "self", 36, "out-of-bounds"),
        ("910", "workspace", 59, "the workspace"),
        ("910", "workspace", 60, "out-of-bounds"),
        ("910", "workspace", -101, "out-of-bounds"),
    ],
)
def test_only_the_promised_padding_may_be_written(tiny, monkeypatch, soc, target, place, finding):
    for name, value in (("TINY_SOC", soc), ("TINY_STRAY", target), ("TINY_AT", place)):
        monkeypatch.setenv(name, str(value))
    row = tiny("", cases=[add_case("x")]).rows["x"]
    if finding != "out-of-bounds":
        assert (row["verdict"], [finding in remark for remark in row["remarks"]]) == ("pass", [True])
        row = tiny("", "--strict-padding", cases=[add_case("x")]).rows["x"]
    assert (row["verdict"], row["reason"]) == ("fail", "out-of-bounds")


@pytest.mark.parametrize("fault", ["whole-blocks", "copies-too-much"])
def test_a_small_overrun_of_an_inner_view_fails(tiny, fault):
    inner = add_case("inner")
    inner["args"]["out"] = tensor("float32", 111, storage_shape=[127])
    done = tiny(fault, cases=[add_case("whole"), inner])
    assert verdicts(done) == {"whole": ("pass", None), "inner": ("fail", "out-of-bounds")}
    assert "element 111 of out's storage" in done.rows["inner"]["message"]


@pytest.mark.parametrize("status", [507014, 507017, 507034])
def test_the_devices_own_timeout_is_set_and_is_a_timeout(tiny, monkeypatch, status):
    monkeypatch.setenv("TINY_STATUS", str(status))
    done = tiny("device-timeout", "--timeout", 6.5, "-j", 1, cases=[*CASES, *many_cases(5, size=13)])
    assert done.rows["unlucky"]["verdict"] == "timeout"
    assert "stopped after 7 s" in done.rows["unlucky"]["message"]
    assert (done.rows["after"]["verdict"], done.summary["counts"]["timeout"]) == ("pass", 3)


def test_what_the_library_cannot_run(tiny):
    sqrt = {"id": "sqrt", "api": "aclnnSqrt", "args": {"self": tensor("float32", 5)}}
    elsewhere = add_case("elsewhere") | {"soc": "ascend950"}
    done = tiny("", cases=[sqrt, elsewhere, add_case("half", "float16")])
    assert verdicts(done) == {
        "sqrt": ("skip", "missing-binary"),
        "elsewhere": ("skip", "unsupported"),
        "half": ("fail", "status"),
    }
    assert "tiny_cann takes equal shapes" in done.rows["half"]["message"]


def test_the_figures_are_those_of_gcov(tiny, built, cli, tmp_path):
    ours = figures(tiny("", "--gcov", "build"))
    assert not list(tmp_path.glob("build/*.gcda"))
    assert set(ours) == {"add.cpp", "runtime.cpp", "lookup.h", "objects.h"}

    # The same calls from a plain process, whose counters land where the compiler put them.
    calls = (
        "from opsim_harness import cli, counters; "
        "counters.leave = lambda *_: counters._LIBC.exit(0); cli.main()"
    )
    for stale in built.glob("build/*.gcda"):
        stale.unlink()
    subprocess.run([sys.executable, "-c", calls, "run", "cases.jsonl", *TINY], cwd=tmp_path, check=True)
    for counters in built.glob("build/*.gcda"):
        shutil.move(counters, tmp_path / "build")
    text = subprocess.run(
        ["gcov", "-b", "-n", "add.o"], cwd=tmp_path / "build", capture_output=True, text=True
    )
    theirs = re.findall(r":([\d.]+)% of (\d+)", text.stdout.split("add.cpp'")[1])[:3]
    assert [(f"{100 * hit / total:.2f}", str(total)) for hit, total in ours["add.cpp"]] == theirs
    assert figures(cli("report", "opsim-report", "--gcov", "build"))["add.cpp"] == ours["add.cpp"]


def test_shards_and_a_resumed_run_have_the_coverage_of_one_run(tiny, cli, tmp_path):
    run = ["segfault", "--gcov", "build"]
    whole = findings(tiny(*run, "--out", "whole"))
    parts = [figures(tiny(*run, "--shard", f"{number}/5", "--out", number)) for number in range(1, 6)]
    assert whole[1] not in parts
    assert findings(cli("merge", 1, 2, 3, 4, 5)) == whole

    assert not tiny(*run, "--maxfail", 1, "-j", 1).summary["is_complete"]
    resumed = cli("run", "--resume")
    assert ("done already" in resumed.output, findings(resumed)) == (True, whole)
    (tmp_path / "opsim-report/counters.json").unlink()  # as after a kill
    resumed = cli("run", "--resume")
    assert ("runs again" in resumed.output, findings(resumed)) == (True, whole)

    (tmp_path / "build").rename(tmp_path / "moved")
    assert "--gcov" in cli("merge", 1, 2, 3, 4, 5).output
    assert findings(cli("merge", 1, 2, 3, 4, 5, "--gcov", "moved")) == whole


def test_ray_runs_batches_where_the_npu_is_and_brings_the_counters_back(tiny, cluster):
    nodes, with_npu = cluster
    run, cases = ["", "--gcov", "build"], [*many_cases(2600), *CASES]
    on_ray = findings(tiny(*run, "--ray", nodes.address, cases=cases))
    assert on_ray == findings(tiny(*run, cases=cases))
    nodes.remove_node(with_npu)
    assert "NPU" in tiny(*run, "--ray", nodes.address).output


@pytest.mark.parametrize("workers", ["0", "2"])
def test_pytest_has_the_coverage_of_the_command(tiny, run_pytest, cli, workers):
    whole = findings(tiny("segfault", "--gcov", "build", "--out", "whole"))
    options = ["--opsim-backend=acl", "--opsim-lib=build/libtiny.so", "--opsim-gcov=build"]
    assert "1 failed, 3 passed" in run_pytest("cases.jsonl", *options, "-n", workers).stdout
    assert findings(cli("report", "opsim-report")) == whole


def test_coverage_gates_apply(tiny):
    assert tiny("", "--gcov", "build", "--min-line", "99.9").code == 1
    assert tiny("", "--gcov", "build", "--min-line", "50").code == 0


def test_notes_of_another_compiler_are_an_error(tiny, tmp_path):
    notes = tmp_path / "build/add.gcno"
    notes.write_bytes(notes.read_bytes()[:4] + b"*37A" + notes.read_bytes()[8:])
    done = tiny("", "--gcov", "build")
    assert done.code == 2
    assert "--gcov-tool" in done.output


def test_a_gcov_that_is_too_old_is_refused_at_the_start(tiny, cli, tmp_path, monkeypatch):
    old = tmp_path / "bin/gcov"
    old.parent.mkdir()
    old.write_text(f'#!/bin/sh\ncase "$*" in *--json-format*) exit 1;; esac\nexec {program("gcov")} "$@"\n')
    old.chmod(0o755)
    assert "GCC 9" not in cli("doctor", "gelu").output
    monkeypatch.setenv("PATH", str(old.parent), prepend=":")
    done = tiny("", "--gcov", "build")
    assert (done.code, "GCC 9" in done.output, done.folder.exists()) == (2, True, False)
    assert "GCC 9" in cli("doctor", "gelu").output


def test_coverage_files_name_sources_that_exist(tiny, cli, tmp_path, tmp_path_factory):
    elsewhere = tmp_path_factory.mktemp("elsewhere")
    for name in ("build", "src"):
        shutil.move(tmp_path / name, elsewhere)
    (tmp_path / "build").symlink_to(elsewhere / "build")
    for done in (tiny("", "--gcov", "build"), cli("run", "cases.jsonl", "--out", "simulated")):
        files = re.findall("^SF:(.*)", (done.folder / "lcov.info").read_text(), re.MULTILINE)
        assert files
        assert all(Path(file).is_absolute() and Path(file).is_file() for file in files)
        root = ElementTree.parse(done.folder / "coverage.xml")
        assert [
            str(Path(root.findtext(".//source"), each.get("filename"))) for each in root.iter("class")
        ] == files


def library(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [program("gcc"), "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def refusing_sqrt(more):
    """The source of an aclnnSqrt whose status comes from a function named `helper`."""
    return (
        f"int helper(); int aclnnSqrtGetWorkspaceSize() {{ return helper(); }} void aclnnSqrt() {{}} {more}"
    )


SQRT = {
    "id": "sqrt",
    "api": "aclnnSqrt",
    "args": {"self": tensor("float32", 5)},
    "expect": {"status": 161002},
}


def test_libraries_share_only_the_symbols_that_one_lacks(tiny, tmp_path):
    own = "int helper() { return 161002; }"
    unresolved = "void absent(); void unused() { absent(); }"
    clashing = library(tmp_path / "clashing.so", "int helper() { return 1; }")
    for number, more in enumerate((own, own + unresolved)):
        second = library(tmp_path / f"second{number}.so", refusing_sqrt(more))
        assert tiny("", "--lib", clashing, "--lib", second, cases=[SQRT]).outcomes == {("pass", None)}
    needy, giver = library(tmp_path / "needy.so", refusing_sqrt("")), library(tmp_path / "giver.so", own)
    assert tiny("", "--lib", needy, "--lib", giver, cases=[SQRT]).outcomes == {("pass", None)}


def test_a_library_that_will_not_load_stops_the_run_only_if_it_was_named(tiny, cli, tmp_path, monkeypatch):
    broken = library(tmp_path / "vendor/op_api/lib/libcust_opapi.so", "extern int lost; int* where = &lost;")
    done = tiny("", "--lib", broken)
    assert (done.code, "undefined symbol: lost" in done.output) == (2, True)
    (tmp_path / "cann/lib64").mkdir(parents=True)
    shutil.copy(tmp_path / "build/libtiny.so", tmp_path / "cann/lib64/libopapi.so")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path / "cann"))
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(tmp_path / "vendor"))
    done = cli("run", "cases.jsonl", "--backend", "acl")
    assert done.outcomes == {("pass", None)}
    assert "nothing in it is tested" in done.summary["warnings"][0]
    assert "undefined symbol: lost" in " ".join(cli("doctor", "cases.jsonl").output.split())


def test_a_dead_card_is_retired_and_the_other_finishes(tiny):
    done = tiny("dead-card", "--device", "0", "--device", "1", "--no-precheck", cases=many_cases(400))
    assert "Device 1 was retired" in done.output
    assert done.summary["counts"]["pass"] == 399


def test_three_hangs_of_a_kind_skip_the_rest(tiny):
    counts = tiny("hang", cases=many_cases(400, size=13)).summary["counts"]
    assert (counts["timeout"], counts["skip"]) == (3, 397)


def test_max_time_stops_with_reports(tiny):
    done = tiny("wedge", "--timeout", "100", "--max-time", "2")
    assert done.code == 1
    assert "--max-time" in (done.folder / "report.md").read_text()


def test_an_installed_cann_is_found_with_its_custom_package_first(tiny, cli, tmp_path, monkeypatch):
    cli("sdk", "cann")
    (tmp_path / "vendor/op_api/lib").mkdir(parents=True)
    shutil.copy(tmp_path / "build/libtiny.so", tmp_path / "vendor/op_api/lib/libcust_opapi.so")
    monkeypatch.setenv("ASCEND_HOME_PATH", str(tmp_path / "cann"))
    assert cli("run", "sqrt", "-k", "rank", "--backend", "acl").code == 0
    monkeypatch.setenv("ASCEND_CUSTOM_OPP_PATH", str(tmp_path / "vendor"))
    providers = cli("run", "add", "-k", "scenario-same", "--backend", "acl").summary["providers"]
    assert providers["aclnnAdd"].startswith("vendor/")
    assert providers["aclnnSqrt"].startswith("cann/")


def test_doctor_names_each_gap(cli):
    assert cli("doctor", "sqrt").code == 0
    done = cli("doctor", "sqrt", "--fault", "no-output:Sqrt:float16")
    assert done.code == 1
    assert "silent" in done.output


def many_cases(count, size=7):
    return [add_case(f"case-{number}", size=size) for number in range(count)]
