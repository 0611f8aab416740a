"""Users' own operators, and their own pytest suites."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from junitparser import JUnitXml

from opsim_harness.testing import assert_correct
from support import add_case, program

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
UNARY = """
import numpy as np
from opsim_harness.plugin import *
declare("aclnnSoftsign", "const aclTensor *self, aclTensor *out")
formula = array_kernel("Softsign")(lambda x: x / (1 + np.abs(x)))
register(Unary("softsign", ("aclnnSoftsign",), bounded(formula), takes=[FLOAT32, FLOAT16]))

@implements("aclnnSoftsign")
def first_phase(plan, x, out):
    check_contract(plan)
    if x.size == 12345:
        raise InvalidParam("never reached")
    launch(plan, "Softsign")
"""


@pytest.fixture
def example(tmp_path):
    shutil.copytree(ROOT / "examples/residual_norm", tmp_path, dirs_exist_ok=True)


def test_the_planted_bug_is_found_and_fixed_as_the_manual_says(example, cli, tmp_path, run_pytest):
    program("g++")
    manual = (ROOT / "docs/your-operator.md").read_text("utf-8")
    build, fix = (re.search(rf"^{start} .*", manual, re.MULTILINE)[0] for start in (r"g\+\+", "sed"))
    on_library = ["residual_norm", "--backend", "acl", "--lib", "libresidual_norm.so"]
    subprocess.run(build, shell=True, cwd=tmp_path, check=True)
    assert cli("run", *on_library).outcomes == {("pass", None), ("fail", "accuracy"), ("skip", "unsupported")}
    failing = re.search(r"opsim-test replay (\S+)", manual)[1]
    assert "Shrunk to aclnnResidualNorm fp32/257+257+257+1/" in cli("replay", failing, "--shrink").output
    subprocess.run(f"{fix} && {build}", shell=True, cwd=tmp_path, check=True)
    assert cli("run", *on_library).code == 0
    assert cli("fuzz", *on_library, "--count", 500, "--seed", 0).code == 0
    assert run_pytest("--opsim-backend=acl", "--opsim-lib=./libresidual_norm.so").returncode == 0


def test_the_example_runs_on_the_simulator_and_as_a_program(example, cli, run_pytest):
    assert run_pytest().returncode == 0
    program("g++")
    assert cli("export", "residual_norm", "-o", "test.cpp").code == 0
    done = cli("exec", "test.cpp", "--verify")
    assert (done.code, done.summary["coverage"]["files"][0]["path"]) == (0, "residual_norm.py")
    assert cli("exec", "test.cpp", "--fault", "drop-tail:ResidualNorm").code == 1
    assert cli("sdk", "sdk").code == 0
    done = cli("run", "residual_norm", "-k", "values", "--backend", "acl", "--lib", "sdk/lib64/libopapi.so")
    assert (done.code, done.outcomes) == (0, {("pass", None)})


def test_a_unary_plugin_gets_a_suite_a_sweep_and_coverage(cli, tmp_path):
    (tmp_path / "softsign.py").write_text(UNARY)
    done = cli("run", "softsign", "--plugin", "softsign.py")
    assert (done.code, done.summary["coverage"]["files"][0]["lines"]) == (0, [3, 4])
    assert cli("run", "softsign", "--plugin", "softsign.py", "--fault", "truncating-cast").code == 1
    assert cli("sweep", "aclnnSoftsign", "--plugin", "softsign.py").code == 0


def test_new_writes_a_file_that_runs(cli, tmp_path):
    header = ROOT / "examples/residual_norm/aclnn_residual_norm.h"
    for name, *options in (("my_op",), ("residual_norm", "--header", header)):
        assert cli("new", name, *options).code == 0
        assert cli("run", name, "--plugin", f"{name}.py").code == 0
    assert 'writes="y rstd"' in (tmp_path / "residual_norm.py").read_text()
    assert "exists" in cli("new", "my_op").output


def test_a_mistake_in_a_plugin_is_named_with_its_line(cli, tmp_path):
    (tmp_path / "bad.py").write_text("x = 1\ny = undefined\n")
    done = cli("list", "--plugin", "bad.py")
    assert (done.code, "bad.py:2: NameError" in done.output) == (2, True)


@pytest.mark.parametrize("workers", ["0", "2"])
def test_pytest_gives_the_same_results_as_the_command(cli, case_file, run_pytest, tmp_path, workers):
    dtypes = ("float32", "float16", "bfloat16", "int8", "int32")
    name = case_file(*(add_case(dtype, dtype) for dtype in dtypes))
    faults = ["drop-tail:Add:float16", "no-output:Add:bfloat16", "crash:Add:int8"]
    command = cli("run", name, *(f"--fault={fault}" for fault in faults), "--out", "command")
    done = run_pytest(
        name, *(f"--opsim-fault={fault}" for fault in faults), "-n", workers, "--junitxml=j.xml", "-Werror"
    )
    assert ("2 failed, 2 passed, 1 skipped" in done.stdout, done.stderr) == (True, "")
    lines = (tmp_path / "opsim-report/results.jsonl").read_text().splitlines()
    rows = {row["id"]: row | {"seconds": None} for row in map(json.loads, lines)}
    assert rows == command.rows
    assert (
        json.loads((tmp_path / "opsim-report/summary.json").read_text())["coverage"]
        == command.summary["coverage"]
    )
    assert {case.name for suite in JUnitXml.fromfile(str(tmp_path / "j.xml")) for case in suite} == set(
        dtypes
    )


def test_pytest_timeout_costs_one_case(case_file, run_pytest):
    name = case_file(add_case("stuck", "int8"), add_case("after"))
    done = run_pytest(name, "--timeout=1", "--opsim-fault=wedge:Add:int8", "--opsim-no-precheck")
    assert "1 failed, 1 passed" in done.stdout


def test_cases_that_run_ahead_keep_their_own_verdicts(cli, case_file, run_pytest):
    def scan(number):
        source = {"dtype": "float32", "shape": [4096 if number in (9, 23) else 2, 64]}
        return {
            "id": f"case-{number}",
            "api": "aclnnCumsum",
            "args": {"self": source, "dim": 1, "dtype": "float32"},
        }

    name = case_file(*map(scan, range(40)))
    for limit in ("--opsim-timeout=0.2", "--timeout=2"):
        done = run_pytest(name, "--opsim-fault=hang-on-many-cores", limit, "-rf")
        assert "2 failed, 38 passed" in done.stdout
        assert re.findall(r"^FAILED \S+::(\S+)", done.stdout, re.MULTILINE) == ["case-9", "case-23"]


def test_a_known_failure_is_an_expected_one(cli, case_file, run_pytest):
    name = case_file(add_case("known", "float16"), add_case("fine"))
    cli("run", name, "--fault", "drop-tail:Add:float16")
    cli("baseline", "opsim-report", "-o", "base.jsonl", "--note", "ticket 7")
    done = run_pytest(name, "--opsim-baseline=base.jsonl", "--opsim-fault=drop-tail:Add:float16", "-rx")
    assert (done.returncode, "1 passed, 1 xfailed" in done.stdout, "ticket 7" in done.stdout) == (
        0,
        True,
        True,
    )
    assert (
        "1 failed, 1 xfailed"
        in run_pytest(name, "--opsim-baseline=base.jsonl", "--opsim-fault=drop-tail:Add").stdout
    )


def test_the_device_fixture_outlives_a_crash(run_pytest, tmp_path):
    (tmp_path / "test_calls.py").write_text(
        "import numpy as np, pytest\n"
        "@pytest.mark.parametrize('dtype', ['float32', 'int8', 'int32', 'int8', 'float32'])\n"
        "def test_add(opsim_device, dtype):\n"
        "    x = np.arange(5, dtype=dtype)\n"
        "    assert (opsim_device.check('aclnnAdd', x, x, 1) == 2 * x).all()\n"
    )
    assert "1 failed, 3 passed, 1 skipped" in run_pytest("--opsim-fault=crash:Add:int8").stdout


def test_other_projects_are_left_alone(run_pytest, tmp_path):
    for package in ("harness", "cases", "reports"):
        (tmp_path / f"{package}.py").write_text("OWN = True\n")
    (tmp_path / "test_theirs.py").write_text(
        "import sys, harness, cases, reports\n"
        "def test_it():\n"
        "    assert harness.OWN and cases.OWN and reports.OWN\n"
        "    assert not {'numpy', 'click', 'opsim', 'opsim_cases'} & set(sys.modules)\n"
    )
    assert run_pytest().returncode == 0
    assert not (tmp_path / "opsim-report").exists()


def test_one_call_is_judged_from_arrays():
    x = np.linspace(1, 2, 9, dtype=np.float16)
    assert_correct("aclnnAdd", x, x, 1, got=x + x)
    with pytest.raises(AssertionError, match=r"out\[\d\] is"):
        assert_correct("aclnnAdd", x, x, 1.01, got=x + x)
