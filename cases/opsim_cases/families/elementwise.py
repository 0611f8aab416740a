"""Operators whose every output element depends on one element of each input."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import DType, Number
from opsim.shapes import Shape
from opsim.socs import Soc
from opsim_cases.generators.builder import scalar
from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.model import Argument, Case, ScalarSpec, TensorSpec
from opsim_cases.record import PIECE_ELEMENTS, Call, Piece, Record, cut_into_pieces, element_at

# In an order that tries values that change the result first. Together they reach every probe class.
_PROBE_SCALARS = (3, 1.3, 1, 2, 5, 1.0001)


def elementwise_pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
    shape = call.out.shape
    if call.out.size <= PIECE_ELEMENTS:
        yield Piece(0, (), operands)
        return
    spread = [np.broadcast_to(operand, shape) if np.ndim(operand) else operand for operand in operands]
    for index in cut_into_pieces(shape):
        yield Piece(0, index, [operand[index] if np.ndim(operand) else operand for operand in spread])


class Elementwise(Record):
    is_elementwise = True
    operand_count = 1  # the leading inputs that meet element by element
    broadcasts = False
    keeps_sign_of_zero = True
    typical_scalars: Sequence[Number] = (1.7, -2.3)  # by position, where an operand is a scalar
    scales_scalars = False  # beside tiny or huge tensors, where a typical scalar would hide one operand
    refuses_private_formats = False  # most of CANN's entry points take them by oversight
    # Entry points where CANN accepts what its documents rule out, so that no refusal can be demanded.
    ignores_rank: Collection[str] = ()
    ignores_missing_bfloat16: Collection[str] = ()

    def route_arguments(self, dtypes: Sequence[DType]) -> Sequence[tuple[Argument, ...]]:
        """The inputs after the operands, once for each route that they can select."""
        return [()]

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        """Cases beyond those that every elementwise operator gets."""

    def cases(self, soc: Soc) -> list[Case]:
        suite = ElementwiseSuite(self, soc)
        suite.fill()
        self.add_own_cases(suite)
        return suite.cases

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        return elementwise_pieces(call, operands)

    def operands_at(self, operands: Sequence[Any], output: int, index: Shape) -> Sequence[Any]:
        return [element_at(operand, index) for operand in operands if isinstance(operand, np.ndarray)]

    def probe_inputs(self, call: Call, side: int) -> Iterator[tuple[Argument, ...]]:
        return itertools.product(
            *(
                [TensorSpec(item.dtype, (side, side))]
                if type(item) is TensorSpec
                else [item]
                if type(item) is not ScalarSpec
                else [*(scalar(item.dtype, value) for value in _PROBE_SCALARS), scalar(item.dtype, 0), item]
                for item in call.inputs
            )
        )
