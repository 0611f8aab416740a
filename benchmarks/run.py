"""Runs opsim and its peers in turn on the same work: `python benchmarks/run.py [NAME...]`. Needs torch."""

import argparse
import csv
import json
import os
import random
import statistics
import sys
import tempfile
from pathlib import Path

import openpyxl
from rich.console import Console
from rich.table import Table
from timing import HERE, ONE_CORE, OPSIM, PYTEST, measure, write_cases

TTK_COLUMNS = [
    "testcase_name",
    "api_name",
    "tensor_view_shapes",
    "tensor_dtypes",
    "attributes",
    "scalar_dtypes",
]


def add_case(name, dtype, first, second, alpha):
    scalar = {"dtype": "float32" if "float" in dtype else "int64", "value": alpha}
    tensors = {"self": {"dtype": dtype, "shape": first}, "other": {"dtype": dtype, "shape": second}}
    return {"id": name, "api": "aclnnAdd", "args": tensors | {"alpha": scalar}}


def draw_cases(count):
    draw = random.Random(0)
    for number in range(count):
        shape = [draw.randint(1, 12) for _ in range(draw.randint(1, 3))]
        dtype = draw.choice(["float32", "float16", "bfloat16", "int32", "int8"])
        yield add_case(f"case-{number}", dtype, shape, draw.choice([shape, shape[-1:]]), draw.choice([1, 2]))


def small_cases(count):
    return write_cases(f"small-{count}.jsonl", draw_cases(count))


def small():
    os.environ["CASES"] = path = small_cases(20_000)
    peer = [*PYTEST, "--timeout=60", HERE / "peer_pytest.py"]
    yield "20,000 small Add cases", [*ONE_CORE, path], "pytest and torch", peer
    yield "The same under pytest", [*PYTEST, "--timeout=60", "--opsim-no-cov", path], "pytest and torch", peer


def compare():
    for dtype in ("float32", "float16", "bfloat16"):
        ours, *peers = (
            [sys.executable, HERE / "compare.py", side, dtype] for side in ("opsim", "numpy", "torch")
        )
        for name, peer in zip(("numpy.testing", "torch.testing"), peers):
            yield f"Judging 2^24 of {dtype}", ours, name, peer


def large():
    write_cases("large.jsonl", [add_case("large", "float16", [1 << 26], [1 << 26], 1)])
    yield (
        "One fp16 Add of 2^26",
        [*ONE_CORE, "large.jsonl"],
        "a numpy script",
        [sys.executable, HERE / "peer_numpy.py"],
    )


def coverage():
    yield "Add suite, --no-cov", [*ONE_CORE, "add"], "with coverage", [*ONE_CORE[:-1], "add"]


def workers():
    yield "All suites, -j 2", [*OPSIM, "run", "-j", "2"], "-j 1", [*OPSIM, "run", "-j", "1"]


def start():
    yield "--help", [*OPSIM, "--help"], "a run of one case", [*OPSIM, "run", small_cases(1)]


def scale():
    yield (
        "50,000 cases",
        [*OPSIM, "run", small_cases(50_000)],
        "500,000 cases",
        [*OPSIM, "run", small_cases(500_000)],
    )


def files():
    """Reading and checking, beside only parsing."""
    cases = list(draw_cases(20_000))
    inline = json.JSONEncoder(separators=(", ", " = "))
    tables = (
        "[[case]]\n" + "".join(f"{key} = {inline.encode(case[key])}\n" for key in case) for case in cases
    )
    Path("cases.toml").write_text("".join(tables))
    Path("atk_add.json").write_text(json.dumps(list(map(as_atk, cases))))
    rows = [TTK_COLUMNS, *map(as_ttk, cases)]
    with open("cases.csv", "w", newline="") as file:
        csv.writer(file).writerows(rows)
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save("cases.xlsx")
    parsers = {
        small_cases(20_000): ("json", "list(map(json.loads, open(path)))"),
        "cases.toml": ("tomllib", "tomllib.load(open(path, 'rb'))"),
        "atk_add.json": ("json", "json.load(open(path))"),
        "cases.csv": (
            "csv, ast",
            ("[list(map(ast.literal_eval, row[2:])) for row in list(csv.reader(open(path)))[1:]]"),
        ),
        "cases.xlsx": ("openpyxl", "list(openpyxl.load_workbook(path, read_only=True).active.values)"),
    }
    for path, (modules, code) in parsers.items():
        peer = [sys.executable, "-c", f"import {modules}; path = {path!r}; {code}"]
        yield f"Listing 20,000 cases of {path}", [*OPSIM, "list", path], modules, peer


def as_atk(case):
    inputs = [
        {
            "type": "tensor" if "shape" in each else "scalar",
            "range_values": [each.get("value", -5), each.get("value", 5)],
        }
        | each
        for each in case["args"].values()
    ]
    return {"id": case["id"], "aclnn_name": "Add", "inputs": inputs}


def as_ttk(case):
    first, second, alpha = case["args"].values()
    cells = [first["shape"], second["shape"]], [first["dtype"]], {"alpha": alpha["value"]}, [alpha["dtype"]]
    return [case["id"], case["api"], *map(repr, cells)]


def reports():
    measure(run := [*OPSIM, "run", small_cases(50_000)])
    yield "All reports of 50,000 cases, again", [*OPSIM, "report", "opsim-report"], "their run", run


def main():
    benchmarks = {
        each.__name__: each
        for each in (small, compare, large, coverage, workers, start, scale, files, reports)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks), help=", ".join(benchmarks))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    table = Table("Work", "Seconds", "MiB", "Beside", "Seconds", "MiB", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["OMP_NUM_THREADS"] = "1"
        for work, ours, name, peer in (pair for each in options.names for pair in benchmarks[each]()):
            runs = [(*measure(ours), *measure(peer)) for _ in range(options.runs)]
            seconds, memory, peer_seconds, peer_memory = map(statistics.median, zip(*runs))
            figures = f"{seconds:.2f}", f"{memory:.0f}", name, f"{peer_seconds:.2f}", f"{peer_memory:.0f}"
            table.add_row(work, *figures, f"{peer_seconds / seconds:.2f}")
    Console(width=130).print(table)


main()
