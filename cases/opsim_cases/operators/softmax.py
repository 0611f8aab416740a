"""Softmax along one axis."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import FLOAT16, FLOAT32, FLOATS, DType
from opsim.socs import Soc
from opsim_cases.contract import require_axis, require_dtype, require_shape
from opsim_cases.families.examples import ByExample, Inputs, moderate_fills
from opsim_cases.generators.builder import Suite, tensor
from opsim_cases.generators.values import DEEP_SHAPE
from opsim_cases.model import Case, Outputs, TensorSpec
from opsim_cases.record import Call, Numerics, Piece, cut_into_pieces, register
from opsim_oracles import normalization
from opsim_oracles.reference import Arithmetic, Reference


class Softmax(ByExample):
    suite = "softmax"
    apis = ("aclnnSoftmax",)
    is_deterministic = True

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return FLOATS

    def infer_outputs(self, call: Call) -> Outputs:
        return (TensorSpec(call.inputs[0].dtype, call.inputs[0].shape),)

    def check(self, call: Call) -> None:
        require_dtype(call, call.inputs[0], FLOATS)
        require_dtype(call, call.out, FLOATS)
        require_axis(*call.inputs)
        require_shape(call.out, call.inputs[0].shape)

    def numerics(self, call: Call) -> Numerics:
        return Numerics("softmax", call.inputs[0].dtype, call.inputs[0].dtype)

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        source = np.atleast_1d(operands[0])
        return (
            Piece(0, index, [source[index]])
            for index in cut_into_pieces(source.shape, [require_axis(*call.inputs)])
        )

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return normalization.softmax(arithmetic, operands[0], call.inputs[1])

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        deep = tensor(dtype, *DEEP_SHAPE)
        return [
            (tensor(dtype, 29, 37), -1),
            (tensor(dtype, 3, 37, 2), 1),
            (tensor(dtype), 0),
            *((deep, dim) for dim in range(-8, 8, 3)),
        ]

    def fills(self, dtype: DType) -> dict[str, dict[str, Any]]:
        more: dict[str, dict[str, Any]] = {
            "masked": {"extras": (-math.inf,) * 400},
            "very-negative": {"range": (-304, -300)},
        }
        return super().fills(dtype) | moderate_fills(dtype) | more

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        for dim in (2, -3):
            suite.refused(control, "dim", dim=dim)
        suite.valid(control.api, "dtypes", tensor(FLOAT16, 5, 37), 1, out=FLOAT32)


register(Softmax())
