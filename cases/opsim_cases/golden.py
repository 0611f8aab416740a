"""A case's own expected outputs, in place of the oracle's values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np

from opsim.contracts.call import Call
from opsim_cases.data import draw
from opsim_cases.model import TensorSpec
from opsim_cases.op import Op
from opsim_cases.precisions import PRECISIONS
from opsim_cases.splits import Golden, Piece


def with_golden(op: Op, golden: Mapping[str, TensorSpec]) -> Op:
    """Return the Op with each piece of an output carrying the values that are given for it."""

    def pieces(call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        given = {at: golden[name] for at, name in enumerate(call.output_names) if name in golden}
        arrays = {at: np.atleast_1d(draw(spec, "", (0, 0))) for at, spec in given.items()}
        for piece in op.split.pieces(call, operands):
            if piece.output in given:
                dtype = given[piece.output].dtype
                unit = PRECISIONS[dtype].unit if dtype in PRECISIONS else 0.0
                piece = msgspec.structs.replace(piece, golden=Golden(arrays[piece.output][piece.part], unit))
            yield piece

    return replace(op, split=op.split._replace(pieces=pieces))
