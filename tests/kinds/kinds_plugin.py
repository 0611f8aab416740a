"""Operators whose results show every argument, so that one which is lost on its way fails the case."""

import os
import zlib

import numpy as np

from opsim_harness.plugin import Fused, array_kernel, check_contract, declare, implements, launch, register

BUG = os.environ.get("KINDS_BUG")


def echo(x, mode, note, count, seed, scales, mask, weights):
    texts = [-1 if text is None else zlib.crc32(text.encode()) % 1009 for text in (mode, note)]
    numbers = [count % 1009, seed % 1009, sum((at + 1) * scale for at, scale in enumerate(scales))]
    flags = sum(flag << at for at, flag in enumerate(mask))
    weighted = sum((at + 1) * each for at, each in enumerate(weights or ()))
    return x + np.array([*texts, *numbers, flags, 0.0]) + np.eye(7)[6] * weighted


def step(var, grad, m):
    return var - grad, grad * 2, m + grad


def step_kernel(var, grad, m):
    new_var, out, new_m = step(var, grad, m)
    return new_var, out, m if BUG == "stale" else new_m


def positives(x):
    return x[x > 0]


def lists(sums, terms):
    updated = [old + term for old, term in zip(sums, terms, strict=True)]
    return updated, [-term for term in terms], sum(term.sum() for term in terms)


def choose_kernel(x):
    """Rounds a tie down, and takes the last of the largest values, where the formula does neither."""
    return np.ceil(x - 0.5) - (1 if BUG == "low" else 0), x.size - 1 - np.argmax(x[::-1])


def add(name, parameters, formula, kernel=None, directions=None, **details):
    declare(f"aclnn{name}", parameters, **directions or {})
    register(Fused(name.lower(), f"aclnn{name}", formula, **{"takes": ["float32"]} | details))
    array_kernel(name)(kernel or formula)

    @implements(f"aclnn{name}")
    def first_phase(plan, *arguments):
        check_contract(plan)
        launch(plan, name)


add(
    "Echo",
    "const aclTensor* x, char* mode, const char* noteOptional, int count, uint64_t seed, "
    "const aclFloatArray* scales, const aclBoolArray* mask, const aclScalarList* weightsOptional, "
    "aclTensor* out",
    echo,
    shapes=[{"x": (7,)}],
    attributes={
        "mode": ["tanh", "", "null", "a b/$(c)", "a%20b", "x" * 60, "x" * 61],
        "noteOptional": ["note"],
        "count": [3, -(2**31)],
        "seed": [5, 2**64 - 1],
        "scales": [[0.5, 2.0], []],
        "mask": [[True, False, True], []],
        "weightsOptional": [[1.5, 2.0], [], [0.25] * 30],
    },
)
add(
    "Step",
    "aclTensor* varRef, const aclTensor* grad, aclTensor* out, aclTensor* mRef",
    step,
    step_kernel,
    {"updates": "varRef mRef", "writes": "out"},
    shapes=[{"varRef": (3, 5), "grad": (3, 5), "mRef": (3, 5)}],
)
add(
    "Positives",
    "const aclTensor* x, aclTensor* out",
    positives,
    (lambda x: x[x > 0][:-1]) if BUG == "short" else positives,
    {"sized_by_values": "out"},
    shapes=[{"x": (9,)}],
)
add(
    "Mirror",
    "const aclTensor* x, aclTensor* out",
    lambda x: x[::-1],
    (lambda x: x) if BUG == "unmirrored" else None,
    takes=["int4", "float4_e2m1", "float4_e1m2", "hifloat8", "float8_e4m3fn", "complex32"],
    shapes=[{"x": (7,)}],
)
add(
    "Lists",
    "aclTensorList* sumsRef, const aclTensorList* terms, aclTensorList* out, aclTensor* total",
    lists,
    (lambda sums, terms: (sums, *lists(sums, terms)[1:])) if BUG == "stale-list" else None,
    {"updates": "sumsRef", "writes": "out total"},
    shapes=[{"sumsRef": [(3,), (2, 4)], "terms": [(3,), (2, 4)]}],
)
add(
    "Choose",
    "const aclTensor* x, aclTensor* rounded, aclTensor* index",
    lambda x: (np.rint(x / 3 * 3), np.argmax(x)),
    choose_kernel,
    {"writes": "rounded index"},
    shapes=[{"x": (3,)}],
    fixed={"rounded": "int8", "index": "int64"},
    accepts={"index": lambda x, rounded, index: x[index] == x.max()},
)
