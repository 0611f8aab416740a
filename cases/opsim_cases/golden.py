"""A case's own expected outputs, in place of the oracle's values."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from opsim.dtypes import Array
from opsim_cases.data import draw
from opsim_cases.model import TensorSpec
from opsim_cases.precisions import PRECISIONS
from opsim_cases.record import Call, Piece, Record
from opsim_oracles.reference import Arithmetic, Reference


class _Given(NamedTuple):
    values: Array
    unit: float


class WithGolden:
    """Stands for a record. The oracle still supplies the bound, widened by the golden values' own errors."""

    def __init__(self, record: Record, golden: Mapping[str, TensorSpec]) -> None:
        self._record, self._golden = record, golden

    def __getattr__(self, name: str) -> Any:
        return getattr(self._record, name)

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        specs = [self._golden.get(name) for name in call.output_names]
        arrays = [np.atleast_1d(draw(spec, "", (0, 0))) if spec else None for spec in specs]
        for piece in self._record.pieces(call, operands):
            spec, values, given = specs[piece.output], arrays[piece.output], None
            if spec is not None and values is not None:
                given = _Given(
                    values[piece.part], PRECISIONS[spec.dtype].unit if spec.dtype in PRECISIONS else 0.0
                )
            yield Piece(piece.output, piece.part, [*piece.operands, given, piece.result])

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        *inputs, given, result = operands
        answers = self._record.reference(call, arithmetic, *inputs)
        own: Reference = answers[result] if isinstance(answers, list) else answers
        if given is None:
            return own
        value = given.values.astype(
            np.result_type(np.float64, given.values.dtype.type(0).item()) if given.unit else np.int64
        )
        value = value.reshape(own.value.shape) if value.size == own.value.size else value
        slack = 2 * own.slack + given.unit * np.abs(value)
        return Reference(value, own.magnitude, 2 * own.roundings, slack, is_exact=own.is_exact)
