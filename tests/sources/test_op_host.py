"""OpDefs, tilings and inference functions, on opsim's headers and without opbase."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from projects import line_of

from support import OPSIM_TEST, Finished, program, tensor

pytestmark = pytest.mark.slow
PROJECT = Path(__file__).with_name("host_probe")
SOURCE = PROJECT / "op_host/probe.cpp"
QUESTIONS = "nothing operands attributes platform data key utilities numbered exception library"
QUESTIONS += " small-buffer unselected undeclared"
UB_BYTES = (192 << 10) - 256  # CANN keeps the rest for itself.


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


def run_logged(folder, *cases):
    program("g++")
    (folder / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)), "utf-8")
    options = ["--source", PROJECT, "--soc", "ascend910b", "--reference", f"{PROJECT}/reference.py:copy"]
    logging = {"ASCEND_GLOBAL_LOG_LEVEL": "0"}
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
    return run_logged(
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


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        # An absent operand takes no place among the tensors, so GetInputShape(1) gives the next one.
        ("operands", "4 null [4] [5, 6] null null DT_BFLOAT16 [1, -1]"),
        ("with-bias", "5 [3] [3] [5, 6] null null DT_BFLOAT16 [1, -1]"),
        ("attributes", f"6 0.25 0 {-(2**40)} 3 9 plain 1"),
        ("given", f"6 0.25 0 {-(2**40)} 1 -4 中文 1"),
        ("platform", f"48 {UB_BYTES} 24 {16 << 20}"),
        ("fewer-cores", f"40 {UB_BYTES} 20 {16 << 20}"),
        ("data", "10203000" + "40000000" + "50000000"),
        # The flag takes bit 0, the tile's index among its values the next four bits, and the dtype the rest.
        ("key", str(1 | 4 << 1 | 3 << 5)),
        ("int32", str(1 | 4 << 1 | 3 << 5)),
        ("utilities", f"4 -3 7 64 {2**31 - 1} 0 [2, 3, 5] [1, 3, 1] {0x2E66} 2048 1.19209e-07 256"),
    ],
)
def test_what_a_tiling_sees(probed, name, expected):
    assert answer(probed, name) == expected


@pytest.mark.parametrize(
    ("name", "words"),
    [("numbered", "DT_BFLOAT16"), ("exception", "no such tile"), ("bias-differs", "has no row")],
)
def test_a_refusal_has_its_cause(probed, name, words):
    assert probed.rows[name]["verdict"] != "pass" and words in probed.rows[name]["message"]


@pytest.mark.parametrize(
    ("name", "rule", "line"),
    [
        ("small-buffer", "data-size", "SaveToBuffer"),
        ("unselected", "tiling-key", "SetTilingKey"),
        ("undeclared", "tiling-key", "SetTilingKey"),
    ],
)
def test_a_bad_tiling_fails_at_its_line(probed, name, rule, line):
    row = probed.rows[name]
    assert (row["reason"], row["place"]) == ("tiling", place_of(line)) and f"[{rule}]" in row["message"]


def test_a_tiling_that_needs_the_closed_library_is_left_unchecked(probed):
    row = probed.rows["library"]
    assert row["verdict"] == "pass" and "opsim lacks GetSoftMaxMinTmpSize" in " ".join(row["remarks"])


def test_a_tiling_s_log_lines_have_their_place(probed):
    assert probed.rows["nothing"]["verdict"] == "pass"
    log = "".join(path.read_text() for path in probed.folder.rglob("plog-*.log"))
    assert re.search(rf"\[DEBUG\].*probe\.cpp:{line_of(SOURCE, 'Asked %s')}\].*Asked nothing\.", log)
