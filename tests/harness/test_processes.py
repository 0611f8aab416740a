"""Signals, leftover processes, closed streams and odd file names cost no result and no report."""

import importlib.util
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest

from support import OPSIM_TEST, add_case, optional, program

RUDE = """
import os, subprocess, time
def make(habit):
    def add(x, y, alpha):
        if x.size == 111:
            child = subprocess.Popen(["sleep", "300"], start_new_session=True)
            print(child.pid, file=open("children", "a"), flush=True)
            if habit == "fork":
                os.fork()
            if habit == "crash":
                if not os.fork():
                    print(os.getpid(), file=open("children", "a"), flush=True)
                    time.sleep(300)
                os.abort()
            if habit == "hang" and not os.path.exists("calm"):
                time.sleep(300)
        return x + y
    return {"aclnnAdd": add}
"""
TORCH_FORMULA = """
import numpy as np, torch
from opsim_harness.plugin import *
torch.set_num_threads(2)
torch.ones(1 << 20).exp()
def add(x, y, alpha):
    torch.ones(1 << 20).exp()
    return x + y
F = {"aclnnAdd": add}
"""


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def survivors(folder):
    return [pid for pid in map(int, (folder / "children").read_text().split()) if psutil.pid_exists(pid)]


@pytest.fixture
def rude(case_file, tmp_path):
    (tmp_path / "rude.py").write_text(RUDE)
    cases = add_case("before", size=5), add_case("rude"), add_case("after", size=6)
    return "run", case_file(*cases), "--backend", "rude.py:make", "--device"


@pytest.mark.parametrize(("habit", "verdict"), [("fork", "pass"), ("crash", "crash"), ("hang", "timeout")])
@pytest.mark.slow
def test_nothing_that_a_back_end_starts_outlives_the_run(cli, rude, tmp_path, habit, verdict):
    done = cli(*rude, habit, "--timeout", 0.5)
    assert [row["verdict"] for row in done.rows.values()] == ["pass", verdict, "pass"]
    assert sum(done.summary["counts"].values()) == 3
    assert survivors(tmp_path) == []


@pytest.mark.parametrize("how", ["group", "everyone", "killed"])
def test_a_signal_is_an_interruption_and_never_a_crash(cli, rude, tmp_path, how):
    command = [*OPSIM_TEST, *rude, "hang"]
    process = subprocess.Popen(command, cwd=tmp_path, start_new_session=True, stdout=subprocess.DEVNULL)
    wait_until(lambda: (tmp_path / "children").exists() and (tmp_path / "children").read_text())
    if how == "everyone":
        for each in reversed(psutil.Process(process.pid).children(recursive=True)):
            subprocess.run(["kill", "-TERM", str(each.pid)], capture_output=True)
    os.killpg(process.pid, signal.SIGKILL if how == "killed" else signal.SIGTERM)
    assert process.wait() == (-signal.SIGKILL if how == "killed" else 130)
    wait_until(lambda: not survivors(tmp_path))
    (tmp_path / "calm").touch()
    done = cli("run", "--resume")
    assert (done.code, done.summary["counts"]["pass"]) == (0, 3)


@pytest.mark.parametrize("ending", ["return 0;", "wait(nullptr);"])
def test_nothing_that_a_program_starts_outlives_it(cli, tmp_path, ending):
    program("g++")
    (tmp_path / "p.cpp").write_text(
        "#include <cstdio>\n#include <unistd.h>\n#include <sys/wait.h>\n"
        "int main() { int child = fork(); if (!child) { setsid(); sleep(300); return 0; }\n"
        f'FILE* f = fopen("children", "w"); fprintf(f, "%d", child); fclose(f); {ending} }}'
    )
    assert cli("exec", "p.cpp", "--no-verify", "--timeout", 1).code == (ending != "return 0;")
    assert survivors(tmp_path) == []


@pytest.mark.parametrize("redirection", ["| true", ">&-", "2>&- >&- <&-"])
def test_a_closed_output_loses_no_report(case_file, tmp_path, redirection):
    command = f"set -o pipefail; {OPSIM_TEST[0]} run {case_file(add_case('x'))} -v {redirection}"
    done = subprocess.run(["bash", "-c", command], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert "gate passed" in (tmp_path / "opsim-report/report.md").read_text()
    assert len((tmp_path / "opsim-report/results.jsonl").read_text().splitlines()) == 1


@pytest.mark.slow
def test_file_names_need_not_be_utf_8(cli, case_file, tmp_path):
    odd = os.fsdecode("用例".encode("gbk"))
    home = tmp_path / odd
    (home / odd).mkdir(parents=True)
    case_file(add_case("x"), name=f"{odd}/{odd}/{odd}.jsonl")
    (home / odd / f"ttk_{odd}.csv").write_text(
        'api_name,tensor_view_shapes,tensor_dtypes\naclnnSqrt,"((4,),)",fp32\naclnnSqrt,(,'
    )
    (home / f"{odd}.toml").write_text("[float16]\nrtol = 0.1")
    shutil.copy(Path(__file__).parents[2] / "examples/residual_norm/residual_norm.py", home / f"{odd}.py")
    options = ["--plugin", f"{odd}.py", "--tolerance", f"{odd}.toml", "--out", f"{odd}.out"]
    run = ["run", odd, "residual_norm", "-k", "not shape", *options, "--fault", "drop-tail:Add"]
    done = cli(*run, cwd=home)
    assert (done.code, done.summary["counts"]["fail"], done.summary["counts"]["error"]) == (1, 1, 1)
    assert cli("replay", "x", "--out", done.folder).code == 1
    assert cli("baseline", f"{odd}.out", "-o", f"{odd}.base", cwd=home).code == 0
    assert cli(*run, "--baseline", f"{odd}.base", cwd=home).code == 0
    assert cli("report", done.folder).code == 0


@pytest.mark.parametrize(
    "mistake", [("nosuch",), ("--no-such-option",), ("--soc", "x"), ("--baseline", "none")]
)
def test_a_refused_run_leaves_no_green_report(cli, case_file, mistake):
    green = cli("run", case_file(add_case("x")), "--out", "out")
    assert cli("run", "cases.jsonl", *mistake, "--out", "out").code == 2
    assert "FAILED" in (green.folder / "report.md").read_text()
    assert 'failures="1"' in (green.folder / "junit.xml").read_text()
    assert not (green.folder / "index.html").exists()
    assert cli("report", "out").code == 0
    assert "gate passed" in (green.folder / "report.md").read_text()


def test_a_refused_pytest_run_leaves_no_green_report(cli, case_file, run_pytest):
    green = cli("run", case_file(add_case("x")))
    assert run_pytest("cases.jsonl", "--opsim-soc=x").returncode != 0
    assert "FAILED" in (green.folder / "report.md").read_text()


def test_torchs_threads_do_not_hang_a_worker(cli, case_file, tmp_path):
    optional(importlib.util.find_spec("torch"), "torch")
    (tmp_path / "threads.py").write_text(TORCH_FORMULA)
    options = ("--plugin", "threads.py", "--backend", "threads.py:F", "--timeout", 20)
    assert cli("run", case_file(add_case("x")), *options).code == 0
