"""Failures that come and go, and replaying a failure from elsewhere."""

import re
import shlex

import pytest

from support import add_case, program, tensor

pytestmark = pytest.mark.slow

# Each line of the file PLAN says what the next call on 300 elements does.
FLAKY = """
import os, pathlib, numpy as np
def tanh(x):
    y, plan = np.tanh(x.astype(np.float64)), pathlib.Path("PLAN")
    if x.size == 300:
        step, *rest = plan.read_text().split() or ["right"]
        plan.write_text(" ".join(rest))
        if step == "crash":
            os.abort()
        y[7] += step == "wrong"
    return y
F = {"aclnnTanh": tanh}
"""
CASE = {"id": "flaky", "api": "aclnnTanh", "args": {"self": tensor("float32", 300)}}


@pytest.fixture
def run(cli, case_file, tmp_path):
    (tmp_path / "flaky.py").write_text(FLAKY)

    def with_plan(plan, *options):
        (tmp_path / "PLAN").write_text(plan)
        return cli("run", case_file(CASE), "--backend", "flaky.py:F", *options)

    return with_plan


def replay_words(done):
    return shlex.split(re.search("^opsim-test (replay .*)", (done.folder / "report.md").read_text(), re.M)[1])


@pytest.mark.parametrize(("step", "verdict"), [("wrong", "fail"), ("crash", "crash")])
def test_a_failure_that_does_not_repeat_is_intermittent_and_still_fails(run, step, verdict):
    done = run(step)
    assert (done.code, done.rows["flaky"]["verdict"], done.rows["flaky"]["is_intermittent"]) == (
        1,
        verdict,
        True,
    )
    for name in ("report.md", "index.html", "junit.xml"):
        assert "intermittent" in (done.folder / name).read_text()
    assert "is_intermittent" not in run(f"{step} {step}").rows["flaky"]


def test_repeat_hunts_for_them(run, cli, tmp_path):
    assert run("right right wrong").code == run("right right wrong", "--repeat", 2).code == 0
    done = run("right right wrong", "--repeat", 5)
    assert (done.code, "1 of 3 tries failed" in done.rows["flaky"]["message"]) == (1, True)
    (tmp_path / "PLAN").write_text("right right right wrong")
    assert "1 of 4 tries failed" in cli(*replay_words(done)).output
    assert "not reproduced: it is intermittent" in cli(*replay_words(done)).output


def test_a_baseline_holds_a_case_as_intermittent(run, cli):
    strict = ("--baseline", "base.jsonl", "--strict-baseline")
    run("wrong")
    cli("baseline", "opsim-report", "-o", "base.jsonl")
    assert run("wrong", *strict).code == run("wrong wrong", *strict).code == run("", *strict).code == 0
    cli("baseline", "opsim-report", "-o", "base.jsonl")
    assert (run("wrong", *strict).code, run("crash", *strict).code) == (0, 1)
    run("")
    cli("baseline", "opsim-report", "-o", "base.jsonl", "--accept", "-k", "flaky")
    assert run("wrong", *strict).code == 1
    run("")
    cli("baseline", "opsim-report", "-o", "base.jsonl", "--accept", "-k", "flaky", "--intermittent")
    assert run("wrong", *strict).code == 0


@pytest.mark.parametrize("backend", ["own.py:F", "own:F"])
def test_the_replay_command_works_from_any_folder(cli, case_file, tmp_path, tmp_path_factory, backend):
    (tmp_path / "own.py").write_text("F = {'aclnnAdd': lambda x, y, alpha: x - y}")
    for folder in ("a", "b"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "t.csv").write_text(
            'api_name,tensor_view_shapes,tensor_dtypes,scalar_dtypes\naclnnAdd,"((4,),(4,))",fp32,fp32'
        )
    for files in (("a", "b"), (tmp_path / "a", tmp_path / "b")):
        done = cli("run", *files, "--backend", backend)
        again = cli(*replay_words(done), cwd=tmp_path_factory.mktemp("elsewhere"))
        first = min(done.rows.items())[1]
        assert (again.code, first["message"].splitlines()[0] in again.output) == (1, True)


def test_replay_says_why_a_failure_does_not_come_back(cli, case_file, tmp_path):
    backend = tmp_path / "own.py"
    backend.write_text("F = {'aclnnAdd': lambda x, y, alpha: x + y}")
    words = replay_words(cli("run", case_file(add_case("x", alpha=2)), "--backend", "own.py:F"))
    backend.write_text("F = {'aclnnAdd': lambda x, y, alpha: x + alpha * y}")
    assert "not reproduced: this replay differs in: version of own.py" in cli(*words).output
    case_file(add_case("x"))
    assert "not reproduced: the case has been edited" in cli(*words).output


def test_a_programs_failure_is_replayed_with_its_arguments(cli, tmp_path, tmp_path_factory):
    program("g++")
    (tmp_path / "src").mkdir()
    (tmp_path / "src/p.cpp").write_text("int main(int count, char**) { return count * FACTOR; }")
    done = cli("exec", "src/p.cpp", "--flags=-DFACTOR=5", "--no-verify", "--", "a b", "c")
    assert cli(*replay_words(done), cwd=tmp_path_factory.mktemp("elsewhere")).code == done.code == 15
