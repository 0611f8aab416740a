"""What users stored with a released version, here 381d8dc, still opens whole and still passes."""

import shutil
from pathlib import Path

import pytest

FAULT = ("--fault", "truncating-cast:Add:float16")
OPTIONS = ("--plugin", "softsign.py", "--tolerance", "tolerance.toml", *FAULT)


@pytest.fixture(autouse=True)
def released(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "released/381d8dc", tmp_path, dirs_exist_ok=True)


def test_a_baseline_of_files_and_suites(cli, tmp_path):
    run = ("run", "cases", "gelu", "softsign", "-k", "own or refused or special", *OPTIONS)
    done = cli(*run, "--baseline", "baseline.jsonl", "--strict-baseline")
    assert (done.code, done.summary["comparison"]["known_failures"]) == (0, {"own-half": "rounds down"})
    assert cli("diff", "baseline.jsonl", "opsim-report").code == 0
    (tmp_path / "cases/more.toml").unlink()
    (tmp_path / "parent").mkdir()
    (tmp_path / "cases").rename(tmp_path / "parent/cases")
    assert "1 vanished" in cli("run", "parent", *OPTIONS, "--baseline", "baseline.jsonl").missed


def test_output_folders(cli):
    done = cli("merge", "shard1", "shard2")
    assert (done.code, done.summary["counts"]["pass"], done.summary["counts"]["fail"]) == (1, 2, 1)
    assert done.summary["coverage"]["files"][0]["lines"][0] > 0
    assert cli("baseline", "opsim-report", "-o", "again.jsonl").code == 0
    folder = next(name for name in ("shard1", "shard2") if "FAIL accuracy" in cli("report", name).output)
    assert "FAIL accuracy" in cli("replay", "own-half", "--out", folder).output
    resumed = cli("run", "--resume", "--out", folder)
    assert (resumed.code, "upgraded" in resumed.output) == (1, True)
