"""The samples and the cases of an elementwise operator."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from opsim.contracts.call import Call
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
    Number,
)
from opsim.params import ParamKind
from opsim.shapes import Shape
from opsim.signatures import Signature
from opsim_cases import values
from opsim_cases.arguments import scalar_for
from opsim_cases.model import Argument, ScalarSpec, TensorSpec
from opsim_cases.op import Inputs
from opsim_cases.samples.boundaries import IEEE_FLOATS, function_boundaries, nan_payloads
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.refusals import add_bfloat16_refusal
from opsim_cases.samples.suite import Suite, scalar
from opsim_cases.samples.views import add_plain_formats, add_views
from opsim_cases.values import DEEP_SHAPE

PLAIN = (3, 37)
_SCALAR_DTYPES = (FLOAT32, FLOAT64, INT64, BOOL, COMPLEX64)
_ONE_OF_EACH_WIDTH = (FLOAT32, FLOAT16, BFLOAT16, INT32, INT8, INT64)
_RANKS = [(), (1,), (1, 1, 1), (5,), *(DEEP_SHAPE[:rank] for rank in range(2, 9))]
_FEW_SIZES = (31, 32, 33, 4095, 4096, 4097, 65537)
_EVERY_ROUTE_UP_TO = 65537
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
_LARGE_BROADCASTS = [
    ((20011,), (5, 20011)),
    ((20011, 1), (20011, 5)),
    ((301, 1), (1, 333)),
    ((1,), (70001,)),
    ((35, 1, 67), (35, 37, 67)),
    ((1, 37, 1), (35, 37, 67)),
]
# In place, the other fills would leave many an operand as it was.
_IN_PLACE_FILLS = ("wrap", "wide", "any-bits")
# In an order that tries values that change the result first. Together they reach every probe class.
_PROBE_SCALARS = (3, 1.3, 1, 2, 5, 1.0001, 0)


@dataclass(frozen=True)
class Elementwise:
    operand_count: int = 1  # So many leading inputs meet element by element.
    keeps_sign_of_zero: bool = True
    typical_scalars: Sequence[Number] = (1.7, -2.3)  # by position, where an operand is a scalar
    scales_scalars: bool = False  # Beside tiny or huge tensors, a typical scalar would hide one operand.
    # This gets the operands' dtypes, and gives the later inputs once for each route that they can select.
    routes: Callable[[Sequence[DType]], Sequence[Inputs]] = lambda dtypes: [()]

    def sample(self, pick: Pick) -> Inputs:
        shape, positions = pick.shape(PLAIN), self._tensor_positions(pick.signature)
        operands: list[Argument] = []
        for position, param in enumerate(pick.signature.inputs[: self.operand_count]):
            if position not in positions:
                operands.append(pick.scalar(param.name, [self.typical_scalars[position]]))
                continue
            own = pick.broadcast(param.name, shape) if len(positions) > 1 else shape
            dtype = pick.dtype if position == positions[0] else pick.dtype_of(param.name)
            operands.append(pick.tensor(param.name, own, dtype))
        columns = zip(*self.routes([operand.dtype for operand in operands]))
        for param, options in zip(pick.signature.inputs[self.operand_count :], columns):
            is_scalar = param.kind is ParamKind.SCALAR
            operands.append(pick.scalar(param.name, options) if is_scalar else pick.one(param.name, options))
        return operands

    def probes(self, call: Call, side: int) -> Iterator[Inputs]:
        options: list[list[Argument]] = []
        for argument in call.inputs:
            if type(argument) is TensorSpec:
                options.append([TensorSpec(argument.dtype, (side, side))])
            elif type(argument) is ScalarSpec:
                options.append([*(scalar(argument.dtype, value) for value in _PROBE_SCALARS), argument])
            else:
                options.append([argument])
        return itertools.product(*options)

    def add_cases(self, suite: Suite) -> None:
        for api in suite.apis:
            self._add_dtypes(suite, api)
            self._add_values(suite, api)
            self._add_shapes(suite, api)
            self._add_sizes(suite, api)
            if not suite.forms[api].is_kernel:
                self._add_refusals(suite, api)

    def inputs(
        self,
        signature: Signature,
        dtypes: DType | Sequence[DType],
        shapes: Sequence[Shape] = (PLAIN,),
        **data: Any,
    ) -> list[Inputs]:
        """List the operands once with each route."""
        per_operand = [dtypes] * self.operand_count if isinstance(dtypes, DType) else dtypes
        shape_of = itertools.cycle(shapes)
        operands: list[Argument] = []
        for position, (param, dtype) in enumerate(zip(signature.inputs, per_operand)):
            if param.kind is ParamKind.TENSOR:
                operands.append(TensorSpec(dtype, next(shape_of), **data))
                continue
            value = self.typical_scalars[position]
            if self.scales_scalars and "magnitude" in data:
                value *= math.prod(map(math.sqrt, data["magnitude"]))
            operands.append(scalar_for(dtype, value) if isinstance(dtypes, DType) else scalar(dtype, value))
        return [(*operands, *later) for later in self.routes(per_operand)]

    def add(
        self, suite: Suite, api: str, group: str, dtypes: DType | Sequence[DType], *shapes: Shape, **data: Any
    ) -> None:
        for inputs in self.inputs(suite.forms[api], dtypes, shapes or (PLAIN,), **data):
            suite.valid(api, group, *inputs)

    def _tensor_positions(self, signature: Signature) -> list[int]:
        params = signature.inputs[: self.operand_count]
        return [position for position, param in enumerate(params) if param.kind is ParamKind.TENSOR]

    def _add_dtypes(self, suite: Suite, api: str) -> None:
        signature = suite.forms[api]
        supported, positions = suite.dtypes(api), self._tensor_positions(signature)
        for main in supported:
            scalars = dict.fromkeys((main, *_SCALAR_DTYPES))
            partners = supported
            if _is_second_in_place(suite, api):
                partners = [each for each in supported if each in (main, FLOAT32, FLOAT16, INT32, BOOL)]
            choices = [
                [main] if position == positions[0] else partners if position in positions else scalars
                for position in range(self.operand_count)
            ]
            for dtypes in itertools.product(*choices):
                self.add(suite, api, "dtypes", dtypes)
            for out in STANDARD if api == suite.main else (FLOAT32, FLOAT16, INT32):
                suite.valid(api, "dtypes", *self.inputs(signature, main)[0], out=out)

    def _add_values(self, suite: Suite, api: str) -> None:
        positions = self._tensor_positions(suite.forms[api])
        for dtype in suite.dtypes(api):
            columns = list(zip(*itertools.product(values.special_values(dtype), repeat=len(positions))))
            for inputs in self.inputs(suite.forms[api], dtype, [(len(columns[0]),)]):
                filled = list(inputs)
                for position, column in zip(positions, columns):
                    filled[position] = inputs[position].but(values=column)
                suite.valid(api, "special-values", *filled, signed_zero=self.keeps_sign_of_zero)
            for name, data in values.magnitudes(dtype).items():
                if name in _IN_PLACE_FILLS or not _is_second_in_place(suite, api):
                    self.add(suite, api, name, dtype, (1021,), **data)
            if _is_second_in_place(suite, api):
                continue
            if dtype in IEEE_FLOATS:
                edges = function_boundaries(dtype)
                self.add(suite, api, "boundaries", dtype, (len(edges),), values=edges)
                self._add_nan_payloads(suite, api, dtype)
            if dtype in HALVES and self.operand_count == 1:
                self.add(suite, api, "every-value", dtype, (1 << 16,), bits="all")
            elif dtype is FLOAT32:
                # An approximation may fail in only a sliver of its range.
                self.add(suite, api, "dense", dtype, (1 << 17,), magnitude=(2**-6, 2**7))
                self.add(suite, api, "dense-bits", dtype, (1 << 16,), bits="random")

    def _add_nan_payloads(self, suite: Suite, api: str, dtype: DType) -> None:
        signature = suite.forms[api]
        inputs = self.inputs(signature, dtype)[0]
        for at, (name, data) in itertools.product(
            self._tensor_positions(signature), nan_payloads(dtype).items()
        ):
            filled = (*inputs[:at], inputs[at].but(**data), *inputs[at + 1 :])
            suite.valid(api, f"{name}-in-{signature.inputs[at].name}", *filled)

    def _add_shapes(self, suite: Suite, api: str) -> None:
        signature, (usual, *_) = suite.forms[api], _some_dtypes(suite, api, [FLOAT32])
        is_broadcasting = len(self._tensor_positions(signature)) > 1
        count = None if api == suite.main else 1
        for dtype in _some_dtypes(suite, api, (FLOAT32, FLOAT16))[:count]:
            for shape in _RANKS + _EMPTY:
                self.add(suite, api, "empty" if 0 in shape else "rank", dtype, shape)
            pairs = _BROADCASTS + (_LARGE_BROADCASTS if dtype is usual and api == suite.main else [])
            for first, second in pairs if is_broadcasting else ():
                self.add(suite, api, "broadcast", dtype, first, second)
                self.add(suite, api, "broadcast", dtype, second, first)
        shapes = [(4, 5, 7), (6, 6), (2, 3, 2, 2, 3, 2)]
        for dtype, shape in zip(_some_dtypes(suite, api, (FLOAT32, FLOAT16, INT8))[:count], shapes):
            for inputs in self.inputs(signature, dtype, [shape]):
                add_views(suite, api, *inputs)
        if is_broadcasting:
            add_views(suite, api, *self.inputs(signature, (FLOAT32, FLOAT16), [(4, 5, 7), (5, 1)])[0])
        add_plain_formats(suite, api, *self.inputs(signature, usual, [(2, 3, 4, 5)])[0])

    def _add_sizes(self, suite: Suite, api: str) -> None:
        if api != suite.main:
            for dtype, size in zip(itertools.cycle(_some_dtypes(suite, api, (FLOAT32, FLOAT16))), _FEW_SIZES):
                self.add(suite, api, "size", dtype, (size,))
            return
        signature = suite.forms[api]
        for position, dtype in enumerate(_some_dtypes(suite, api, _ONE_OF_EACH_WIDTH)):
            tiles = values.core_sizes(suite.soc(api), dtype)
            if position == 0:
                sizes = [*values.aligned_sizes(16), *values.composite_sizes(), *tiles, (1 << 20) + 5]
            elif dtype is FLOAT16:
                sizes = [*values.aligned_sizes(14), *values.composite_sizes()[:-1], 65537, *tiles[-2:-1]]
            else:
                sizes = [*values.around(8, 32, 128, 256, 1024, 4096), 65537]
            for size in sizes:
                routes = self.inputs(signature, dtype, [(size,)])
                for inputs in routes if size <= _EVERY_ROUTE_UP_TO else routes[:1]:
                    suite.valid(api, "size", *inputs)

    def _add_refusals(self, suite: Suite, api: str) -> None:
        signature, (usual, *_) = suite.forms[api], _some_dtypes(suite, api, [FLOAT32])
        control = suite.control(api, *self.inputs(signature, usual)[0])
        add_bfloat16_refusal(suite, control)
        names = [signature.inputs[position].name for position in self._tensor_positions(signature)]
        if control is None or len(names) < 2:
            return
        for shape in ((2, 37), (2, *PLAIN)):
            suite.try_refusal(suite.call_of(control, **{names[1]: TensorSpec(usual, shape)}), "broadcast")


def _is_second_in_place(suite: Suite, api: str) -> bool:
    return suite.forms[api].is_in_place and api != suite.main


def _some_dtypes(suite: Suite, api: str, wanted: Sequence[DType]) -> list[DType]:
    """List those of the wanted dtypes that an entry point takes, or else its first."""
    return suite.dtypes(api, wanted) or suite.dtypes(api)[:1]
