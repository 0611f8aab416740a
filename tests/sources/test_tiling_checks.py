"""Each fault of a tiling or an inference function fails its case, at the line that `faulty_neg` marks."""

import json
import re
from pathlib import Path

import pytest
from projects import copy_of

from support import program, tensor

pytestmark = pytest.mark.slow
PROJECT = Path(__file__).with_name("faulty_neg")
FAULTS = re.findall(r"^ +([A-Z_]+)\b", (PROJECT / "op_host/faults.h").read_text(), re.MULTILINE)
RULES = {
    "TILING_FAILS": "tiling-status",
    "STATUS_DROPPED": "tiling-status",
    "KEY_NOT_SELECTED": "tiling-key",
    "KEY_MADE_BY_HAND": "tiling-key",
    "BLOCKS_NEVER_SET": "block-count",
    "BLOCKS_PAST_THE_LIMIT": "block-count",
    "BLOCKS_WITH_NO_WORK": "block-count",
    "DATA_EMPTY": "data-size",
    "DATA_TOO_LARGE": "data-size",
    "WORKSPACE_NEGATIVE": "workspace-size",
    "WORKSPACE_WRAPPED": "workspace-size",
    "LOCAL_MEMORY_TOO_LARGE": "local-memory",
    "TILING_KEEPS_STATE": "tiling-repeats",
    "INFERENCE_FAILS": "infer-status",
    "SHAPE_WRONG": "inferred-shape",
    "DTYPE_WRONG": "inferred-dtype",
    "NO_ROW": "dtype-row",
}


def case(name):
    length = 100 + FAULTS.index(name if name in FAULTS else "NONE")
    dtype = {"DTYPE_WRONG": "float16", "NO_ROW": "int32"}.get(name, "float32")
    layout = {"strides": [2]} if name == "NOT_MADE_CONTIGUOUS" else {}
    return {"id": name, "api": "aclnnNeg", "args": {"self": tensor(dtype, length, **layout)}}


def marked_place(name):
    for file in PROJECT.rglob("*.cpp"):
        for number, line in enumerate(file.read_text().splitlines(), 1):
            if name in line.partition("// at ")[2].split():
                return f"{file}:{number}"
    raise LookupError(name)


@pytest.fixture(scope="module")
def rows(cli_elsewhere, tmp_path_factory):
    program("g++")
    folder = tmp_path_factory.mktemp("tilings")
    (folder / "cases.jsonl").write_text("\n".join(json.dumps(case(name)) for name in [*FAULTS, "NO_ROW"]))
    return cli_elsewhere("run", "cases.jsonl", "--source", PROJECT, "--no-precheck", cwd=folder).rows


@pytest.mark.parametrize(("name", "rule"), RULES.items())
def test_a_fault_fails_at_its_line(rows, name, rule):
    row = rows[name]
    assert row["verdict"] == "fail" and f"[{rule}]" in row["message"]
    assert row["place"] == marked_place(name)


@pytest.mark.parametrize("name", ["NONE", "BLOCKS_TAKE_TURNS", "WORKSPACE_NEVER_SET"])
def test_what_cann_tolerates_passes(rows, name):
    assert rows[name]["verdict"] == "pass" and rows[name]["checked"]


def test_a_view_that_was_not_made_contiguous_gives_wrong_values(rows):
    row = rows["NOT_MADE_CONTIGUOUS"]
    assert row["verdict"] == "fail" and "l0op::Contiguous" in " ".join(row["remarks"])


def test_a_kernel_that_opsim_lacks_is_no_pass(rows):
    row = rows["UNKNOWN_KERNEL"]
    assert (row["verdict"], row["reason"]) == ("skip", "unsupported") and "Unheard" in row["message"]


def test_a_listed_binary_counts_as_a_row(cli, case_file, tmp_path):
    listing = copy_of(PROJECT, tmp_path / "neg") / "op_host/config/ascend910b/neg_binary.json"
    listing.parent.mkdir(parents=True)
    kernel = {"inputs": [{"dtype": "int32"}], "outputs": [{"dtype": "int32"}]}
    listing.write_text(json.dumps({"op_type": "Neg", "op_list": [kernel]}))
    row = cli("run", case_file(case("NO_ROW")), "--source", "neg", "--no-precheck").rows["NO_ROW"]
    assert "[dtype-row]" not in row["message"] and "[inferred-dtype]" in row["message"]
