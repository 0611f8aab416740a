"""Times `--source`: single cases through a real kernel, and a whole operator, cold and after an edit."""

import json
import os
import shutil
import statistics
import tempfile
import timeit
from pathlib import Path

import numpy as np
from timing import HERE, ONE_CORE, OPSIM, measure, write_cases

KERNEL = Path("leaky/op_kernel/leaky_relu_custom.cpp")
SOURCE = ["--source", "leaky", "--reference", "leaky/reference.py:leaky_relu"]
VECTOR_CALL = "LeakyRelu(y, x, slope, count);"
SCALAR_LOOP = """for (uint32_t at = 0; at < count; ++at) {
            float value = x.GetValue(at);
            y.SetValue(at, static_cast<T>(value > 0 ? value : value * slope));
        }"""


def time_cases(size, count):
    """The median milliseconds of a case, with drawing, tiling, every check and judging."""
    arguments = {"x": {"dtype": "float32", "shape": [size]}, "negativeSlope": 0.25}
    cases = ({"id": str(at), "api": "aclnnLeakyReluCustom", "args": arguments} for at in range(count))
    measure([*ONE_CORE, write_cases("cases.jsonl", cases), *SOURCE])
    with open("opsim-report/results.jsonl") as lines:
        return 1e3 * statistics.median(json.loads(line)["seconds"] for line in lines)


def time_numpy(size):
    x = np.random.default_rng(0).standard_normal(size, np.float32)
    return 1e3 * min(timeit.repeat(lambda: np.where(x > 0, x, x * np.float32(0.25)), number=5)) / 5


def show_cases(title, size, count):
    ours, plain = time_cases(size, count), time_numpy(size)
    print(f"{title}, {size:,} elements: {ours:.2f} ms, {ours / plain:.0f} times numpy's {plain:.3f} ms")


def main():
    shutil.copytree(HERE.parent / "examples/leaky_relu_custom", "leaky")
    os.environ["XDG_CACHE_HOME"] = os.path.abspath("cache")
    whole = [*OPSIM, "run", *SOURCE]
    print(f"The whole operator, cold: {measure(whole)[0]:.1f} s")
    KERNEL.write_text(KERNEL.read_text() + "// An edit.\n")
    print(f"After an edit of its kernel: {measure(whole)[0]:.1f} s")

    show_cases("Vector instructions", 7, 500)
    show_cases("Vector instructions", 1 << 20, 15)
    assert VECTOR_CALL in KERNEL.read_text()
    KERNEL.write_text(KERNEL.read_text().replace(VECTOR_CALL, SCALAR_LOOP))
    show_cases("A scalar loop", 1 << 20, 15)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        main()
