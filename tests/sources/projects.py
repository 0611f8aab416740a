"""Copies of the example operators, with something changed."""

import shutil
from pathlib import Path

from support import program, tensor

EXAMPLES = Path(__file__).parents[2] / "examples"
TILING = "op_host/scaled_diff_tiling.cpp"
API = "op_api/aclnn_scaled_diff.cpp"


def copy_of(example, destination):
    program("g++")
    return Path(shutil.copytree(EXAMPLES / example, destination))


def edit(file, old, new):
    text = file.read_text("utf-8")
    assert old in text
    file.write_text(text.replace(old, new, 1), "utf-8")


def line_of(file, text):
    return next(number for number, line in enumerate(file.read_text("utf-8").split("\n"), 1) if text in line)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def scaled_diff_case(size):
    operand = tensor("float32", size)
    arguments = {"self": operand, "other": operand, "scale": 0.5}
    return {"id": f"size-{size}", "api": "aclnnScaledDiff", "args": arguments}
