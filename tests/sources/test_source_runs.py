"""A run on an operator's own code: its crashes, its coverage, and the commands that take it."""

import json

import pytest
from projects import API, EXAMPLES, TILING, copy_of, edit, line_of, scaled_diff_case

from support import program

pytestmark = pytest.mark.slow
SCALED_DIFF = EXAMPLES / "scaled_diff"
BUGS = """
    if (total == 7) { total = context->GetInputShape(5)->GetStorageShape().GetDim(0); }
    if (total == 8) { total /= total - 8; }
    if (total == 9) { total = static_cast<int32_t>(total) * 1000000000; }
    for (volatile bool spins = total == 10; spins;) {}
    if (total == 11) { int* few = new int[2](); volatile int past = few[total - 9]; delete[] few; }
    int64_t evenShare"""
PROGRAM = """
#include "acl/acl.h"
#include "aclnn_scaled_diff.h"
int main(int, char** words) {
    int64_t size = atoi(words[1]), stride = 1;
    aclrtStream stream;
    aclInit(nullptr), aclrtSetDevice(0), aclrtCreateStream(&stream);
    aclTensor* tensors[3];
    for (int number = 0; number < 3; ++number) {
        void* memory;
        aclrtMalloc(&memory, 4 * size, ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemset(memory, 4 * size, 0x3f + number, 4 * size);
        tensors[number] = aclCreateTensor(&size, 1, ACL_FLOAT, &stride, 0, ACL_FORMAT_ND, &size, 1, memory);
    }
    uint64_t bytes;
    aclOpExecutor* executor;
    void* workspace = nullptr;
    if (aclnnScaledDiffGetWorkspaceSize(tensors[0], tensors[1], 2, tensors[2], &bytes, &executor)) return 3;
    if (bytes) aclrtMalloc(&workspace, bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    return aclnnScaledDiff(workspace, bytes, executor, stream) || aclrtSynchronizeStream(stream);
}
"""


@pytest.fixture(scope="module")
def faulty(tmp_path_factory):
    project = copy_of("scaled_diff", tmp_path_factory.mktemp("faulty") / "scaled_diff")
    edit(project / TILING, "    int64_t evenShare", BUGS)
    return project


def place_of(project, size):
    return f"{project / TILING}:{line_of(project / TILING, f'total == {size}')}"


def coverage_of(done):
    return {file["path"]: file for file in done.summary["coverage"]["files"]}


def test_a_host_bug_costs_one_case_and_names_its_line(cli, faulty, case_file):
    cases = case_file(*map(scaled_diff_case, (7, 8, 9, 10, 12)))
    done = cli("run", cases, "--source", faulty, "--host-only", "--timeout", "0.5")
    causes = {7: "null pointer", 8: "divided by zero", 9: "overflowed", 10: "did not return"}
    for size, cause in causes.items():
        row = done.rows[f"size-{size}"]
        assert row["verdict"] == ("timeout" if size == 10 else "crash")
        assert row["place"] == place_of(faulty, size) and cause in row["message"]
        assert "aclnnScaledDiffGetWorkspaceSize" in row["message"]
    assert done.rows["size-12"]["verdict"] == "pass"
    # The lines that ran before a crash still count.
    lines = next(
        each
        for each in json.loads((done.folder / "coverage.json").read_bytes())
        if "tiling.cpp" in each["path"]
    )
    assert lines["lines"][str(line_of(faulty / TILING, "total == 10"))]


def test_the_sanitizer_finds_what_does_not_crash(cli, faulty, case_file):
    command = [
        "run",
        case_file(scaled_diff_case(11), scaled_diff_case(12)),
        "--source",
        faulty,
        "--host-only",
    ]
    assert cli(*command).code == 0
    rows = cli(*command, "--sanitize").rows
    assert rows["size-12"]["verdict"] == "pass"
    assert (
        rows["size-11"]["place"] == place_of(faulty, 11)
        and "heap-buffer-overflow" in rows["size-11"]["message"]
    )


def test_a_program_runs_through_the_host_code_and_may_crash_it(cli, faulty, tmp_path):
    (tmp_path / "test.cpp").write_text(PROGRAM)
    done = cli("exec", "test.cpp", "--source", faulty, "--host-only", "--", "100")
    assert done.code == 0 and done.summary["verified"] == 1
    assert coverage_of(done)[f"scaled_diff/{API}"]["lines"][0] > 20
    crashed = cli("exec", "test.cpp", "--source", faulty, "--host-only", "--", "8")
    assert crashed.code != 0 and crashed.rows["test.cpp"]["place"] == place_of(faulty, 8)


def test_every_report_has_the_layers_and_the_real_files(cli, case_file):
    program("g++")
    cases = case_file(*map(scaled_diff_case, (0, 100, 5000)))
    command = ["run", cases, "--source", SCALED_DIFF, "--host-only"]
    whole = cli(*command, "--out", "whole")
    assert whole.code == 0
    assert (
        "Tiling: real (scaled_diff_tiling.cpp)" in whole.output
        and "came from opsim's kernels" in whole.output
    )
    for name in ("index.html", "report.md", "junit.xml"):
        assert "--host-only was given" in (whole.folder / name).read_text()
    assert f"SF:{SCALED_DIFF / TILING}\n" in (whole.folder / "lcov.info").read_text()
    assert f'filename="scaled_diff/{API}"' in (whole.folder / "coverage.xml").read_text()

    for shard in (1, 2):
        cli(*command, "--shard", f"{shard}/2", "--out", f"shard{shard}")
    assert coverage_of(cli("merge", "shard1", "shard2")) == coverage_of(whole)

    assert cli("baseline", "whole", "-o", "baseline.jsonl").code == 0
    assert cli(*command, "--baseline", "baseline.jsonl").code == 0
    assert "lines" in cli(*command, "-k", "size-0", "--min-line", "80").missed.lower()
    assert cli("replay", "size-100", "--out", "whole").code == 0


def test_cases_that_never_enter_the_code_are_refused(cli):
    program("g++")
    done = cli("run", "sqrt", "--source", SCALED_DIFF)
    assert done.code == 2 and "no case calls the source's code" in done.output


def test_pytest_and_the_configuration_take_a_source(run_pytest, cli, faulty, tmp_path, case_file):
    cases = case_file(scaled_diff_case(8), scaled_diff_case(12))
    (tmp_path / "pyproject.toml").write_text(f'[tool.opsim]\nsource = ["{faulty}"]\nhost-only = true\n')
    done = run_pytest(cases)
    assert "1 failed, 1 passed" in done.stdout and "divided by zero" in done.stdout
    assert "aclnnScaledDiff/" in cli("list").output
