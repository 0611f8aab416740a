"""The tutorial in docs/kernels.md: its commands print what it shows, once its edits are made."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from support import program

ROOT = Path(__file__).parents[2]


def edit(path, diff):
    lines = diff.splitlines(keepends=True)
    old, new = ("".join(line[1:] for line in lines if line[0] != dropped) for dropped in "+-")
    text = path.read_text()
    assert text.count(old) == 1, old
    path.write_text(text.replace(old, new))


@pytest.mark.slow
def test_the_tutorial(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", program("g++"))
    page, runs = (ROOT / "docs/kernels.md").read_text(), []
    for language, block in re.findall(r"^```(console|diff)\n(.*?)^```", page, re.DOTALL | re.MULTILINE):
        if language == "diff":
            edit(tmp_path / "mul/op_kernel/mul_custom.cpp", block)
            continue
        for line in block.splitlines():
            if line.startswith("$ cp -r "):
                source, copy = line.split()[3:]
                shutil.copytree(ROOT / source, tmp_path / copy)
            elif line.startswith("$ opsim-test "):
                runs.append(cli(*shlex.split(line)[2:], "--out", f"run{len(runs)}"))
            else:
                assert line in runs[-1].output
    assert [run.code for run in runs] == [1, 0, 1]

    # The tiling has tiles of 2,048 elements, and deals them out evenly.
    passed = {
        name.rpartition("x")[2]
        for name, row in runs[1].rows.items()
        if "/tiling/" in name and row["verdict"] == "pass"
    }
    for cores, ending in ((48, ""), (40, "@40cores")):
        edges = (2048, 2 * 2048, cores * 2048, 2 * cores * 2048)
        assert {f"{edge + step}{ending}" for edge in edges for step in (0, 1)} <= passed
