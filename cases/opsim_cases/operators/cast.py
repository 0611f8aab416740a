"""Cast: floats round to nearest even, integers wrap, and a float that becomes an integer is truncated."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import BFLOAT16, COMPLEX64, FLOAT16, FLOAT32, FLOAT64, HALVES, NUMERIC, DType
from opsim.formats import Format
from opsim.shapes import Shape
from opsim.socs import Soc
from opsim_cases.casts import cast_to_integers, unpromised
from opsim_cases.contract import require, require_dtype, require_shape
from opsim_cases.families.elementwise import elementwise_pieces
from opsim_cases.families.examples import ByExample, Inputs
from opsim_cases.generators import values
from opsim_cases.generators.builder import Suite, tensor
from opsim_cases.model import Case, Outputs, TensorSpec
from opsim_cases.precisions import holds
from opsim_cases.record import Call, Numerics, Piece, Unsupported, register
from opsim_oracles import precision
from opsim_oracles.reference import Arithmetic, Reference

_COMPLEX64_PARTNERS_ON_REGBASE = {COMPLEX64, FLOAT32, BFLOAT16}  # its page promises no others


class Cast(ByExample):
    suite = "cast"
    apis = ("aclnnCast",)
    is_elementwise = True
    may_flush = False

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
        require(source.format in (Format.ND, out.format), "only ND can change its format", Unsupported)
        require_shape(out, source.shape)

    def numerics(self, call: Call) -> Numerics:
        source, dtype = call.inputs
        return Numerics("cast", source.dtype, dtype)

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        return elementwise_pieces(call, operands)

    def operands_at(self, operands: Sequence[Any], output: int, index: Shape) -> Sequence[Any]:
        return [operands[0][index]]

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        given, (source, dtype) = operands[0], call.inputs
        if dtype.is_integral:
            return cast_to_integers(given, source.dtype, dtype, call.soc)
        wide = given.astype(np.complex128) if dtype.kind == "complex" else given.real.astype(np.float64)
        unjudged = unpromised(given, source.dtype, dtype, call.soc)
        reference = Reference(wide, unjudged=unjudged, is_exact=holds(FLOAT64, source.dtype))
        if dtype in HALVES and not holds(FLOAT32, source.dtype):
            # Every open route goes through float32. DAV_3510 has one more, whose inside is closed.
            reference.value = precision.FLOAT32.round(wide)
            if call.soc.is_regbase and (source.dtype, dtype) == (FLOAT64, BFLOAT16):
                reference.alternative = wide
        return reference

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        usual = FLOAT16 if dtype is FLOAT32 else FLOAT32
        return [(tensor(dtype, 1021), usual), *((tensor(dtype, *shape), usual) for shape in ((), (2,) * 8))]

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        for source, dtype in itertools.product(suite.dtypes(control.api), repeat=2):
            is_limited = suite.soc(control.api).is_regbase and COMPLEX64 in (source, dtype)
            if is_limited and not {source, dtype} <= _COMPLEX64_PARTNERS_ON_REGBASE:
                continue
            specials = values.special_values(source)
            suite.valid(control.api, "special-values", tensor(source, len(specials), values=specials), dtype)
            suite.valid(control.api, "dtypes", tensor(source, 509, range=(-100, 100)), dtype)
            suite.valid(control.api, "wide", tensor(source, 509, **values.magnitudes(source)["wide"]), dtype)
        for dtype in suite.dtypes(control.api, HALVES):
            suite.valid(control.api, "ties", tensor(FLOAT32, 4099, range=(1, 2), step=2.0**-11), dtype)
        images = suite.control(control.api, tensor(FLOAT32, 2, 3, 4, 5), FLOAT16)
        labelled = tensor(FLOAT16, 2, 3, 4, 5, format=Format.NCHW)
        suite.vary(images, "format-nchw-output", out=labelled)
        suite.overlooked(images, "format-differs", self=labelled.but(dtype=FLOAT32))
        suite.overlooked(control, "output-dtype", out=control.args["out"].but(dtype=FLOAT32))


register(Cast())
