"""The suite that every elementwise operator gets."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEX64,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    HALVES,
    INT8,
    INT32,
    INT64,
    STANDARD,
    DType,
)
from opsim.params import ParamKind
from opsim.shapes import Shape
from opsim.signatures import SIGNATURES
from opsim_cases.generators import common, values
from opsim_cases.generators.builder import Suite, scalar, scalar_for
from opsim_cases.generators.layouts import transposed
from opsim_cases.generators.values import DEEP_SHAPE
from opsim_cases.model import Argument, TensorSpec

if TYPE_CHECKING:
    from opsim_cases.families.elementwise import Elementwise

PLAIN = (3, 37)
_SCALAR_DTYPES = (FLOAT32, FLOAT64, INT64, BOOL, COMPLEX64)
_ONE_OF_EACH_WIDTH = (FLOAT32, FLOAT16, BFLOAT16, INT32, INT8, INT64)
_RANKS = [(), (1,), (1, 1, 1), (5,), *(DEEP_SHAPE[:rank] for rank in range(2, 9))]
_EMPTY = [(0,), (2, 0, 3), (0, 0)]
_BROADCASTS = [
    ((), (5, 7)),
    ((1,), (129,)),
    ((7,), (5, 7)),
    ((5, 1), (5, 7)),
    ((5, 1), (1, 7)),
    ((1, 6), (6, 6)),
    ((6, 1), (6, 6)),
    ((3, 1, 5), (3, 4, 5)),
    ((4, 1), (3, 4, 5)),
    ((5,), (3, 4, 5)),
    ((3, 1, 1), (3, 4, 5)),
    ((1, 1, 5), (3, 1, 5)),
    ((2, 1, 4, 1), (1, 3, 1, 5)),
    *(((2, 1, 3, 1, 2, 1, 3, 1)[:rank], (2, 3, 3, 2, 2, 2, 3, 2)[:rank]) for rank in range(5, 9)),
    ((1, 2, 1, 3, 1, 2, 1, 2), (2, 1, 3, 1, 2, 1, 2, 1)),
    ((1, 0), (3, 0)),
    ((1, 3), (0, 3)),
]
_LARGE_BROADCASTS = [((20011,), (5, 20011)), ((20011, 1), (20011, 5)), ((301, 1), (1, 333)), ((1,), (70001,))]


class ElementwiseSuite(Suite):
    record: Elementwise

    def fill(self) -> None:
        for api in self.record.apis:
            is_first = api == self.record.apis[0]
            self._add_dtypes(api, is_first)
            self._add_values(api)
            self._add_shapes(api)
            self._add_sizes(api, is_first)
            if not SIGNATURES[api].is_kernel:
                self._add_refusals(api)

    def inputs(
        self, api: str, dtypes: DType | Sequence[DType], shapes: Sequence[Shape] = (PLAIN,), **data: Any
    ) -> Iterator[tuple[Argument, ...]]:
        """The operands, once with each of the record's routes."""
        count = self.record.operand_count
        per_operand = [dtypes] * count if isinstance(dtypes, DType) else dtypes
        shape_of = itertools.cycle(shapes)
        operands: list[Argument] = []
        for position, (param, dtype) in enumerate(zip(SIGNATURES[api].inputs, per_operand)):
            if param.kind is ParamKind.TENSOR:
                operands.append(TensorSpec(dtype, next(shape_of), **data))
            else:
                value = self.record.typical_scalars[position]
                if self.record.scales_scalars and "magnitude" in data:
                    value *= math.prod(map(math.sqrt, data["magnitude"]))
                is_free = isinstance(dtypes, DType)
                operands.append(scalar_for(dtype, value) if is_free else scalar(dtype, value))
        for extras in self.record.route_arguments(per_operand):
            yield (*operands, *extras)

    def add(self, api: str, group: str, dtypes: DType | Sequence[DType], *shapes: Shape, **data: Any) -> None:
        for inputs in self.inputs(api, dtypes, shapes or (PLAIN,), **data):
            self.valid(api, group, *inputs)

    def _tensor_positions(self, api: str) -> list[int]:
        params = SIGNATURES[api].inputs[: self.record.operand_count]
        return [position for position, param in enumerate(params) if param.kind is ParamKind.TENSOR]

    def _add_dtypes(self, api: str, is_first: bool) -> None:
        supported, positions = self.dtypes(api), self._tensor_positions(api)
        for main in supported:
            scalars = dict.fromkeys((main, *_SCALAR_DTYPES))
            choices = [
                [main] if position == positions[0] else supported if position in positions else scalars
                for position in range(self.record.operand_count)
            ]
            for dtypes in itertools.product(*choices):
                self.add(api, "dtypes", dtypes)
            for out in STANDARD if is_first else (FLOAT32, FLOAT16, INT32):
                self.valid(api, "dtypes", *next(self.inputs(api, main)), out=out)

    def _add_values(self, api: str) -> None:
        positions = self._tensor_positions(api)
        for dtype in self.dtypes(api):
            columns = list(zip(*itertools.product(values.special_values(dtype), repeat=len(positions))))
            for inputs in self.inputs(api, dtype, [(len(columns[0]),)]):
                filled = list(inputs)
                for position, column in zip(positions, columns):
                    filled[position] = inputs[position].but(values=column)
                self.valid(api, "special-values", *filled, signed_zero=self.record.keeps_sign_of_zero)
            for name, data in values.magnitudes(dtype).items():
                self.add(api, name, dtype, (1021,), **data)
            if dtype in HALVES and self.record.operand_count == 1:
                self.add(api, "every-value", dtype, (1 << 16,), bits="all")
            elif dtype is FLOAT32:
                # An approximation may fail in only a sliver of its range.
                self.add(api, "dense", dtype, (1 << 17,), magnitude=(2**-6, 2**7))
                self.add(api, "dense-bits", dtype, (1 << 16,), bits="random")

    def _add_shapes(self, api: str) -> None:
        is_broadcasting = self.record.broadcasts and len(self._tensor_positions(api)) > 1
        for dtype in self.dtypes(api, (FLOAT32, FLOAT16, INT32)):
            for shape in _RANKS + _EMPTY:
                self.add(api, "empty" if 0 in shape else "rank", dtype, shape)
            pairs = _BROADCASTS + (_LARGE_BROADCASTS if dtype is FLOAT32 else [])
            for first, second in pairs if is_broadcasting else ():
                self.add(api, "broadcast", dtype, first, second)
                self.add(api, "broadcast", dtype, second, first)
        for dtype, shape in zip(
            self.dtypes(api, (FLOAT32, FLOAT16, INT8)), [(4, 5, 7), (6, 6), (2, 3, 2, 2, 3, 2)]
        ):
            for inputs in self.inputs(api, dtype, [shape]):
                common.add_views(self, api, *inputs)
        if is_broadcasting:
            common.add_views(self, api, *next(self.inputs(api, (FLOAT32, FLOAT16), [(4, 5, 7), (5, 1)])))
        large = next(self.inputs(api, FLOAT32, [(257, 301)]))
        self.valid(api, "transposed-large", *(transposed(x) if type(x) is TensorSpec else x for x in large))
        common.add_plain_formats(self, api, *next(self.inputs(api, FLOAT32, [(2, 3, 4, 5)])))

    def _add_sizes(self, api: str, is_first: bool) -> None:
        for dtype in self.dtypes(api, _ONE_OF_EACH_WIDTH if is_first else (FLOAT32, FLOAT16)):
            sizes = values.aligned_sizes(16) if is_first else values.around(32, 4096, 1 << 16)
            sizes += values.composite_sizes() if is_first else []
            if is_first and dtype in (FLOAT32, FLOAT16, INT8):
                sizes += values.core_sizes(self.soc(api), dtype)
            for size in sizes + ([(1 << 20) + 5] if is_first and dtype is FLOAT32 else []):
                self.add(api, "size", dtype, (size,))

    def _add_refusals(self, api: str) -> None:
        control = self.control(api, *next(self.inputs(api, FLOAT32)))
        assert control is not None
        common.add_common_refusals(
            self,
            control,
            rank_is_checked=api not in self.record.ignores_rank,
            format_is_checked=self.record.refuses_private_formats,
        )
        if api not in self.record.ignores_missing_bfloat16:
            common.add_bfloat16_refusal(self, control)
        common.add_soc_refusals(self, control)
        tensors = [SIGNATURES[api].inputs[position].name for position in self._tensor_positions(api)]
        if len(tensors) > 1:
            self.refused(control, "broadcast", **{tensors[1]: TensorSpec(FLOAT32, (2, 37))})
            self.refused(control, "broadcast", **{tensors[1]: TensorSpec(FLOAT32, (2, *PLAIN))})
