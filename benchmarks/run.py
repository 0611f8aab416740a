"""Runs opsim and its peers in turn on the same work: `python benchmarks/run.py [NAME...]`. Needs torch."""

import argparse
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rich.console import Console
from rich.table import Table

HERE = Path(__file__).resolve().parent
OPSIM = [Path(sys.executable).with_name("opsim-test")]
ONE_CORE = [*OPSIM, "run", "-j", "1", "--no-cov"]
PYTEST = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "-c", os.devnull]


def add_case(name, dtype, first, second, alpha):
    scalar = {"dtype": "float32" if "float" in dtype else "int64", "value": alpha}
    tensors = {"self": {"dtype": dtype, "shape": first}, "other": {"dtype": dtype, "shape": second}}
    return json.dumps({"id": name, "api": "aclnnAdd", "args": tensors | {"alpha": scalar}}) + "\n"


def small_cases(count):
    draw, path = random.Random(0), Path(f"small-{count}.jsonl")
    with path.open("w") as file:
        for number in range(count):
            shape = [draw.randint(1, 12) for _ in range(draw.randint(1, 3))]
            dtype = draw.choice(["float32", "float16", "bfloat16", "int32", "int8"])
            file.write(
                add_case(
                    f"case-{number}", dtype, shape, draw.choice([shape, shape[-1:]]), draw.choice([1, 2])
                )
            )
    return path


def small():
    os.environ["CASES"] = str(path := small_cases(20_000))
    yield (
        "20,000 small Add cases",
        [*ONE_CORE, path],
        "pytest and torch",
        [*PYTEST, "--timeout=60", HERE / "peer_pytest.py"],
    )


def compare():
    for dtype in ("float32", "float16", "bfloat16"):
        ours, *peers = (
            [sys.executable, HERE / "compare.py", side, dtype] for side in ("opsim", "numpy", "torch")
        )
        for name, peer in zip(("numpy.testing", "torch.testing"), peers):
            yield f"Judging 2^24 of {dtype}", ours, name, peer


def large():
    Path("large.jsonl").write_text(add_case("large", "float16", [1 << 26], [1 << 26], 1))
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


def measure(command):
    """Seconds, and the MiB of the largest process. A script that times itself prints both instead."""
    began = time.perf_counter()
    process = subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env=os.environ | {"OMP_NUM_THREADS": "1"}
    )
    output = process.stdout.read()
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command} failed:\n{output[-2000:]}")
    return (
        json.loads(output)
        if output.startswith("[")
        else (time.perf_counter() - began, usage.ru_maxrss / 1024)
    )


def main():
    benchmarks = {each.__name__: each for each in (small, compare, large, coverage, workers, start, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(benchmarks), help=", ".join(benchmarks))
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    table = Table("Work", "Seconds", "MiB", "Beside", "Seconds", "MiB", "Ratio")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for work, ours, name, peer in (pair for each in options.names for pair in benchmarks[each]()):
            runs = [(*measure(ours), *measure(peer)) for _ in range(options.runs)]
            seconds, memory, peer_seconds, peer_memory = map(statistics.median, zip(*runs))
            figures = f"{seconds:.2f}", f"{memory:.0f}", name, f"{peer_seconds:.2f}", f"{peer_memory:.0f}"
            table.add_row(work, *figures, f"{peer_seconds / seconds:.2f}")
    Console(width=130).print(table)


main()
