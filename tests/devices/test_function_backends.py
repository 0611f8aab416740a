"""`--backend torch` and `--backend MODULE:NAME`."""

import importlib.util
import re
from pathlib import Path

from support import add_case, optional, tensor

OWN = """
import numpy as np
FUNCTIONS = {"aclnnAdd": lambda x, y, alpha: x + y, "aclnnSqrt": np.sqrt}
"""


def test_pytorch_fails_only_where_the_manual_says_that_it_is_wrong(cli):
    optional(importlib.util.find_spec("torch"), "torch")
    done = cli("run", "--backend", "torch")
    manual = (Path(__file__).parents[2] / "docs/devices.md").read_text("utf-8")
    failed = {name for name, row in done.rows.items() if row["verdict"] not in ("pass", "skip")}
    assert failed <= set(re.findall(r"`(aclnn\w+/[^`]+)`", manual))
    assert done.summary["counts"]["pass"] > 0.85 * len(done.rows)


def test_a_mapping_of_functions_is_a_back_end(cli, case_file, tmp_path):
    (tmp_path / "own.py").write_text(OWN)
    sine = {"id": "sine", "api": "aclnnSin", "args": {"self": tensor("float32", 5)}}
    done = cli(
        "run", case_file(add_case("right"), add_case("wrong", alpha=2), sine), "--backend", "own:FUNCTIONS"
    )
    assert {name: row["verdict"] for name, row in done.rows.items()} == {
        "right": "pass",
        "wrong": "fail",
        "sine": "skip",
    }


def test_a_back_end_that_cannot_be_loaded_is_named(cli):
    done = cli("run", "sqrt", "--backend", "nowhere:NAME")
    assert done.code == 2
    assert "nowhere" in done.output
