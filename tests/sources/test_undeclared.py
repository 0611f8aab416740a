"""Entry points that opsim knows only from their OpDef."""

import json
from pathlib import Path

import pytest
from projects import EXAMPLES, copy_of, edit, line_of

from support import program, scalar, tensor

pytestmark = pytest.mark.slow
PROJECT = Path(__file__).with_name("undeclared")
SOURCE = PROJECT / "op_host/operators.cpp"
LEAKY_RELU = EXAMPLES / "leaky_relu_custom"


@pytest.fixture(scope="module")
def done(cli_elsewhere, tmp_path_factory):
    program("g++")
    options = ["-k", "/row/ or /example/ or /first-phase", "--no-cov"]
    return cli_elsewhere("run", "--source", PROJECT, *options, cwd=tmp_path_factory.mktemp("undeclared"))


def rows_of(done, api, *verdicts):
    return [row for row in done.rows.values() if row["api"] == api and row["verdict"] in verdicts]


@pytest.mark.parametrize(
    ("api", "verdict", "case", "line"),
    [
        ("aclnnNarrowing", "fail", "huge", "SetBlockDim(total > 0"),
        ("aclnnRowSum", "crash", "empty", "__builtin_trap"),
        ("aclnnBiased", "crash", "null", "GetOptionalInputShape"),
        ("aclnnFragile", "crash", "", "GetInputShape(input)"),
    ],
)
def test_generated_cases_find_a_host_bug(done, api, verdict, case, line):
    found = [row for row in rows_of(done, api, verdict) if case in row["id"]]
    assert {row["place"] for row in found} == {f"{SOURCE}:{line_of(SOURCE, line)}"}


def test_an_inferred_shape_is_held_against_the_golden_script(done):
    assert any("[inferred-shape]" in row["message"] for row in rows_of(done, "aclnnTransposing", "fail"))


def test_a_namesake_and_a_golden_script_serve_as_oracles(done):
    for api in ("aclnnSilu", "aclnnRowSum", "aclnnBiased"):
        assert any(row["checked"] for row in rows_of(done, api, "pass"))


def test_the_folder_s_example_program_gives_a_case(done):
    assert any("/example/" in name and "3x6" in name and "scale=0.75" in name for name in done.rows)


def test_with_no_oracle_nothing_is_verified_and_refusals_are_listed(done):
    assert not any(row["checked"] for row in rows_of(done, "aclnnAligned", "pass"))
    messages = " ".join(row["message"] for row in rows_of(done, "aclnnAligned", "skip"))
    assert "Whole blocks only." in messages and "Values were not checked" in messages
    assert "aclnnAligned" in done.missed


def test_every_kind_of_parameter_reaches_the_tiling(cli, case_file):
    program("g++")
    arguments = {
        "runningSumRef": tensor("float32", 5),
        "terms": [tensor("float32", 5)] * 2,
        "weight": scalar("int64", 3),
        "sizes": [2, 7],
        "decayRate": 0.25,
        "reductionOptional": None,
        "totalOut": tensor("float32", 5),
    }
    cases = case_file({"id": "all", "api": "aclnnEveryKind", "args": arguments})
    row = cli("run", cases, "--source", PROJECT, "--no-precheck").rows["all"]
    assert (row["verdict"], row["checked"]) == ("pass", 10), json.dumps(row)


@pytest.mark.parametrize(
    ("reference", "outcomes"),
    [(f"{LEAKY_RELU}/reference.py:leaky_relu", {("pass", None)}), ("aclnnRelu", {("fail", "accuracy")})],
    ids=["its own", "another operator's"],
)
def test_an_msopgen_project_needs_only_a_reference(cli, reference, outcomes):
    program("g++")
    done = cli("run", "--source", LEAKY_RELU, "--reference", reference, "-k", "/row/")
    assert done.outcomes == outcomes and "Kernel: real (leaky_relu_custom.cpp)" in done.output


def test_a_guessed_shape_convicts_no_kernel(cli, tmp_path):
    project = copy_of(LEAKY_RELU, tmp_path / "leaky")
    edit(project / "op_host/leaky_relu_custom.cpp", "*context->GetOutputShape(0) = ", "(void)")
    guessed = cli("run", "--source", project, "-k", "/row/")
    assert guessed.code == 1 and guessed.outcomes == {("skip", "unsupported")}
    assert "had to guess the shape of out" in guessed.output

    known = cli("run", "--source", project, "-k", "/row/", "--reference", "leaky/reference.py:leaky_relu")
    assert known.outcomes == {("fail", "shape")} and "the inferred shape is []" in known.output


@pytest.mark.parametrize(
    ("reference", "cause"),
    [
        ("aclnnRleu", "aclnnRelu"),
        ("aclnnAdd", "fits no entry point"),
        ("numpy:no_such_function", "numpy has no 'no_such_function'"),
        ("absent.py:f", "absent.py"),
    ],
)
def test_a_reference_that_cannot_serve_is_refused(cli, reference, cause):
    program("g++")
    done = cli("run", "--source", LEAKY_RELU, "--reference", reference)
    assert done.code == 2 and cause in done.output


def test_a_row_of_the_definition_that_the_tiling_refuses_fails(cli, tmp_path):
    program("g++")
    project = copy_of(LEAKY_RELU, tmp_path / "copy")
    refusal = "if (context->GetInputDesc(0)->GetDataType() != ge::DT_FLOAT) { return ge::GRAPH_FAILED; }"
    edit(project / "op_host/leaky_relu_custom.cpp", "int64_t total =", f"{refusal} int64_t total =")
    done = cli("run", "--source", project, "-k", "/row/", "--host-only", "--no-cov")
    by_dtype = {row["dtype"]: row for row in done.rows.values()}
    assert by_dtype["float32"]["verdict"] != "fail"
    assert by_dtype["float16"]["verdict"] == "fail" and "[tiling-status]" in by_dtype["float16"]["message"]
