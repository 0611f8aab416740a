"""Every kind of parameter and output, through each interface that carries it."""

import csv
import json
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import opsim
from support import program, scalar, tensor

PLUGIN = ("--plugin", "kinds_plugin.py")
STRICT = "-std=c++11 -trigraphs -Wall -Werror -Wno-unused"
PASSED = {("pass", None)}
AWKWARD = 'q"\\n??/ */ \\\n\t%s 中é1' + "long" * 1500
ECHO = {
    "x": tensor("float32", 7, values=0),
    "mode": "tanh",
    "noteOptional": None,
    "count": -7,
    "seed": 2**64 - 1,
    "scales": [0.5, 2],
    "mask": [True, False, True],
    "weightsOptional": [scalar("float32", 1.5), scalar("int64", 2)],
}
STEP = {name: tensor("float32", 3, 5) for name in ("varRef", "grad", "mRef")}
SOME = tensor("float32", 6, values=[1, -2, 3, -4, 5, 0])
LISTS = {name: [tensor("float32", 3), tensor("float32", 2, 4)] for name in ("sumsRef", "terms")}
SMALL = ("int4", "float4_e2m1", "float4_e1m2", "hifloat8", "float8_e4m3fn", "complex32")

BACK_ENDS = """
def checked_echo(*args):
    assert type(args[1]) is str and type(args[5]) is type(args[6]) is tuple
    assert all(isinstance(each, np.generic) for each in args[7] or ())
    return echo(*args)

RIGHT = {"aclnnEcho": checked_echo, "aclnnStep": step, "aclnnPositives": positives, "aclnnLists": lists}
LONG = {"aclnnPositives": lambda x: np.ones(x.size + 1)}
"""


def case(name, api, args, **changed):
    return {"id": name, "api": api, "args": args | changed}


CASES = [
    case("echo", "aclnnEcho", ECHO),
    case("echo-awkward", "aclnnEcho", ECHO, mode=AWKWARD, noteOptional={"text": "null"}, count=-(2**31)),
    case("echo-empty", "aclnnEcho", ECHO, mode="", scales=[], mask=[], weightsOptional=[]),
    case("step", "aclnnStep", STEP),
    case("step-views", "aclnnStep", STEP, mRef=tensor("float32", 3, 5, strides=[1, 4], offset=2)),
    case("positives", "aclnnPositives", {"x": SOME}),
    case("positives-none", "aclnnPositives", {"x": tensor("float32", 6, values=-1)}),
    case("positives-view", "aclnnPositives", {"x": SOME}, out=tensor("float32", 6, strides=[2], offset=3)),
    case("lists", "aclnnLists", LISTS),
    case("choose", "aclnnChoose", {"x": tensor("float32", 3, values=[-0.5, 1.5, 1.5])}),
    *(case(f"mirror-{dtype}", "aclnnMirror", {"x": tensor(dtype, 7, range=[-6, 6])}) for dtype in SMALL),
    case(
        "mirror-views",
        "aclnnMirror",
        {"x": tensor("int4", 3, 3, strides=[1, 3], offset=2, range=[-8, 7])},
        out=tensor("int4", 3, 3, strides=[7, 2], offset=4, storage_shape=[25]),
    ),
]
REFUSED = [
    case(f"null-{name}", "aclnnEcho", ECHO, **{name: None}) | {"expect": {"status": 161001}}
    for name in ("mode", "scales", "mask")
] + [case("null-entry", "aclnnEcho", ECHO, weightsOptional=[None]) | {"expect": {"status": 161002}}]


@pytest.fixture(autouse=True)
def plugin(tmp_path, monkeypatch, tmp_path_factory):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))
    shutil.copy(Path(__file__).with_name("kinds_plugin.py"), tmp_path)


@pytest.fixture
def python(tmp_path):
    """Runs a script with the plugin loaded, which must not reach the other tests' process."""

    def run(script):
        prelude = (
            "import numpy as np, opsim, pytest\nfrom opsim_harness.plugin_loading import load_plugins\n"
            "load_plugins(['kinds_plugin.py'])\n"
        )
        command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


def not_passed(done):
    return {name: row["reason"] for name, row in done.rows.items() if row["verdict"] != "pass"}


@pytest.mark.slow
def test_the_simulator_and_a_c_library_get_every_argument(cli, case_file):
    program("g++")
    name = case_file(*CASES, *REFUSED)
    cli("sdk", "sdk", *PLUGIN)
    for backend in ((), ("--backend", "acl", "--lib", "sdk/lib64/libopapi.so")):
        done = cli("run", name, *PLUGIN, *backend)
        assert (done.code, not_passed(done), len(done.rows)) == (0, {}, len(CASES + REFUSED)), done.output


def test_a_large_arena_holds_packed_and_resized_outputs(cli, case_file):
    name = case_file(
        case("packed", "aclnnMirror", {"x": tensor("int4", 1_100_001, range=[-8, 7])}),
        case(
            "resized",
            "aclnnPositives",
            {"x": tensor("float32", 99_999)},
            out=tensor("float32", 99_999, strides=[2]),
        ),
    )
    assert cli("run", name, *PLUGIN).outcomes == PASSED


@pytest.mark.slow
def test_an_exported_program_passes_and_finds_each_bug(cli, case_file, monkeypatch):
    program("g++")
    cli("export", case_file(*CASES, *REFUSED), *PLUGIN, "-o", "test.cpp")
    done = cli("exec", "test.cpp", *PLUGIN, "--flags", STRICT)
    assert f"{len(CASES + REFUSED)} passed, 0 failed" in done.output
    assert (done.code, not_passed(done), done.summary["warnings"]) == (0, {}, [])
    assert len(done.rows) == len(CASES) + 1
    assert "[NOTE] choose: index was not checked" in done.output

    bugs = ("stale", "step", 2), ("stale-list", "lists", 1), ("unmirrored", "mirror", 7), ("low", "choose", 1)
    for bug, prefix, count in bugs:
        monkeypatch.setenv("KINDS_BUG", bug)
        done = cli("exec", "test.cpp", *PLUGIN, "--flags", STRICT)
        assert done.output.count("[FAIL]") == done.output.count(f"[FAIL] {prefix}") == count
        assert sum(f"/aclnn{prefix.title()}/" in name for name in not_passed(done)) == count
    monkeypatch.setenv("KINDS_BUG", "short")
    done = cli("exec", "test.cpp", *PLUGIN, "--flags", STRICT)
    assert set(not_passed(done).values()) == {"shape", "status"}
    assert "[FAIL] positives: the output's shape is [2], expected [3]" in done.output


def test_an_updated_operand_that_is_left_alone_is_unwritten(cli, case_file, monkeypatch):
    monkeypatch.setenv("KINDS_BUG", "stale")
    done = cli("run", case_file(*CASES[3:5]), *PLUGIN, "--no-precheck")
    assert not_passed(done) == {"step": "unwritten", "step-views": "unwritten"}


def test_a_function_back_end_gets_plain_values_and_returns_real_shapes(cli, case_file, tmp_path):
    (tmp_path / "own.py").write_text(_formulas(tmp_path) + BACK_ENDS)
    name = case_file(*CASES[:9])
    assert cli("run", name, *PLUGIN, "--backend", "own.py:RIGHT").outcomes == PASSED
    done = cli("run", name, *PLUGIN, "--backend", "own.py:LONG", "-k", "positives", "--no-precheck")
    assert done.outcomes == {("fail", "shape")}
    assert "shape [7], but was given room for 6" in done.rows["positives"]["message"]


def _formulas(folder):
    """The plugin's formulas, without its declarations."""
    text = (folder / "kinds_plugin.py").read_text()
    return "import zlib\nimport numpy as np\n" + text[text.index("def echo") : text.index("def add")]


def test_generated_ids_are_safe_in_a_shell_and_distinct(cli):
    done = cli("run", "echo", *PLUGIN)
    assert (done.code, not_passed(done)) == (0, {})
    assert all(shlex.quote(name) == name for name in done.rows)
    modes = {name.partition("mode=")[2].partition(",")[0] for name in done.rows}
    assert len(modes) == 8 and {"tanh", "", "null", "%6Eull", "a%2520b"} < modes


@pytest.mark.slow
def test_a_shrunk_case_keeps_every_argument_and_reads_back(cli, case_file, tmp_path):
    name = case_file(case("wrong", "aclnnEcho", ECHO, mode=AWKWARD, noteOptional={"text": "null"}))
    cli("run", name, *PLUGIN, "--fault", "drop-tail:Echo", "--no-precheck")
    cli("replay", "wrong", "--shrink")
    (shrunk,) = tmp_path.rglob("shrunk/*.jsonl")
    args = json.loads(shrunk.read_text())["args"]
    assert {key: args[key] for key in ECHO if key != "x"} == {
        key: value for key, value in ECHO.items() if key != "x"
    } | {"mode": AWKWARD, "noteOptional": {"text": "null"}}
    assert cli("run", shrunk, *PLUGIN, "--out", "again").outcomes == PASSED


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        ({"count": 2**31}, "args.count is 2147483648, but int holds only -2147483648 to 2147483647"),
        ({"seed": -1}, "args.seed is -1, but uint64_t holds only 0 to"),
        ({"mode": "a\0b"}, "args.mode holds a NUL character"),
        ({"mode": 3}, "args.mode: Expected `str | object`, got `int`"),
        ({"mask": [True, 2]}, "args.mask[1]: Expected `bool`"),
        ({"scales": ["much"]}, "args.scales[0]: 'much' is not a number"),
        ({"weightsOptional": [scalar("int8", 300)]}, "args.weightsOptional[0]: int8 cannot hold 300"),
        ({"x": tensor("int4", 7, offset=1)}, "args.x: int4 elements are two to a byte"),
    ],
)
def test_a_value_that_its_type_cannot_hold_is_named(cli, case_file, changed, cause):
    done = cli("run", case_file(case("bad", "aclnnEcho", ECHO, **changed)), *PLUGIN)
    assert done.code == 2
    assert f"cases.jsonl:1: {cause}" in " ".join(done.output.split())


def test_toml_and_the_vendors_sheets_spell_the_same_call(python, tmp_path):
    (tmp_path / "own.toml").write_text(
        """[[case]]
        api = "aclnnEcho"
        [case.args]
        x = {dtype = "float32", shape = [7]}
        mode = "tanh"
        noteOptional = "null"
        count = -7
        seed = 9
        scales = [0.5, 2]
        mask = [true, false]
        weightsOptional = [{dtype = "float32", value = 1.5}, {dtype = "int64", value = 2}]
        """
    )
    attributes = {"mode": "tanh", "count": -7, "seed": 9, "scales": [0.5, 2], "mask": [1, False]}
    with (tmp_path / "ttk.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [
                ["api_name", "tensor_view_shapes", "tensor_dtypes", "scalar_dtypes", "attributes"],
                *(
                    ["aclnnEcho", "((7,),)", "('float32',)", "(('float32', 'int64'),)", repr(given)]
                    for given in (attributes | {"weightsOptional": [1.5, 2]}, attributes | {"seed": -1})
                ),
            ]
        )

    def item(kind, dtype, value):
        return {"type": kind, "dtype": dtype, "range_values": value}

    inputs = [
        item("tensor", "fp32", [-1, 1]) | {"shape": [7]},
        item("attr", "string", ["tanh"]),
        item("attr", "string", "null"),
        item("attr", "int", -7),
        item("attr", "int", 9),
        [item("attrs", "float", 0.5), item("attrs", "float", 2)],
        [item("attrs", "bool", True), item("attrs", "bool", False)],
        [item("scalars", "fp32", 1.5), item("scalars", "int64", 2)],
    ]
    too_large = [*inputs[:3], item("attr", "int", 2**40), *inputs[4:]]
    rows = [{"id": 0, "inputs": inputs}, {"id": 1, "inputs": too_large}]
    (tmp_path / "atk_aclnnEcho.json").write_text(json.dumps(rows))
    python("""
        from pathlib import Path
        from opsim_cases.readers import read_cases

        names = "own.toml", "ttk.csv", "atk_aclnnEcho.json"
        own, ttk, atk = ([case for case, _ in read_cases(Path(name))] for name in names)
        assert own[0].args["scales"] == (0.5, 2.0) and own[0].args["noteOptional"] is None
        assert repr(own[0].args | {"x": 0}) == repr(ttk[0].args | {"x": 0}) == repr(atk[0].args | {"x": 0})
        assert "row 3, column attributes: args.seed is -1" in ttk[1].broken
        assert "case 1: count is 1099511627776, but int holds only" in atk[1].broken
    """)


def test_a_raw_dump_of_int4_is_packed(cli, case_file, tmp_path):
    (tmp_path / "x.bin").write_bytes(bytes([0xF1, 0x08]))
    mirrored = case("dump", "aclnnMirror", {"x": tensor("int4", 3, file="x.bin")})
    name = case_file(mirrored | {"golden": {"out": tensor("int4", 3, values=[-8, -1, 1])}})
    assert cli("run", name, *PLUGIN).outcomes == PASSED


def test_python_calls_and_assertions_take_plain_values(python):
    python("""
        from zlib import crc32
        from opsim_harness.testing import assert_correct

        x = np.zeros(7, np.float32)
        args = [x, "tanh", None, 3, 2**64 - 1, [0.5, 2], [True, False, True], [1.5, 2]]
        out = opsim.call("aclnnEcho", *args, np.empty_like(x))
        assert out.tolist() == [crc32(b"tanh") % 1009, -1, 3, (2**64 - 1) % 1009, 4.5, 5, 5.5]
        assert_correct("aclnnEcho", *args, got=out)
        mistakes = (1, "a\\0", "mode holds a NUL"), (3, 2**31, "count is 2147483648"), (5, ["a"], "scales")
        for at, bad, cause in mistakes:
            wrong = [*args[:at], bad, *args[at + 1 :]]
            with pytest.raises(opsim.AclError, match=cause):
                opsim.call("aclnnEcho", *wrong, out)
            with pytest.raises(ValueError, match=cause):
                assert_correct("aclnnEcho", *wrong, got=out)

        var, grad, m = np.float32([[5, 6], [1, 2], [10, 20]])
        got = opsim.call("aclnnStep", var.copy(), grad, np.empty_like(var), m.copy())
        assert [each.tolist() for each in got] == [[4, 4], [2, 4], [11, 22]]
        assert_correct("aclnnStep", var, grad, m, got=got)
        with pytest.raises(AssertionError, match="unwritten"):
            assert_correct("aclnnStep", var, grad, m, got=(*got[:2], m))
        with pytest.raises(AssertionError, match="mRef must be float32, not float64"):
            assert_correct("aclnnStep", var, grad, m, got=(*got[:2], got[2].astype(float)))

        got = opsim.call("aclnnLists", [var.copy(), m.copy()], [grad, grad], [0 * m, 0 * m], np.float32(0))
        assert [each.tolist() for each in (*got[0], got[1][1], got[2])] == [[6, 8], [11, 22], [-1, -2], 6]
        assert_correct("aclnnLists", [var, m], [grad, grad], got=got)

        some = np.float32([1, -2, 3])
        assert opsim.call("aclnnPositives", some, np.empty_like(some)).tolist() == [1, 3]
        assert_correct("aclnnPositives", some, got=np.float32([1, 3]))
    """)


def test_four_bit_values_lie_two_to_a_byte():
    values = np.array([1, -1, -8, 7, 2], ml_dtypes.int4)
    handle = opsim.from_numpy(values)
    _, address = opsim.aclGetRawTensorAddr(handle)
    stored = np.empty(3, np.uint8)
    opsim.aclrtMemcpy(stored, 3, address, 3, opsim.ACL_MEMCPY_DEVICE_TO_HOST)
    assert stored.tolist() == [0xF1, 0x78, 0x02]
    assert opsim.to_numpy(handle).tolist() == values.tolist()

    def view(offset):
        return opsim.aclCreateTensor([2], opsim.ACL_INT4, [2], offset, opsim.ACL_FORMAT_ND, [5], address)

    assert opsim.to_numpy(view(2)).tolist() == [-8, 2]
    assert opsim.aclnnNegGetWorkspaceSize(view(1), view(0))[0] == 161002
    assert "cannot begin at the odd offset 1" in opsim.aclGetRecentErrMsg()


def test_a_tensor_that_is_passed_twice_is_blamed_under_the_right_name():
    both = opsim.from_numpy(np.ones(4, np.uint32))
    assert opsim.aclnnTruncGetWorkspaceSize(both, both)[0] == 161002
    assert "Tensor self not implemented" in opsim.aclGetRecentErrMsg()


def test_a_later_call_does_not_rename_an_earlier_calls_tensor():
    lost = opsim.aclCreateTensor([4], opsim.ACL_FLOAT, [1], 0, opsim.ACL_FORMAT_ND, [4], 64)
    sound = opsim.from_numpy(np.ones(4, np.float32))
    _, size, executor = opsim.aclnnNegGetWorkspaceSize(lost, sound)
    opsim.aclnnNegGetWorkspaceSize(sound, lost)
    opsim.aclnnNeg(opsim.aclrtMalloc(size + 1, 0)[1], size, executor, None)
    assert opsim.aclrtSynchronizeStream(None)
    assert "Tensor self cannot be reached" in opsim.aclGetRecentErrMsg()
