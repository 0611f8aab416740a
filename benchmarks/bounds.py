"""Holds the bound of long sums against correct kernels, and measures the largest error that it lets pass.

python benchmarks/bounds.py [--quick] [--seed N]
"""

import argparse
import importlib.util
import sys
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import summing
from summing import DATA, F32, ORDERS

from opsim.dtypes import Array
from opsim_harness.testing import assert_correct
from opsim_reports.text import TOO_WIDE

EPSILON = 1e-5
HAS_TORCH = importlib.util.find_spec("torch") is not None
# Each entry has a length, and the number of rows of that length.
SIZES = ((100, 512), (1024, 64), (4096, 16), (14336, 4), (151936, 1))
QUICK_SIZES = ((1024, 3),)
LONGEST_LOOP = 14336  # A kernel that takes one term at a time in Python is left out past this.
COLUMNS = 4


class Trial(NamedTuple):
    api: str
    inputs: tuple[Any, ...]
    results: dict[str, Any]  # by kernel


def in_torch(function: Callable[..., Any], *arrays: Array) -> dict[str, Any]:
    if not HAS_TORCH:
        return {}
    import torch

    results = function(torch, *map(torch.from_numpy, arrays))
    return {"PyTorch": [each.numpy() for each in (results if isinstance(results, tuple) else [results])]}


def sums(rows: Array) -> Iterator[Trial]:
    results = {name: add(rows) for name, add in ORDERS.items()}
    yield Trial("aclnnReduceSum", (rows, [1], False, F32), results | in_torch(lambda _, x: x.sum(1), rows))
    scaled = rows * F32(1 / rows.shape[1])
    results = {name: add(scaled) for name, add in ORDERS.items()}
    yield Trial("aclnnMean", (rows, [1], False, F32), results | in_torch(lambda _, x: x.mean(1), rows))


def scans(rows: Array) -> Iterator[Trial]:
    results = {"forwards": np.cumsum(rows, 1), "doubling": summing.scan_by_doubling(rows)}
    results |= {f"blocks of {size}": summing.scan_in_blocks(size, rows) for size in (16, 256)}
    yield Trial("aclnnCumsum", (rows, 1, F32), results | in_torch(lambda _, x: x.cumsum(1), rows))


def products(left: Array, right: Array) -> Iterator[Trial]:
    exact = left[:, None].astype(np.float64) * right.T
    results = {name: add(exact.astype(F32)) for name, add in ORDERS.items()} | {"BLAS": left @ right}
    results |= {f"truncating after {size}": summing.truncating(size, exact) for size in (8, 16)}
    if len(right) <= LONGEST_LOOP:
        results["FMA"] = summing.fused(exact)
    yield Trial("aclnnMatmul", (left, right, 0), results | in_torch(lambda _, a, b: a @ b, left, right))
    bias, alpha = left[:, :COLUMNS] * F32(30), F32(0.3)
    terms = np.concatenate([bias[..., None], (left * alpha)[:, None] * right.T], -1)
    results = {name: add(terms) for name, add in ORDERS.items()}
    results |= in_torch(lambda _, c, a, b: c.addmm(a, b, alpha=float(alpha)), bias, left, right)
    yield Trial("aclnnAddmm", (bias, left, right, F32(1), alpha, 0), results)


def softmaxes(rows: Array) -> Iterator[Trial]:
    results = {name: summing.softmax(add, rows) for name, add in ORDERS.items()}
    for size in (1, 64) if rows.shape[1] <= LONGEST_LOOP else (64,):
        results[f"online, by {size}"] = summing.online_softmax(size, rows)
    yield Trial("aclnnSoftmax", (rows, 1), results | in_torch(lambda _, x: x.softmax(1), rows))


def norms(rows: Array) -> Iterator[Trial]:
    length = rows.shape[1]
    moments = {name: summing.two_pass(add, rows) for name, add in ORDERS.items()}
    for lanes in (1, 4) if length <= LONGEST_LOOP else (16,):
        moments[f"Welford in {lanes} lanes"] = summing.welford(lanes, rows)
    results = {}
    for name, (mean, variance) in moments.items():
        rstd = 1 / np.sqrt(variance + F32(EPSILON))
        results[name] = [(rows - mean) * rstd, mean, rstd]
    results |= in_torch(lambda torch, x: torch.native_layer_norm(x, [length], None, None, EPSILON), rows)
    yield Trial("aclnnLayerNorm", (rows, [length], None, None, EPSILON), results)
    results = {}
    for name, add in ORDERS.items():
        rstd = 1 / np.sqrt(add(rows * rows)[:, None] / F32(length) + F32(EPSILON))
        results[name] = [rows * rstd, rstd]
    yield Trial("aclnnRmsNorm", (rows, np.ones(length, F32), EPSILON), results)


def trials(kind: str, length: int, count: int, random: np.random.Generator) -> Iterator[Trial]:
    rows, columns = (DATA[kind](random, each, length).astype(F32) for each in (count, COLUMNS))
    yield from products(rows, np.ascontiguousarray(columns.T))
    for family in (sums, scans, softmaxes, norms):
        yield from family(rows)


def objection(api: str, inputs: tuple[Any, ...], got: Any) -> str:
    """Return the judge's message if it does not pass the result, and nothing otherwise."""
    try:
        assert_correct(api, *inputs, got=got)
    except AssertionError as error:
        return str(error)
    return ""


def count_false_alarms(sizes: tuple[tuple[int, int], ...], seed: int) -> int:
    random, alarms, inconclusive = np.random.default_rng(seed), 0, 0
    outputs: Counter[str] = Counter()
    for kind in DATA:
        for length, count in sizes:
            for api, inputs, results in trials(kind, length, count, random):
                for kernel, got in results.items():
                    message = objection(api, inputs, got)
                    if TOO_WIDE in message:
                        inconclusive += 1
                        continue
                    outputs[api] += np.size(got[0] if isinstance(got, list) else got)
                    if message:
                        alarms += 1
                        print(f"{api}, {kernel}, {length} {kind} terms: {message.splitlines()[0]}")
    for api, number in outputs.items():
        print(f"{api:15} {number:>12,} outputs")
    print(f"{inconclusive} calls are left out, since zeros would have passed too")
    print(f"{alarms} false alarms in {outputs.total():,} outputs")
    return alarms


def largest_passing(api: str, inputs: tuple[Any, ...], with_error: Callable[[float], Any]) -> float:
    """Find by bisection an error, within 5% of the least, that fails when every output has it."""
    low, high = -7.0, -1.0
    while high - low > 0.02:
        middle = (low + high) / 2
        passes = any(not objection(api, inputs, with_error(sign * 10**middle)) for sign in (1, -1))
        low, high = (middle, high) if passes else (low, middle)
    return 10**high


def shifted(exact: Array, typical: float, error: float) -> Array:
    return (exact + error * typical).astype(F32)


def scaled(exact: Array, statistics: list[Array], error: float) -> list[Array]:
    return [each.astype(F32) for each in (exact * (1 + error), *statistics)]


def print_sharpness(seed: int) -> None:
    def show(api: str, length: int, inputs: tuple[Any, ...], with_error: Callable[[float], Any]) -> None:
        print(f"{api:15} {length:>12,} terms: {largest_passing(api, inputs, with_error):.1e}")

    print("The largest error that passes on normal data, as a share of a result's typical size:")
    random = np.random.default_rng(seed)
    for depth in (4096, 14336):
        left, right = random.standard_normal((4, depth), F32), random.standard_normal((depth, 4), F32)
        exact = left.astype(np.float64) @ right
        show("aclnnMatmul", depth, (left, right, 0), partial(shifted, exact, depth**0.5))
    for length in (4096, 151936):
        row = random.standard_normal((1, length), F32)
        wide = row.astype(np.float64)
        show("aclnnReduceSum", length, (row, [1], False, F32), partial(shifted, wide.sum(1), length**0.5))
        show("aclnnSoftmax", length, (row, 1), partial(scaled, np.exp(wide) / np.exp(wide).sum(), []))
        mean, rstd = wide.mean(keepdims=True), (wide.var(keepdims=True) + EPSILON) ** -0.5
        inputs = (row, [length], None, None, EPSILON)
        show("aclnnLayerNorm", length, inputs, partial(scaled, (wide - mean) * rstd, [mean, rstd]))
        rstd = (np.square(wide).mean(keepdims=True) + EPSILON) ** -0.5
        show(
            "aclnnRmsNorm", length, (row, np.ones(length, F32), EPSILON), partial(scaled, wide * rstd, [rstd])
        )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="try a few short rows, and measure nothing")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    alarms = count_false_alarms(QUICK_SIZES if options.quick else SIZES, options.seed)
    if not options.quick:
        print_sharpness(options.seed)
    return 1 if alarms else 0


if __name__ == "__main__":
    sys.exit(main())
