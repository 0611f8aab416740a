"""Sign, Sin, Sqrt, SqrtGrad, Square, Tanh and Trunc."""

import math
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

import numpy as np

from opsim.dtypes import (
    BOOL,
    COMPLEXES,
    CORE_FLOATS,
    FLOAT32,
    FLOAT64,
    FLOATS,
    INT8,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    UINT8,
    WIDE_UNSIGNED,
    DType,
)
from opsim.socs import ASCEND910B, ASCEND950, Arch, Soc
from opsim_cases.families.kernel import Kernel
from opsim_cases.families.unary import Unary
from opsim_cases.generators.builder import tensor
from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.record import Call, register
from opsim_oracles import unary
from opsim_oracles.reference import Arithmetic, Reference

_SMALL_INTEGERS = (INT8, UINT8, INT32)


class Sin(Unary):
    # The vendor promises the accuracy on the AI Core only up to these sizes.
    domains = MappingProxyType({Arch.DAV_2201: 1e7, Arch.DAV_2002: 65504.0})

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        reference = super().reference(call, arithmetic, *operands)
        if call.soc.arch in self.domains and self.compute_dtype(call.inputs[0].dtype) in CORE_FLOATS:
            size = np.abs(operands[0])
            reference.unjudged = (size > self.domains[call.soc.arch]) & (size < np.inf)
        return reference

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        super().add_own_cases(suite)
        edge = self.domains.get(suite.soc(self.apis[0]).arch, 1e9)
        suite.valid(self.apis[0], "domain-edge", tensor(FLOAT32, 4099, magnitude=(edge / 100, edge)))
        quarter_turns = tuple(turn * math.pi / 2 for turn in range(-512, 513))
        suite.valid(
            self.apis[0], "multiples-of-half-pi", tensor(FLOAT32, len(quarter_turns), values=quarter_turns)
        )


class Sqrt(Unary):
    def compute_dtype(self, dtype: DType) -> DType:
        return FLOAT64 if dtype is INT64 else super().compute_dtype(dtype)


class Trunc(Unary):
    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return (*self.takes, *_SMALL_INTEGERS) if soc.is_regbase else self.takes

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        super().add_own_cases(suite)
        for dtype in _SMALL_INTEGERS:
            suite.valid("aclnnTrunc", "integers", tensor(dtype, 111, bits="random"), soc=ASCEND950)
        floats = suite.control("aclnnTrunc", tensor(FLOAT32, 7), soc=ASCEND910B)
        suite.refused(floats, "integers", self=tensor(INT32, 7), out=tensor(INT32, 7))
        suite.valid("aclnnTrunc", "past-int32", tensor(FLOAT32, 1021, magnitude=(2.0**20, 2.0**66)))


class SqrtGrad(Kernel):
    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        root, gradient = operands
        return unary.sqrt_grad(arithmetic, root, gradient, may_flush=call.soc.flushes_subnormals)


def _register(record: Unary, kernel_dtypes: Sequence[DType]) -> None:
    register(record)
    register(Kernel(record.suite, record.apis[0].removeprefix("aclnn"), kernel_dtypes, like=record))


_register(
    Unary(
        "sign",
        ("aclnnSign",),
        unary.sign,
        takes=(*FLOATS, INT32, INT64, BOOL, *COMPLEXES),
        keeps_sign_of_zero=False,
        ignores_rank=["aclnnSign"],
        ignores_missing_bfloat16=["aclnnSign"],
    ),
    (*CORE_FLOATS, *INTEGERS, *WIDE_UNSIGNED),
)
_register(Sin("sin", ("aclnnSin", "aclnnInplaceSin"), unary.sin, STANDARD, is_inexact=True), CORE_FLOATS)
_register(
    Sqrt(
        "sqrt",
        ("aclnnSqrt", "aclnnInplaceSqrt"),
        unary.sqrt,
        STANDARD,
        is_inexact=True,
        input_range=(0, 100),
        ignores_missing_bfloat16=["aclnnSqrt"],
    ),
    CORE_FLOATS,
)
_register(
    Unary(
        "square",
        ("aclnnSquare",),
        unary.square,
        takes=(*CORE_FLOATS, INT32, INT64),
        socs=[ASCEND950],
        refuses_other_socs=True,
        refuses_private_formats=True,
        may_flush=False,
        needs_same_format=True,
    ),
    (*CORE_FLOATS, INT32, INT64),
)
_register(
    Unary(
        "tanh",
        ("aclnnTanh", "aclnnInplaceTanh"),
        unary.tanh,
        takes=(*CORE_FLOATS, *INTEGERS, BOOL),
        is_inexact=True,
        outputs=CORE_FLOATS,
        input_range=(-5, 5),
        refuses_private_formats=True,
        needs_same_format=True,
    ),
    CORE_FLOATS,
)
_register(
    Trunc("trunc", ("aclnnTrunc", "aclnnInplaceTrunc"), unary.trunc, CORE_FLOATS, input_range=(-20, 20)),
    (*CORE_FLOATS, *_SMALL_INTEGERS),
)
register(SqrtGrad("sqrt_grad", "SqrtGrad", CORE_FLOATS, intermediates=["half"]))
