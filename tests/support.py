import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

OPSIM_TEST = [os.path.join(os.path.dirname(sys.executable), "opsim-test")]


@dataclass
class Finished:
    code: int
    output: str
    folder: Path

    @property
    def rows(self):
        """By id, without the durations, which no two runs share."""
        with (self.folder / "results.jsonl").open(encoding="utf-8") as lines:
            return {row["id"]: row | {"seconds": None} for row in map(json.loads, lines)}

    @property
    def missed(self):
        return " ".join(check["text"] for check in self.summary["gate"] if not check["passed"])

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_bytes())

    @property
    def outcomes(self):
        return {(row["verdict"], row["reason"]) for row in self.rows.values()}


def optional(is_present, what):
    """Skip on a user's machine; in CI a missing part is a failure."""
    if not is_present:
        assert not os.environ.get("CI"), f"{what} must be installed in CI"
        pytest.skip(f"{what} is not installed")


def program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    optional(path, names[0])
    return path


def tensor(dtype, *shape, **details):
    return {"dtype": dtype, "shape": list(shape), **details}


def scalar(dtype, value):
    return {"dtype": dtype, "value": value}


def add_case(name, dtype="float32", size=111, alpha=1, **data):
    operand = tensor(dtype, size, **data)
    kind = "float32" if "float" in dtype else "int64"
    return {
        "id": name,
        "api": "aclnnAdd",
        "args": {"self": operand, "other": operand, "alpha": scalar(kind, alpha)},
    }
