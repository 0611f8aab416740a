"""`--backend torch` and `--backend MODULE:NAME`."""

import importlib.util
from pathlib import Path

import mpmath
import pytest

from support import add_case, optional, tensor

OWN = """
import numpy as np
FUNCTIONS = {"aclnnAdd": lambda x, y, alpha: x + y, "aclnnSqrt": np.sqrt}
"""


@pytest.mark.slow
def test_pytorch_fails_only_the_listed_cases(cli):
    optional(importlib.util.find_spec("torch"), "torch")
    done = cli("run", "--backend", "torch")
    failed = {name for name, row in done.rows.items() if row["verdict"] not in ("pass", "skip")}
    # Which elements fall in a vector's tail depends on the CPU, so a listed case may pass.
    listed = Path(__file__).with_name("pytorch_failures.txt").read_text("utf-8").splitlines()
    assert failed - set(listed) == set()
    assert done.summary["counts"]["pass"] > 0.85 * len(done.rows)


def test_the_failures_in_the_manual_are_pytorchs_own():
    optional(importlib.util.find_spec("torch"), "torch")
    import torch

    def half(values):
        return torch.tensor(values, dtype=torch.float16)

    def brain(value):
        return torch.tensor([value], dtype=torch.bfloat16)

    for got, exact in (
        (brain(2.84375) ** 3, mpmath.mpf(2.84375) ** 3),
        (-brain(15.3125).add(brain(12.8125), alpha=-2.7), mpmath.mpf(2.7) * 12.8125 - 15.3125),
        (half([80.5]).rsqrt(), 1 / mpmath.sqrt(80.5)),
        (half([[0, 0], [3.25, 3.25]]).softmax(0), 1 / (1 + mpmath.exp(3.25))),
    ):
        assert abs(got.flatten()[0].item() - exact) > 1.01 * exact * torch.finfo(got.dtype).eps / 2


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
