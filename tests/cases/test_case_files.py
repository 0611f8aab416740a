import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opsim_cases.errors import InputError
from opsim_cases.readers import read_cases
from support import add_case, scalar, tensor

GOOD = json.dumps(add_case("good"))
TOML = """
[[case]]
id = "mixed"
api = "aclnnAdd"
args.self = { dtype = "float16", shape = [2], values = [1, 0.1] }
args.other = { dtype = "fp32", shape = [3, 2], range = [-5, 5] }
args.alpha = { dtype = "float32", value = 1.5 }

[[case]]
id = "null"
api = "aclnnSin"
args = { self = "null" }
expect = { status = 161001 }

[[case]]
id = "parked"
disabled = "waits for a fix"
api = "aclnnSin"
args.self = { dtype = "float32", shape = [2, 2], values = [[1, "nan"], [inf, -0.0]] }
"""


def with_self(**details):
    case = add_case("bad")
    case["args"]["self"] = details
    return json.dumps(case)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (GOOD[:-9], "not valid JSON"),
        (GOOD, "duplicate id 'good', first used at cases.jsonl:1"),
        (GOOD.replace("aclnnAdd", "aclnnAd"), "unknown api 'aclnnAd'; did you mean 'aclnnAdd'?"),
        (GOOD.replace('"id"', '"name"'), "unknown key 'name'"),
        (GOOD.replace('"other"', '"othre"'), "unknown key 'othre' in args"),
        (GOOD.replace('"id"', '"soc": "ascend9", "id"'), "unknown SoC"),
        (GOOD.replace('"id"', '"api": "aclnnMul", "id"'), "the key 'api' is given twice"),
        (GOOD.replace('"id"', '"format": 2, "id"'), "case format 2"),
        (with_self(dtype="float33", shape=[2]), "args.self: unknown dtype 'float33'"),
        (with_self(dtype="float32", shape=[2], stride=[1]), "did you mean 'strides'?"),
        (with_self(dtype="float32", shape=[4], offset=1, storage_shape=[4]), "outside its storage of 4"),
        (with_self(dtype="float32", shape=[-1]), "shape[0] of args.self"),
        (with_self(dtype="float32", shape=[3], values=[1, 2]), "2 values are given"),
        (with_self(dtype="int8", shape=[1], values=[200]), "int8 cannot hold 200"),
        (with_self(dtype="int8", shape=[1], range=[0.2, 0.8]), "holds no int8 value"),
        ("[" * 100_000, "nesting is too deep"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_malformed_case_names_file_line_and_cause(cli, tmp_path, line, cause):
    (tmp_path / "cases.jsonl").write_text(f"{GOOD}\n\n{line}\n")
    done = cli("run", "cases.jsonl")
    assert done.code == 2
    assert done.output.startswith("Error: cases.jsonl:3: ")
    assert cause in done.output
    assert not done.folder.exists()


@pytest.mark.parametrize("saved", [TOML.encode(), b"\xef\xbb\xbf" + TOML.replace("\n", "\r\n").encode()])
def test_toml_runs_however_it_was_saved(cli, tmp_path, saved):
    (tmp_path / "cases.toml").write_bytes(saved)
    rows = cli("run", "cases.toml").rows
    verdicts = {name: (row["verdict"], row["status"], row["checked"]) for name, row in rows.items()}
    assert verdicts == {"mixed": ("pass", 0, 6), "null": ("pass", 161001, 0), "parked": ("skip", None, 0)}


def test_toml_errors_and_other_encodings_are_named(cli, tmp_path):
    (tmp_path / "a.toml").write_text(TOML.replace('"null" }', '"nil" }'))
    (tmp_path / "b.jsonl").write_text(GOOD, encoding="utf-16")
    assert "a.toml:9: args.self" in cli("run", "a.toml").output
    assert "b.jsonl:1: the file is not UTF-8" in cli("run", "b.jsonl").output


def test_a_case_keeps_its_id_and_data_when_others_are_added(cli, case_file):
    nameless = {key: value for key, value in add_case("", "float16").items() if key != "id"}
    ((name, alone),) = cli("run", case_file(nameless), "-j", 1).rows.items()
    assert name.startswith("aclnnAdd/fp16/111/alpha=fp32:1/")
    assert cli("run", case_file(add_case("first"), nameless), "-j", 2).rows[name] == alone
    assert cli("run", "cases.jsonl", "--seed", 1).rows[name]["accuracy"] != alone["accuracy"]


def atk_input(kind, dtype, shape, values):
    return {
        "name": "",
        "type": kind,
        "required": True,
        "dtype": dtype,
        "shape": shape,
        "range_values": values,
    }


def test_atk_rows_bind_by_position_and_fail_one_by_one(cli, tmp_path):
    normal = {"name": "nd", "mean": [-100, 100], "std": [1, 25]}
    one = atk_input("scalar", "int8", None, [1])
    rows = [
        (
            "Add",
            [atk_input("tensor", "uint8", [7, 1], [-5, 5]), atk_input("tensor", "uint8", [3], normal), one],
        ),
        (
            "aclnnAddV3",
            [
                atk_input("scalar", "bf16", None, normal),
                atk_input("tensor", "bf16", [9], ["-inf", "inf"]),
                one,
            ],
        ),
        ("Adds", [atk_input("tensor", "fp32", [50_000, 50_000], "nan"), one, one]),
        ("Conv9D", []),
        ("Add", [one]),
    ]
    cases = [
        {"id": at, "name": "torch.add", "aclnn_name": api, "inputs": inputs}
        for at, (api, inputs) in enumerate(rows)
    ]
    (tmp_path / "atk_mine.json").write_text(json.dumps(cases))
    results = cli("run", ".").rows
    assert [(results[f"atk_mine/{at}"][key]) for at in range(5) for key in ("verdict", "reason")] == [
        *("pass", None, "pass", None, "skip", "too-large", "skip", "unsupported", "error", None)
    ]
    assert results["atk_mine/0"]["checked"] == 21


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-3, 2**65)
    | st.floats()
    | st.text(max_size=4)
    | st.just("float32"),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(["dtype", "shape", "value"]), inner)
    ),
    max_leaves=5,
)
KEYS = [
    "dtype",
    "shape",
    "strides",
    "offset",
    "values",
    "range",
    "step",
    "normal",
    "magnitude",
    "bits",
    "format",
]


@settings(max_examples=400)
@given(st.data())
def test_damaged_cases_give_only_the_clear_error(tmp_path, data):
    operand = tensor("float32", 2) | data.draw(st.dictionaries(st.sampled_from(KEYS), VALUES, max_size=2))
    alpha = scalar("int8", 1) | data.draw(
        st.dictionaries(st.sampled_from(["dtype", "value"]), VALUES, max_size=1)
    )
    case = {"api": "aclnnAdd", "args": {"self": operand, "other": tensor("float32", 2), "alpha": alpha}}
    case |= data.draw(
        st.dictionaries(
            st.sampled_from(["id", "soc", "expect", "args", "inputs", "meta"]), VALUES, max_size=1
        )
    )
    text = json.dumps(case)
    cut = data.draw(st.none() | st.integers(0, len(text)))
    path = tmp_path / "damaged.jsonl"
    path.write_text(text if cut is None else text[:cut] + text[cut + 1 :])
    try:
        assert len(list(read_cases(path))) == 1
    except InputError as error:
        assert str(error).startswith(f"{path}:1: ")


def test_a_summary_of_the_user_s_own_hides_no_case(cli, case_file, tmp_path):
    case_file(add_case("kept"))
    (tmp_path / "summary.json").write_text("{}")
    for _ in range(2):  # the second run must not take the first one's results for cases
        assert list(cli("run", ".").rows) == ["kept"]
