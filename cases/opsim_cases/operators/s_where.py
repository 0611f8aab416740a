"""SWhere: out = condition ? self : other."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import BOOL, COMPLEX64, FLOAT32, INT32, NUMERIC, STANDARD, UINT8, DType
from opsim.promotion import can_cast
from opsim.socs import Soc
from opsim_cases.casts import cast_to_integers
from opsim_cases.contract import broadcast_shape, promoted_dtype, require, require_dtype, require_shape
from opsim_cases.families.elementwise import elementwise_pieces
from opsim_cases.families.examples import ByExample, Inputs
from opsim_cases.generators.builder import Suite, tensor
from opsim_cases.model import Case, Outputs, TensorSpec
from opsim_cases.precisions import casts_to
from opsim_cases.record import Call, Numerics, Piece, Range, Unsupported, register
from opsim_oracles.reference import Arithmetic, Reference


class SWhere(ByExample):
    suite = "s_where"
    apis = ("aclnnSWhere",)
    is_elementwise = True

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return NUMERIC

    def infer_outputs(self, call: Call) -> Outputs:
        return (TensorSpec(promoted_dtype(*call.inputs[1:]), broadcast_shape(*call.inputs)),)

    def check(self, call: Call) -> None:
        require_dtype(call, call.inputs[0], (BOOL, UINT8))
        for each in (*call.inputs[1:], call.out):
            require_dtype(call, each, NUMERIC)
        is_bool = promoted_dtype(*call.inputs[1:]) is BOOL
        require(call.out.dtype is BOOL or not is_bool, "a choice between bools must stay bool", Unsupported)
        require_shape(call.out, broadcast_shape(*call.inputs))

    def numerics(self, call: Call) -> Numerics:
        dtype = promoted_dtype(*call.inputs[1:])
        result = dtype if can_cast(dtype, call.out.dtype) else call.out.dtype
        return Numerics("select", dtype, result, casts_to(dtype, *call.inputs[1:], first=1))

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        return elementwise_pieces(call, operands)

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        chosen, out = np.where(operands[0] != 0, *operands[1:]), call.out.dtype
        dtype = promoted_dtype(*call.inputs[1:])
        if can_cast(dtype, out):
            return Reference(chosen, is_exact=True)
        if out.is_integral:
            return cast_to_integers(chosen, dtype, out, call.soc)
        return Reference(chosen.real, is_exact=True)

    def default_range(self, position: int, dtype: DType) -> Range:
        return super().default_range(position, dtype) if position else (0, 2)

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        shapes = [
            ((5, 37),) * 3,
            ((6, 1), (1, 7), (6, 7)),
            ((7,), (3, 5, 1), ()),
            ((), (), ()),
            ((2, 1) * 4, (1, 2) * 4, (2,)),
        ]
        return [
            (TensorSpec(kind, condition), TensorSpec(dtype, chosen), TensorSpec(dtype, other))
            for kind in (BOOL, UINT8)
            for condition, chosen, other in shapes
        ]

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        for dtypes in itertools.product(STANDARD, repeat=2):
            suite.valid(control.api, "dtypes", tensor(BOOL, 111), *(tensor(dtype, 111) for dtype in dtypes))
        for dtype, out in ((FLOAT32, INT32), (INT32, BOOL), (COMPLEX64, FLOAT32)):
            suite.valid(control.api, "lower-kind", tensor(BOOL, 111), *[tensor(dtype, 111)] * 2, out=out)
        flags = suite.control(control.api, *[tensor(BOOL, 111)] * 3)
        suite.overlooked(flags, "output-dtype", out=tensor(INT32, 111))
        suite.refused(control, "broadcast", other=tensor(FLOAT32, 5, 36))


register(SWhere())
