"""OpDefs, tilings and inference functions, on opsim's headers and without opbase."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from projects import line_of

from conftest import Finished
from support import OPSIM_TEST, program, tensor

pytestmark = pytest.mark.slow
PROJECT = Path(__file__).with_name("host_probe")
SOURCE = PROJECT / "op_host/probe.cpp"
QUESTIONS = "nothing operands attributes platform data key utilities numbered exception library"
QUESTIONS += " small-buffer unselected undeclared"


def case(name, question="nothing", dtype="float32", **changes):
    arguments = {
        "x": tensor(dtype, 2, 3),
        "biasOptional": None,
        "parts": [tensor("bfloat16", 4), tensor("bfloat16", 5, 6)],
        "axes": [1, -1],
        "question": question,
        "scale": 0.25,
        "flag": False,
        "count": -(2**40),
        "stepsOptional": None,
        "modeOptional": None,
        "out": tensor(dtype, 2, 3),
    }
    return {"id": name, "api": "aclnnProbe", "args": arguments | changes}


def run_on(soc, folder, *cases):
    program("g++")
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)), "utf-8")
    options = ["--source", PROJECT, "--soc", soc, "--reference", f"{PROJECT}/reference.py:copy"]
    logging = {"ASCEND_GLOBAL_LOG_LEVEL": "0", "ASCEND_PROCESS_LOG_PATH": str(folder / "logs")}
    done = subprocess.run(
        [*OPSIM_TEST, "run", "cases.jsonl", *options],
        cwd=folder,
        env=os.environ | logging,
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode in (0, 1), done.stderr
    return Finished(done.returncode, done.stdout + done.stderr, folder / "opsim-report")


@pytest.fixture(scope="module")
def probed(tmp_path_factory):
    return run_on(
        "ascend910b",
        tmp_path_factory.mktemp("probed"),
        *(case(question, question) for question in QUESTIONS.split()),
        case("with-bias", "operands", biasOptional=tensor("float32", 3)),
        case("given", "attributes", stepsOptional=[-4], modeOptional="中文"),
        case("fewer-cores", "platform") | {"cores": 40},
        case("int32", "key", "int32"),
        case("bias-differs", "key", biasOptional=tensor("int32", 3)),
    )


def answer(run, name):
    found = re.search(r"< (.*) >", run.rows[name]["message"])
    return found and found[1]


def place_of(text):
    return f"{SOURCE}:{line_of(SOURCE, text)}"
