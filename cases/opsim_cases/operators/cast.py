"""Cast: floats round to nearest even, integers wrap, and a float that becomes an integer is truncated."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import BOOL, FLOAT16, FLOAT32, FLOAT64, HALVES, INT8, INT32, NUMERIC, DType
from opsim.shapes import Shape
from opsim.socs import ASCEND310B, Soc, all_but
from opsim_cases.contract import require, require_dtype, require_shape
from opsim_cases.expected import holds
from opsim_cases.families.elementwise import elementwise_pieces
from opsim_cases.families.examples import ByExample, Inputs
from opsim_cases.generators import values
from opsim_cases.generators.builder import Suite, tensor
from opsim_cases.model import Case, Outputs, TensorSpec
from opsim_cases.record import Call, Numerics, Piece, Unsupported, register
from opsim_oracles.reference import Arithmetic, Reference

_INT32_TO_INT8 = (-2048, 1920)  # before DAV_3510, the vendor promises nothing outside


class Cast(ByExample):
    suite = "cast"
    apis = ("aclnnCast",)
    socs = all_but(ASCEND310B)

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return NUMERIC

    def infer_outputs(self, call: Call) -> Outputs:
        source, dtype = call.inputs
        return (TensorSpec(dtype, source.shape, format=source.format),)

    def check(self, call: Call) -> None:
        (source, dtype), out = call.inputs, call.out
        require_dtype(call, source, NUMERIC)
        require_dtype(call, out, NUMERIC)
        require(out.dtype is dtype, f"the output must be {dtype}", Unsupported)
        require(out.format is source.format, "both formats must be the same")
        require_shape(out, source.shape)

    def numerics(self, call: Call) -> Numerics:
        source, dtype = call.inputs
        is_rounded_twice = dtype in HALVES and not holds(FLOAT32, source.dtype)
        return Numerics("cast", source.dtype, dtype, {"float32": FLOAT32} if is_rounded_twice else {})

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        return elementwise_pieces(call, operands)

    def operands_at(self, operands: Sequence[Any], output: int, index: Shape) -> Sequence[Any]:
        return [operands[0][index]]

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        given, (source, dtype) = operands[0], call.inputs
        if dtype is BOOL:
            return Reference(np.asarray(given != 0))
        given = given if dtype.kind == "complex" else given.real
        if not dtype.is_integral:
            wide = given.astype(np.complex128 if dtype.kind == "complex" else np.float64)
            return Reference(arithmetic.step("float32", wide), is_exact=holds(FLOAT64, source.dtype))
        if source.dtype.is_integral:
            is_limited = (source.dtype, dtype) == (INT32, INT8) and not call.soc.is_regbase
            return Reference(
                given, unjudged=is_limited & ((given <= _INT32_TO_INT8[0]) | (given >= _INT32_TO_INT8[1]))
            )
        whole = np.where(np.isnan(given), 0, np.trunc(given))
        fits = (whole >= dtype.bounds[0]) & (whole < float(dtype.bounds[1] + 1))
        return Reference(np.where(fits, whole, 0).astype(dtype.numpy), unjudged=~fits)

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        usual = FLOAT16 if dtype is FLOAT32 else FLOAT32
        return [(tensor(dtype, 1021), usual), *((tensor(dtype, *shape), usual) for shape in ((), (2,) * 8))]

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        for source, dtype in itertools.product(suite.dtypes(control.api), repeat=2):
            specials = values.special_values(source)
            suite.valid(control.api, "special-values", tensor(source, len(specials), values=specials), dtype)
            suite.valid(control.api, "dtypes", tensor(source, 509, range=(-100, 100)), dtype)
            suite.valid(control.api, "wide", tensor(source, 509, **values.magnitudes(source)["wide"]), dtype)
        for dtype in suite.dtypes(control.api, HALVES):
            suite.valid(control.api, "ties", tensor(FLOAT32, 4099, range=(1, 2), step=2.0**-11), dtype)


register(Cast())
