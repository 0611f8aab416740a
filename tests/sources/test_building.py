"""Finding an operator's files, building them, and saying why that fails."""

import os
import subprocess

import pytest
from projects import API, EXAMPLES, TILING, contents, copy_of, edit, line_of, scaled_diff_case

from support import OPSIM_TEST, program

SCALED_DIFF = EXAMPLES / "scaled_diff"


@pytest.fixture
def project(tmp_path):
    return copy_of("scaled_diff", tmp_path / "我的 算子 #1" / "scaled_diff")


@pytest.fixture
def one_case(case_file):
    return case_file(scaled_diff_case(100))


def test_a_folder_with_no_operator_is_refused(cli, tmp_path):
    (tmp_path / "notes").mkdir()
    (tmp_path / "notes/main.cpp").write_text("// OP_ADD(Later);\nint main() {}\n")
    for folder, cause in (("notes", "holds no operator"), ("absent", "no such folder")):
        done = cli("run", "--source", folder)
        assert done.code == 2 and cause in done.output


def test_a_folder_of_operators_is_refused_with_one_to_name(cli):
    done = cli("run", "--source", EXAMPLES)
    assert done.code == 2 and "operators; name one, such as" in done.output


def test_a_missing_compiler_is_named(cli, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    done = cli("run", "--source", SCALED_DIFF)
    assert done.code == 2 and "no no-such-compiler was found" in done.output


@pytest.mark.parametrize("option", [["--reference", "aclnnSqrt"], ["--host-only"], ["--sanitize"]])
def test_options_of_a_source_need_one(cli, option):
    done = cli("run", "sqrt", *option)
    assert done.code == 2 and f"{option[0]} needs --source" in done.output


@pytest.mark.slow
def test_only_what_has_changed_is_compiled_again(cli, project, one_case):
    before = contents(project)
    command = ["run", one_case, "--source", project, "--host-only"]
    assert cli(*command).code == 0
    assert contents(project) == before
    assert "Compiled" not in cli(*command).output

    # The content decides, not the time.
    header = project / "op_kernel/scaled_diff_tiling_data.h"
    times = header.stat()
    edit(header, "struct", "#define LEAST_PER_CORE 1\nstruct")
    os.utime(header, ns=(times.st_atime_ns, times.st_mtime_ns))
    broken = cli(*command)
    assert broken.code == 2 and "does not compile" in broken.output
    header.write_bytes(before[header])

    edit(project / API, "l0op::ScaledDiff(x1, x2,", "l0op::ScaledDiff(x2, x1,")
    swapped = cli(*command)
    assert "Compiled 1 file " in swapped.output
    assert swapped.outcomes == {("fail", "accuracy")}


@pytest.mark.slow
def test_a_compile_error_is_told_from_a_gap_of_ours(cli, project, one_case):
    tiling, command = project / TILING, ["run", one_case, "--source", project, "--host-only"]
    line = line_of(tiling, "SetTilingKey")
    edit(tiling, "SetTilingKey", "SetTilingKye")
    before = contents(project)
    slip = cli(*command)
    assert slip.code == 2 and f"scaled_diff_tiling.cpp:{line}: error" in slip.output
    assert "context->SetTilingKye(" in slip.output and "gap" not in slip.output
    assert contents(project) == before

    edit(tiling, "SetTilingKye", "SetPreferredOrbit")
    gap = cli(*command)
    assert gap.outcomes == {("pass", None)} and gap.code == 1
    assert "opsim's headers lack gert::TilingContext::SetPreferredOrbit" in gap.missed

    edit(tiling, "#include <algorithm>", '#include "atvoss/elewise/elewise_tiling.h"')
    without_opbase = cli(*command)
    assert without_opbase.code == 0
    assert (
        "Tiling: opsim's, since it needs atvoss" in without_opbase.output
        and "--opbase" in without_opbase.output
    )


@pytest.mark.slow
def test_functions_come_from_the_checkout_or_are_named(cli, tmp_path, case_file):
    checkout = tmp_path / "ops-own"
    project = copy_of("scaled_diff", checkout / "math/scaled_diff")
    for folder in ("common/inc", "cmake", "math/halve/op_api"):
        (checkout / folder).mkdir(parents=True)
    (checkout / "CMakeLists.txt").touch()
    (checkout / "common/inc/helpers.h").write_text(
        "namespace l0op { float Halve(float); float Absent(float); }\n"
    )
    (checkout / "math/halve/op_api/halve.cpp").write_text(
        "namespace l0op { float Halve(float x) { return x / 2; } }\n"
    )
    edit(project / API, '#include "scaled_diff.h"', '#include "scaled_diff.h"\n#include "helpers.h"')
    edit(
        project / API,
        "(x1, x2, scale,",
        "(x1, x2, x1->Size() == 7 ? l0op::Absent(1) : l0op::Halve(2 * scale),",
    )
    command = ["run", case_file(scaled_diff_case(7), scaled_diff_case(8)), "--source", project, "--host-only"]
    done = cli(*command)
    assert done.rows["size-8"]["verdict"] == "pass"
    assert done.rows["size-7"]["reason"] == "unsupported" and "l0op::Absent" in done.rows["size-7"]["message"]
    files = [file["path"] for file in done.summary["coverage"]["files"]]
    assert f"math/scaled_diff/{API}" in files and not any("halve" in file for file in files)

    edit(project / API, "namespace {", "float Forgotten();\nnamespace {\nfloat unused = Forgotten();")
    undefined = cli(*command)
    assert undefined.code == 2 and "uses Forgotten(), which no file defines" in undefined.output


@pytest.mark.slow
def test_clang_builds_side_by_side_into_a_bounded_cache(cli, tmp_path, monkeypatch, one_case):
    monkeypatch.setenv("CXX", program("clang++"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    stale = tmp_path / "cache/opsim/builds/object-of-last-year"
    stale.mkdir(parents=True)
    (stale / "unit.o").write_bytes(bytes(2 << 20))
    os.utime(stale, (0, 1))
    monkeypatch.setenv("OPSIM_CACHE_MB", "1")
    command = [*OPSIM_TEST, "run", one_case, "--source", SCALED_DIFF, "--min-line", "60", "--out"]
    runs = [subprocess.Popen([*command, name], cwd=tmp_path, stdout=subprocess.DEVNULL) for name in "ab"]
    assert [run.wait() for run in runs] == [0, 0]
    assert not stale.exists()
