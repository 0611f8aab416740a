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
    weighted = sum((at + 1) * getattr(each, "value", each) for at, each in enumerate(weights or ()))
    return x + np.array([*texts, *numbers, flags, 0.0]) + np.eye(7)[6] * weighted


def step(var, grad, m):
    return var - grad, grad * 2, m + grad


def step_kernel(var, grad, m):
    new_var, out, new_m = step(var, grad, m)
    return new_var, out, m if BUG == "stale" else new_m


def positives(x):
    return x[x > 0]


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
        "weightsOptional": [None],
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
