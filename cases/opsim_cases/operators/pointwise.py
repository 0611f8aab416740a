"""Abs, Neg, Exp, Log, Cos, Rsqrt and the activations."""

from collections.abc import Sequence
from types import MappingProxyType

from opsim.dtypes import (
    BOOL,
    COMPLEX64,
    COMPLEXES,
    CORE_FLOATS,
    FLOAT32,
    FLOATS,
    INT8,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    UINT8,
    DType,
)
from opsim.socs import Arch, Soc
from opsim_cases.families.unary import Unary
from opsim_cases.model import Outputs
from opsim_cases.operators.unary import Sin
from opsim_cases.record import Call, Range, register
from opsim_oracles import unary

_NEGATED = (*FLOATS, INT8, INT32, INT64, *COMPLEXES)


class Abs(Unary):
    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return (*self.takes, COMPLEX64) if soc.has_bfloat16 else self.takes

    def infer_outputs(self, call: Call) -> Outputs:
        (out,) = super().infer_outputs(call)
        return (out.but(dtype=FLOAT32) if out.dtype is COMPLEX64 else out,)


class Cos(Sin):
    domains = MappingProxyType({**Sin.domains, Arch.DAV_1001: 1e7, Arch.DAV_3002: 65504.0})


class Relu(Unary):
    def range_for(self, call: Call, position: int, dtype: DType) -> Range:
        """In place, a few positive values would show nothing."""
        return (
            (-5, -1) if call.signature.is_in_place and call.size < 16 else self.default_range(position, dtype)
        )


def _forms(name: str) -> tuple[str, tuple[str, ...]]:
    return name.lower(), (f"aclnn{name}", f"aclnnInplace{name}")


for _record in (
    Abs(
        "abs",
        ("aclnnAbs",),
        unary.absolute,
        (*FLOATS, *INTEGERS, BOOL),
        needs_same_format=True,
        refuses_private_formats=True,
    ),
    Unary(
        *_forms("Neg"),
        unary.negative,
        _NEGATED,
        outputs=_NEGATED,
        casts_result=True,
        keeps_sign_of_zero=False,
    ),
    Unary(
        *_forms("Exp"), unary.exp, (*FLOATS, *COMPLEXES, BOOL, INT64), is_inexact=True, input_range=(-10, 10)
    ),
    Unary(*_forms("Log"), unary.log, STANDARD, is_inexact=True, input_range=(0, 100)),
    Cos(*_forms("Cos"), unary.cos, STANDARD, is_inexact=True),
    Unary(
        *_forms("Rsqrt"),
        unary.rsqrt,
        STANDARD,
        is_inexact=True,
        input_range=(0, 100),
        computes_integers_as_output=True,
    ),
    Unary(
        *_forms("Sigmoid"),
        unary.sigmoid,
        STANDARD,
        is_inexact=True,
        input_range=(-5, 5),
        computes_integers_as_output=True,
    ),
    Relu(*_forms("Relu"), unary.relu, (*CORE_FLOATS, INT8, INT32, INT64, UINT8), keeps_sign_of_zero=False),
    Unary(
        "gelu",
        ("aclnnGelu",),
        unary.gelu,
        CORE_FLOATS,
        input_range=(-4, 4),
        refuses_private_formats=True,
        keeps_sign_of_zero=False,
    ),
    Unary("silu", ("aclnnSilu",), unary.silu, CORE_FLOATS, keeps_sign_of_zero=False, takes_any_rank=True),
):
    register(_record)
