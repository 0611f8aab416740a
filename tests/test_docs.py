"""The manual's commands and examples run."""

import importlib.util
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import optional

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FILE_TO_SAVE = re.compile(r"Save this as `(\S+)`:\n\n```python\n(.*?)^```", re.DOTALL | re.MULTILINE)


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "sh")], ids=lambda page: page.name)
@pytest.mark.slow
def test_commands(cli, run_pytest, tmp_path, page):
    for name, source in FILE_TO_SAVE.findall(page.read_text("utf-8")):
        if "import torch" in source:
            optional(importlib.util.find_spec("torch"), "torch")
        (tmp_path / name).write_text(source)
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    for line in "".join(blocks(page, "sh")).splitlines():
        if line.startswith("opsim-test"):
            done = cli(*shlex.split(line, comments=True)[1:])
            assert done.code == ("# exits 1" in line), f"{line}\n{done.output}"
        elif line.startswith("pytest test_"):
            done = run_pytest(*shlex.split(line)[1:])
            assert done.returncode == 0, done.stdout


@pytest.mark.parametrize("source", blocks(ROOT / "docs/python-api.md", "python"))
def test_python_examples(source):
    exec(source, {})


def test_the_pytest_example(tmp_path):
    (tmp_path / "test_example.py").write_text(*blocks(ROOT / "docs/pytest.md", "python"))
    subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, check=True)


def test_the_operator_table_is_current(cli):
    assert cli("list", "--matrix", "--markdown").output.strip() in (ROOT / "docs/operators.md").read_text()


def test_the_transformer_block():
    subprocess.run([sys.executable, ROOT / "examples/transformer_block.py"], check=True)


def test_the_operator_model_s_example(cli, tmp_path):
    (tmp_path / "window_max.py").write_text(*blocks(ROOT / "docs/operator-model.md", "python"))
    (tmp_path / "own.py").write_text(
        "import numpy as np\n"
        "def window_max(x, size):\n"
        "    return np.max([x[..., at : x.shape[-1] - size + 1 + at] for at in range(size)], axis=0)\n"
        "F = {'aclnnWindowMax': window_max}\n"
    )
    assert cli("run", "window_max", "--plugin", "window_max.py", "--backend", "own.py:F").code == 0
