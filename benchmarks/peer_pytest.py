"""The cases of $CASES as a user would write them without opsim."""

import json
import os
from pathlib import Path

import pytest
import torch

CASES = [json.loads(line) for line in Path(os.environ["CASES"]).read_text().splitlines()]


@pytest.mark.parametrize("args", [case["args"] for case in CASES], ids=[case["id"] for case in CASES])
def test_add(args):
    dtype, alpha = getattr(torch, args["self"]["dtype"]), args["alpha"]["value"]
    first, second = ((torch.rand(args[name]["shape"]) * 10 - 5).to(dtype) for name in ("self", "other"))
    expected = first.double() + alpha * second.double()
    torch.testing.assert_close(torch.add(first, second, alpha=alpha), expected.to(dtype))
