"""selfcheck, sweep, fuzz and shrinking."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

from support import add_case


@pytest.mark.timeout(900)
@pytest.mark.slow
def test_the_suites_catch_every_fault_as_the_manual_says(cli):
    done = cli("selfcheck", "--markdown")
    assert done.code == 0, done.output
    caught, total = map(int, re.search(r"Faults caught \| (\d+) of (\d+)", done.output).groups())
    assert caught == total >= 60
    assert (
        f"| Faults caught | {caught} of {total} |"
        in (Path(__file__).parents[2] / "docs/finding-faults.md").read_text()
    )


def test_a_users_own_cases_get_a_score(cli, case_file):
    done = cli("selfcheck", case_file(add_case("only", size=64)), "--markdown")
    assert done.code == 1
    assert re.search(r"zero-tiny:Add \| MISSED", done.output)
    assert "tanh-cancels" not in done.output


@pytest.mark.slow
def test_a_tail_fault_shrinks_to_its_smallest_size_and_fails_again(cli, case_file):
    fault = ["--fault", "drop-vector-tail:Add"]
    assert cli("run", case_file(add_case("large", size=300_007)), *fault, "--seed", 5).code == 1
    (saved,) = cli("replay", "large", "--shrink").folder.glob("shrunk/*")
    assert json.loads(saved.read_text())["args"]["self"]["shape"] == [1001]
    assert cli("run", saved, *fault, "--out", "again").code == 1
    assert cli("run", saved, "--out", "again").code == 0
    assert cli("export", saved, "-o", "test.cpp").code == 0


def test_a_wrong_value_shrinks_to_one_element(cli):
    cli("run", "tanh", "-k", "aclnnTanh/dense/", "--fault", "tanh-bad-seam")
    (saved,) = cli("replay", "aclnnTanh/dense/fp32/131072", "--shrink").folder.glob("shrunk/*")
    (value,) = json.loads(saved.read_text())["args"]["self"]["values"]
    assert 0.55 < abs(value) < 0.5505


@pytest.mark.slow
def test_fuzzing_the_clean_simulator_finds_nothing(cli):
    done = cli("fuzz", "--count", 1500, "--seed", 7)
    assert done.code == 0, done.output
    assert {row["status"] for row in done.rows.values()} >= {0, 161001, 161002}


@pytest.mark.parametrize("fault", ["drop-tail:Sqrt", "crash:Sqrt:float16", "hang:Sqrt:bfloat16"])
@pytest.mark.slow
def test_fuzzing_survives_and_saves_what_it_finds(cli, fault):
    options = ["--fault", fault, "--timeout", 0.1, "--no-precheck"]
    done = cli("fuzz", "aclnnSqrt", "--count", 200, "--seed", 1, "--maxfail", 2, *options)
    assert done.code == 1
    assert cli("replay", next(name for name, row in done.rows.items() if row["verdict"] != "pass")).code == 1
    again = cli("run", done.folder / "shrunk", *options, "--out", "again")
    assert again.summary["counts"]["pass"] == 0 < len(again.rows)


def test_a_sweep_reports_the_worst_input(cli):
    done = cli("sweep", "aclnnSqrt", "--dtype", "float16")
    values = np.arange(0x7C00, dtype=np.uint16).view(np.float16)[1:]
    exact = np.sqrt(values.astype(np.float64))
    ulps = np.abs(np.sqrt(values) - exact) / 2.0 ** (np.floor(np.log2(exact)) - 10)
    assert sum(row["checked"] for row in done.rows.values()) == 1 << 16
    worst = float(re.search(r"ULP at (\S+)", done.output)[1])
    assert ulps[values == np.float16(worst)] == ulps.max()
    assert (done.folder / "index.html").read_text().count('<rect class="good"') > 100


def test_a_sweep_finds_a_narrow_fault(cli):
    done = cli("sweep", "Tanh", "--dtype", "fp32", "--every", 1001, "--fault", "tanh-bad-seam")
    assert done.code == 1
    assert re.search(r"ULP at -?0\.550", done.output)
    assert cli("replay", next(name for name, row in done.rows.items() if row["verdict"] == "fail")).code == 1
    assert "cannot be swept" in cli("sweep", "aclnnAdd").output
