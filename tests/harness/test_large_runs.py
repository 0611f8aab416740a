"""Shards, resuming and Ray give what one plain run gives, whatever is killed on the way."""

import resource
import shutil
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

from support import OPSIM_TEST, add_case

pytestmark = pytest.mark.slow

RUN = ["run", "tanh", "cumsum", "--fault", "drop-tail:Tanh:float16", "--fault", "crash:Tanh:bfloat16"]


def findings(done):
    rows = done.rows
    assert len(rows) == len((done.folder / "results.jsonl").read_bytes().splitlines())
    return done.code, rows, done.summary["coverage"]


@pytest.fixture(scope="module")
def plain(cli_elsewhere, tmp_path_factory):
    """The findings of the run when nothing disturbs it."""
    return findings(cli_elsewhere(*RUN, cwd=tmp_path_factory.mktemp("plain")))


def started(tmp_path, *args):
    """A run that has stored some results."""
    process = subprocess.Popen(
        [*OPSIM_TEST, *args], cwd=tmp_path, stdout=subprocess.DEVNULL, start_new_session=True
    )
    results = tmp_path / "opsim-report/results.jsonl"
    while process.poll() is None and not (results.exists() and results.stat().st_size > 20_000):
        time.sleep(0.01)
    return process


def test_merged_shards_equal_one_run(cli, plain):
    for number in (1, 2, 3):
        cli(*RUN, "--shard", f"{number}/3", "--out", number)
    assert findings(cli("merge", 3, 1, 2, "--out", "merged")) == plain


def test_shards_that_do_not_make_a_whole_are_refused(cli, case_file):
    name = case_file(*(add_case(f"case-{number}") for number in range(4)))
    for out, options in {"a": ["1/2"], "b": ["2/2"], "seed": ["2/2", "--seed", 1]}.items():
        assert cli("run", name, "--out", out, "--shard", *options).code == 0
    cli("run", case_file(add_case("another")), "--out", "edited", "--shard", "2/2")
    causes = {
        ("a",): "2/2 is missing",
        ("a", "a", "b"): "more than once",
        ("a", "seed"): "seed",
        ("a", "edited"): "set of cases",
    }
    for folders, cause in causes.items():
        done = cli("merge", *folders)
        assert (done.code, cause in done.output) == (2, True)
    assert cli("merge", "a", "b", "--min-line", 99).code == 1


def test_a_killed_run_leaves_no_process_and_resumes(cli, tmp_path, plain):
    process = started(tmp_path, *RUN, "-j", "1")
    process.kill()
    process.wait()
    deadline = time.monotonic() + 30
    while (
        "S"
        in subprocess.run(
            ["ps", "-o", "stat=", "-s", str(process.pid)], capture_output=True, text=True
        ).stdout
    ):
        assert time.monotonic() < deadline
    killed = cli("report", "opsim-report")
    assert not killed.summary["passed"]
    assert "seed" in cli(*RUN, "--resume", "--seed", 9).output
    resumed = cli("run", "--resume")
    assert "done already" in resumed.output
    assert findings(resumed) == plain


def test_a_full_disk_fails_the_run_and_loses_nothing(cli, tmp_path, plain):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    done = subprocess.run([*OPSIM_TEST, *RUN], cwd=tmp_path, preexec_fn=limit, capture_output=True, text=True)
    assert (done.returncode, done.stderr.startswith("Error: opsim-report: ")) == (2, True)
    assert findings(cli(*RUN, "--resume")) == plain


def test_ray_ships_plugins_and_outlives_a_node(cluster, cli, tmp_path):
    nodes, second = cluster
    shutil.copy(Path(__file__).parents[2] / "examples/residual_norm/residual_norm.py", tmp_path)
    run = [*RUN, "residual_norm", "mul", "--plugin", "residual_norm.py"]
    process = started(tmp_path, *run, "--ray", nodes.address)
    nodes.remove_node(second, allow_graceful=False)
    assert process.wait() == 1
    assert findings(cli("run", "--resume")) == findings(cli(*run, "--out", "plain"))
    assert "Running 0 cases" in cli("run", "--resume").output


def test_a_probe_serves_every_window_of_a_long_run(cli, case_file):
    cases = (
        add_case(f"case-{number}", "float32" if number % 1000 == 7 else "int8", 3) for number in range(51_000)
    )
    done = cli("run", case_file(*cases), "--fault", "crash:Add:int8")
    assert {verdict: count for verdict, count in done.summary["counts"].items() if count} == {
        "pass": 51,
        "skip": 50_949,
        "crash": 1,
    }
    assert len(done.rows) == 51_001


def test_many_like_failures_keep_their_elements_in_the_results(cli, case_file):
    name = case_file(*(add_case(f"case-{number}", "float16") for number in range(700)))
    run = ["run", name, "--fault", "drop-tail:Add"]
    for number in (1, 2):
        cli(*run, "--shard", f"{number}/2", "--out", number)
    cli("run", "--resume", "--out", 1)
    merged = cli("merge", 1, 2).rows
    assert merged == cli(*run, "--out", "plain").rows
    assert all(row["worst"] for row in merged.values())


@pytest.mark.parametrize("options", [[], ["--no-cov"]])
def test_resuming_follows_an_edited_case_file(cli, case_file, options):
    scaled, parked = add_case("scaled", alpha=2), add_case("parked", "int8")
    run = ["run", case_file(add_case("kept"), scaled, parked | {"disabled": "later"}), *options]
    cli(*run)
    case_file(add_case("kept"), add_case("scaled", size=5), parked)
    assert findings(cli(*run, "--resume")) == findings(cli(*run, "--out", "plain"))


def test_an_edited_plugin_cannot_be_resumed_or_merged(cli, tmp_path):
    cli("new", "twice")
    run = ["run", "twice", "-k", "values", "--plugin", "twice.py"]
    cli(*run, "--shard", "1/2", "--out", 1)
    plugin = tmp_path / "twice.py"
    plugin.write_text(plugin.read_text().replace("2 * self", "3 * self"))
    cli(*run, "--shard", "2/2", "--out", 2)
    for done in (cli("run", "--resume", "--out", 1), cli("merge", 1, 2)):
        assert (done.code, "twice.py" in done.output) == (2, True)


def test_a_worker_killed_from_outside_costs_at_most_its_case(cli, tmp_path):
    process = started(tmp_path, "run", "mul", "-j", "1")
    subprocess.run(["pkill", "-KILL", "-P", str(process.pid)], check=True)
    process.wait()
    done = cli("report", "opsim-report")
    assert len(done.rows) == sum(done.summary["counts"].values()) == done.summary["selected"]
    assert done.summary["counts"]["pass"] >= len(done.rows) - 1


def test_a_second_run_cannot_use_the_folder_of_the_first(cli, tmp_path):
    process = started(tmp_path, "run", "mul", "-j", "1")
    process.send_signal(signal.SIGSTOP)
    second = cli("run", "sqrt")
    process.send_signal(signal.SIGCONT)
    assert (second.code, "in use" in second.output) == (2, True)
    assert process.wait() == 0
    assert {row["source"] for row in second.rows.values()} == {"mul"}


def test_a_cluster_that_cannot_be_reached_leaves_the_last_run_alone(cli, case_file):
    name = case_file(add_case("kept"))
    cli("run", name)
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        done = cli("run", name, "--ray", f"127.0.0.1:{unheard.getsockname()[1]}")
    assert (done.code, list(done.rows), done.summary["passed"]) == (2, ["kept"], True)
