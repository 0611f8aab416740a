"""Hand-written first and second phases, on opsim's headers and built-in L0 functions."""

import json
import re
import subprocess
from pathlib import Path

import numpy as np
import pytest
from projects import line_of

from opsim.dtypes import dtype_named, quantize
from support import OPSIM_TEST, Finished, program, scalar, tensor

pytestmark = pytest.mark.slow
PROJECT = Path(__file__).with_name("api_only")
NEG = PROJECT / "op_api/aclnn_neg.cpp"
WAYS = {
    name: rows for rows, name in enumerate(re.findall(r"(?m)^    ([A-Z_]+)(?: = 2)?,$", NEG.read_text()), 2)
}
RIGHT_WAYS = [name for name in WAYS if WAYS[name] < WAYS["THROWS"]]
LAYOUTS = ("dense", "offset", "transposed")
NARROW_FLOATS = ("float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "hifloat8", "float4_e2m1")
# By dtype and value: whether it overflows float16, int8 and uint8.
CONVERSIONS = {
    ("float32", 0.3): "0 0 0",
    ("float32", -2.5): "0 0 1",
    ("float32", 2049.0): "0 1 1",
    ("float32", 65520.0): "1 1 1",
    ("float32", 3e-8): "0 0 0",
    ("float32", "-inf"): "0 1 1",
    ("float32", "nan"): "0 1 1",
    ("float16", 6e-8): "0 0 0",
    ("bfloat16", 464.0): "0 1 1",
    ("int64", -200): "0 1 0",
    ("uint64", 2**64 - 1): "1 1 1",
}
ECHO = {
    "self": tensor("float16", 2, 3, strides=[1, 2], offset=4, storage_shape=[10], format="ND"),
    "tensors": [tensor("int8", 1), tensor("int8", 7, 0)],
    "scalars": [scalar("int32", 1), scalar("bfloat16", -2.5)],
    "ints": [-(2**63), 5],
    "floats": [0.5],
    "flags": [True, False],
    "text": "100%s 中",
    "dtype": "bfloat16",
    "flag": True,
    "small": -128,
    "plain": -7,
    "large": -(2**40),
    "huge": 2**64 - 1,
    "absentOptional": None,
    "out": tensor("float32", 1),
    **{name: index + 0.5 for index, name in enumerate("abcdefghij")},
}

PROGRAM = """
#include <cstdio>
#include <vector>
#include "acl/acl.h"
#include "aclnnop/aclnn_neg.h"
int main(int, char** words) {
    int64_t shape[] = {ROWS, 5}, *seen;
    std::vector<float> ones(ROWS * 5, 1);
    aclrtStream stream;
    aclInit(nullptr), aclrtSetDevice(0), aclrtCreateStream(&stream);
    void* memory[3];
    for (void*& each : memory) {
        aclrtMalloc(&each, 4 * ones.size(), ACL_MEM_MALLOC_HUGE_FIRST);
        aclrtMemcpy(each, 4 * ones.size(), ones.data(), 4 * ones.size(), ACL_MEMCPY_HOST_TO_DEVICE);
    }
    aclTensor* self = aclCreateTensor(shape, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, shape, 2, memory[0]);
    aclTensor* out = aclCreateTensor(shape, 2, ACL_FLOAT, nullptr, 0, ACL_FORMAT_ND, shape, 2, memory[1]);
    uint64_t bytes, rank;
    aclOpExecutor* executor;
    if (aclnnNegGetWorkspaceSize(self, out, &bytes, &executor) || bytes) return 3;
    aclSetAclOpExecutorRepeatable(executor);
    float results[2];
    for (int launch = 0; launch < 2; ++launch) {
        aclSetOutputTensorAddr(executor, 0, out, memory[1 + launch]);
        if (aclnnNeg(nullptr, 0, executor, stream) || aclrtSynchronizeStream(stream)) return 4;
        aclrtMemcpy(results + launch, 4, memory[1 + launch], 4, ACL_MEMCPY_DEVICE_TO_HOST);
    }
    aclGetViewShape(out, &seen, &rank);
    FILE* printed = fopen(words[1], "w");
    fprintf(printed, "rank %lu, length %ld, values %g %g", rank, seen[0], results[0], results[1]);
    return fclose(printed);
}
"""


def neg_case(way, layout="dense", **more):
    rows = WAYS[way]
    view = {
        "dense": {},
        "offset": {"offset": 3, "storage_shape": [rows * 5 + 3]},
        "transposed": {"strides": [1, rows], "storage_shape": [5, rows]},
    }[layout]
    operand = tensor("float32", rows, 5, **view)
    return {"id": f"{way}/{layout}", "api": "aclnnNeg", "args": {"self": operand, "out": operand}, **more}


def cases():
    yield from (neg_case(way, layout) for way in RIGHT_WAYS for layout in LAYOUTS)
    yield from (neg_case(way) for way in WAYS if way not in RIGHT_WAYS)
    for pointer in ("workspaceSize", "executor"):
        yield neg_case("PLAIN", id=pointer, null=pointer, expect={"status": 161001})
    yield neg_case("PLAIN", id="launch.executor", null="launch.executor", expect={"launch_status": 161001})
    yield {"id": "rank", "api": "aclnnNeg", "args": {"self": tensor("float32", 3)}}
    yield {"id": "echo", "api": "aclnnEcho", "args": ECHO, "expect": {"status": 161001}}
    for dtype, value in CONVERSIONS:
        arguments = {"self": tensor("float32", 1), "value": scalar(dtype, value), "out": tensor("float32", 1)}
        yield {
            "id": f"{dtype}:{value}",
            "api": "aclnnConvert",
            "args": arguments,
            "expect": {"status": 161001},
        }


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    program("g++")
    folder = tmp_path_factory.mktemp("op_api")
    (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases()))
    command = [*OPSIM_TEST, "run", "cases.jsonl", "--source", PROJECT, "--jobs", "1"]
    finished = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8")
    assert finished.returncode == 1, finished.stderr
    return Finished(finished.returncode, finished.stdout, folder / "opsim-report")


@pytest.fixture(scope="module")
def rows(done):
    return done.rows


@pytest.mark.parametrize("way", RIGHT_WAYS)
def test_right_code_gives_verified_values_in_every_layout(rows, way):
    for layout in LAYOUTS:
        row = rows[f"{way}/{layout}"]
        assert row["verdict"] == "pass" and row["checked"] == 5 * WAYS[way], row["message"]


@pytest.mark.parametrize(
    ("way", "words", "line"),
    [
        ("THROWS", "threw std::length_error (too many rows)", "// the first phase"),
        ("SIZE_UNSET", "left *workspaceSize unset, but its launches need", "// too early"),
        ("SIZE_TOO_EARLY", "asked for 0 bytes of workspace, but its launches need", "// too early"),
        ("NOT_RELEASED", "gave its caller no executor", "// the first phase"),
        ("NEVER_RUN", "launched nothing", "// the second phase"),
    ],
)
def test_a_misused_executor_fails_at_its_line(rows, way, words, line):
    row = rows[f"{way}/dense"]
    assert (row["verdict"], row["reason"]) == ("fail", "host")
    assert words in row["message"] and row["place"] == f"{NEG}:{line_of(NEG, line)}"


def test_a_launch_on_another_stream_is_not_waited_for(rows):
    assert rows["ON_NO_STREAM/dense"]["verdict"] == "fail"


def test_a_program_can_repeat_an_executor_and_sees_the_shape_of_its_output(done, cli, tmp_path):
    rows = WAYS["RESHAPES_THE_OUTPUT"]
    (tmp_path / "test.cpp").write_text(PROGRAM.replace("ROWS", str(rows)))
    cli("exec", "test.cpp", "--source", PROJECT, "--", tmp_path / "printed")
    assert (tmp_path / "printed").read_text() == f"rank 1, length {rows * 5}, values -1 -1"


@pytest.mark.parametrize(
    ("way", "words"),
    [
        ("COPIES_ANOTHER_SHAPE", "ViewCopy cannot copy"),
        ("RESHAPES_TO_ANOTHER_SIZE", "cannot take the shape [-1, 11]"),
        ("SLICES_PAST_THE_END", "has no slice"),
        ("CASTS_TO_FOUR_BITS", "No kernel casts DT_FLOAT to DT_INT4"),
    ],
)
def test_a_built_in_function_refuses_what_the_real_one_does(rows, way, words):
    row = rows[f"{way}/dense"]
    assert row["verdict"] == "fail" and "561103" in row["message"] and words in row["message"]


@pytest.mark.parametrize("pointer", ["workspaceSize", "executor", "launch.executor"])
def test_a_null_pointer_reaches_the_real_check(rows, pointer):
    assert rows[pointer]["verdict"] == "pass"


def test_an_error_reaches_the_caller_and_the_log_with_its_line(done, rows):
    message = "self has the shape [3], but must have 2 dimensions."
    assert "EZ1001" in rows["rank"]["message"] and message in rows["rank"]["message"]
    log = "".join(path.read_text() for path in done.folder.rglob("plog-*.log"))
    entry = next(line for line in log.splitlines() if message in line)
    assert f"[aclnn_neg.cpp:{line_of(NEG, 'OP_CHECK_WRONG_DIMENSION')}]" in entry and "errno[161002]" in entry
    # As in CANN, a failed CHECK_RET is only logged.
    assert "out == nullptr" in log and "out == nullptr" not in rows["echo"]["message"]


def test_every_kind_of_argument_arrives(rows):
    assert (
        "aclTensor(DT_FLOAT16 [2, 3], strides [1, 2], offset 4, stored as ND [10]) | 2 [7, 0] | -2.5 | "
        "[-9223372036854775808, 5] [0.500000] [1, 0] | 100%s 中 DT_BFLOAT16 | "
        "1 -128 -7 -1099511627776 18446744073709551615 | (nil)"
    ) in rows["echo"]["message"]
    assert "reals 0.5 1.5 2.5 3.5 4.5 5.5 6.5 7.5 8.5 9.5" in rows["echo"]["message"]


@pytest.mark.parametrize(("dtype", "value"), CONVERSIONS)
def test_a_scalar_converts_as_the_simulator_rounds(rows, dtype, value):
    numbers, overflows = re.findall("<([^>]*)>", rows[f"{dtype}:{value}"]["message"])
    held = float(quantize(float(value) if isinstance(value, str) else value, dtype_named(dtype)))
    expected = [quantize(held, dtype_named(name)) for name in NARROW_FLOATS]
    np.testing.assert_array_equal(list(map(float.fromhex, numbers.split())), expected)
    assert overflows == CONVERSIONS[dtype, value]
