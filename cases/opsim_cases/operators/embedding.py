"""Embedding: the rows of a matrix that some indices name."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from opsim.dtypes import FLOAT32, INT32, INT64, STANDARD, DType
from opsim.socs import Soc
from opsim_cases.contract import require, require_dtype, require_shape
from opsim_cases.families.examples import ByExample, Inputs
from opsim_cases.generators.builder import INNER_NULLPTR, Suite, tensor
from opsim_cases.model import Case, Outputs, TensorSpec
from opsim_cases.record import Call, Numerics, Piece, Range, Unsupported, cut_into_pieces, register
from opsim_oracles.reference import Arithmetic, Reference


class Embedding(ByExample):
    suite = "embedding"
    apis = ("aclnnEmbedding",)
    limited_inputs = ("indices",)
    shape_status = INNER_NULLPTR  # only the final copy looks at the last axis

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return STANDARD

    def infer_outputs(self, call: Call) -> Outputs:
        weight, indices = call.inputs
        return (TensorSpec(weight.dtype, (*indices.shape, *(weight.shape[-1:] or (1,)))),)

    def check(self, call: Call) -> None:
        weight, indices = call.inputs
        require(len(weight.shape) == 2, f"weight must be a matrix, not {list(weight.shape)}")
        require_dtype(call, weight, STANDARD)
        require_dtype(call, indices, (INT32, INT64))
        require(call.out.dtype is weight.dtype, "the output must have the dtype of weight")
        require_shape(call.out, self.infer_outputs(call)[0].shape)
        require(weight.size or not call.out.size, "weight has no row to choose")
        stated = (*(indices.values or ()), *(indices.range or ()), *indices.extras)
        is_unbounded = indices.normal or indices.magnitude or indices.bits
        require(not is_unbounded and min(stated, default=0) >= 0, "an index may be negative", Unsupported)

    def numerics(self, call: Call) -> Numerics:
        return Numerics("gather", call.out.dtype, call.out.dtype)

    def range_for(self, call: Call, position: int, dtype: DType) -> Range:
        return (0, max(call.inputs[0].shape[0] - 1, 0)) if position else self.default_range(position, dtype)

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        """The documents promise nothing for an index past the end."""
        weight, indices = operands
        for index in cut_into_pieces(call.out.shape):
            chosen = indices[(*index[:-1], ...)].astype(np.int64)
            is_past = np.asarray(chosen >= len(weight))
            yield Piece(0, index, [weight[np.where(is_past, 0, chosen), index[-1]], is_past[..., None]])

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        rows, is_past = operands
        return Reference(rows, unjudged=np.broadcast_to(is_past != 0, rows.shape), is_exact=True)

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        shapes = [(5, 7), (), (11,), (2, 3, 2, 1, 3, 2, 2)]
        return [
            (tensor(dtype, 13, 6), TensorSpec(kind, shape)) for shape in shapes for kind in (INT64, INT32)
        ]

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        suite.valid(
            control.api, "ends", tensor(FLOAT32, 70_001, 3), tensor(INT32, 4, values=(0, 70_000, 65_536, 0))
        )
        suite.refused(control, "not-a-matrix", INNER_NULLPTR, weight=tensor(FLOAT32, 13))
        suite.refused(control, "leading-axes", indices=tensor(INT64, 5, 8))
        suite.refused(control, "index-dtype", indices=tensor(FLOAT32, 5, 7))


register(Embedding())
