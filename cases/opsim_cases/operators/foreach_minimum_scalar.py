"""ForeachMinimumScalar: min(x, scalar) for every tensor of a list."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from opsim.dtypes import BFLOAT16, CORE_FLOATS, FLOAT16, FLOAT32, FLOAT64, INT8, INT32, INT64, DType, Number
from opsim.formats import Format
from opsim.shapes import Shape, is_contiguous
from opsim.socs import ASCEND310P, ASCEND910_93, ASCEND910B, ASCEND950, Soc
from opsim_cases.contract import require, require_dtype, require_shape
from opsim_cases.generators import values
from opsim_cases.generators.builder import INVALID, TILING_ERROR, Suite, scalar, tensor
from opsim_cases.generators.layouts import LAYOUTS
from opsim_cases.generators.values import DEEP_SHAPE
from opsim_cases.model import Argument, Case, Expectation, Outputs, ScalarSpec, TensorSpec
from opsim_cases.precisions import casts_to
from opsim_cases.record import (
    Call,
    ContractViolation,
    Numerics,
    Piece,
    Record,
    Unsupported,
    cut_into_pieces,
    register,
)
from opsim_oracles.arithmetic import minimum
from opsim_oracles.reference import Arithmetic, Reference

_V1, _V2 = "aclnnForeachMinimumScalar", "aclnnForeachMinimumScalarV2"
_SCALAR_DTYPES = {
    FLOAT32: (FLOAT32, FLOAT64),
    FLOAT16: (FLOAT16, FLOAT64),
    BFLOAT16: (FLOAT32, FLOAT64),
    INT32: (INT32, INT64),
}
_LONGEST_V1_LIST = 256
_SHAPES: list[Shape] = [(3, 37), (5,), (2, 3, 4)]


class ForeachMinimumScalar(Record):
    suite = "foreach_minimum_scalar"
    apis = (_V2, _V1)
    socs = (ASCEND910_93, ASCEND910B, ASCEND950)

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return (*CORE_FLOATS, INT32)

    def infer_outputs(self, call: Call) -> Outputs:
        return (tuple(TensorSpec(source.dtype, source.shape) for source in call.inputs[0]),)

    def check(self, call: Call) -> None:
        (sources, limit), (targets,) = call.inputs, call.outputs
        require(len(targets) >= len(sources), "out must hold a tensor for each of x")
        require(len(targets) == len(sources), "out must not be longer than x", Unsupported)
        require(
            call.signature.name == _V2 or len(sources) <= _LONGEST_V1_LIST,
            f"only V2 takes more than {_LONGEST_V1_LIST} tensors",
            Unsupported,
        )
        for source, target in zip(sources, targets):
            require_dtype(call, source, _SCALAR_DTYPES)
            require(source.dtype is target.dtype is sources[0].dtype, "all tensors must have one dtype")
            # The first version also takes a larger output, and fills its front, which is not judged.
            is_taken = call.signature.name == _V1 and target.size >= source.size
            require_shape(target, source.shape, Unsupported if is_taken else ContractViolation)
            require(
                is_contiguous(target.shape, target.view_strides), "outputs must be contiguous", Unsupported
            )
        if not sources:
            return
        dtype = sources[0].dtype
        if type(limit) is TensorSpec:
            require(limit.dtype is _SCALAR_DTYPES[dtype][0], f"scalar must be {_SCALAR_DTYPES[dtype][0]}")
            require(limit.size == 1, "scalar must hold one element")
        else:
            require(limit.dtype in _SCALAR_DTYPES[dtype], f"{dtype} tensors take no {limit.dtype} scalar")
            is_outside = limit.value < dtype.bounds[0] or limit.value > dtype.bounds[1]
            require(limit.dtype is dtype or not is_outside, f"the scalar is outside the range of {dtype}")

    def numerics(self, call: Call) -> Numerics:
        dtype = call.inputs[0][0].dtype
        narrow = {} if dtype.is_integral else casts_to(FLOAT32, call.inputs[1], first=1)
        return Numerics("foreach", dtype, dtype, narrow)

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        for position, source in enumerate(operands[0]):
            for index in cut_into_pieces(source.shape) if source.size else ():
                yield Piece(position, index, [source[(*index, ...)], operands[1].reshape(())])

    def operands_at(self, operands: Sequence[Any], output: int, index: Shape) -> Sequence[Any]:
        return [operands[0][output][index], operands[1].flat[0]]

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return minimum(arithmetic, *operands)

    def probe_inputs(self, call: Call, side: int) -> Iterator[tuple[Argument, ...]]:
        dtype = call.inputs[0][0].dtype
        yield (tensor(dtype, side, side),) * 2, _limit(call.signature.name, dtype, 2)

    def cases(self, soc: Soc) -> list[Case]:
        suite = Suite(self, soc)
        for api, dtype in itertools.product(self.apis, _SCALAR_DTYPES):
            _add_valid_calls(suite, api, dtype)
        for api in self.apis:
            suite.valid(api, "empty-list", (), _limit(api, FLOAT32, 1))
            # The documents allow empty lists, but CANN crashes on them.
            suite.restate(api, "empty-list", Expectation(is_overlooked=True))
            _add_refusals(suite, api)
        return suite.cases


def _limit(api: str, dtype: DType, value: Number) -> TensorSpec | ScalarSpec:
    number = scalar(_SCALAR_DTYPES[dtype][0], value)
    return number if api == _V2 else tensor(number.dtype, 1, values=(number.value,))


def _add_valid_calls(suite: Suite, api: str, dtype: DType) -> None:
    def add(group: str, shapes: Sequence[Shape], limit: Argument = None, **data: Any) -> None:
        sources = tuple(TensorSpec(dtype, shape, **data) for shape in shapes)
        suite.valid(api, group, sources, limit or _limit(api, dtype, 1.3))

    add("plain", _SHAPES)
    add("ranks", [DEEP_SHAPE[:rank] for rank in range(9)])
    add("empty-entry", [(7,), (2, 0), (9,)])
    add("empty-entry", [(0,)])
    add("sizes", [(size,) for size in values.aligned_sizes(13)])
    add("large", [(600011,), (3,), (70001,)])
    for size in values.around(8, 16, 4096):
        add("size", [(size,)])
    for count in (*values.around(32, 50, 64, 256), 700):
        add("long-list", [(1 + index * 7 % 23,) for index in range(count)])
    for name, layout in LAYOUTS.items():
        suite.valid(
            api, name, tuple(layout(tensor(dtype, *shape)) for shape in _SHAPES), _limit(api, dtype, 1.3)
        )
    specials = values.special_values(dtype)
    for value in specials:
        add(f"special-values-{value}", [(len(specials),)], _limit(api, dtype, value), values=specials)
    for name, data in values.magnitudes(dtype).items():
        add(name, [(1021,)], _limit(api, dtype, 2**24 + 1 if dtype is INT32 else 3e-6), **data)
    if api == _V2:
        for value in (*dtype.bounds, 0.1, -2.7, math.nan if dtype in CORE_FLOATS else 0):
            add("wide-scalar", _SHAPES, scalar(_SCALAR_DTYPES[dtype][1], value))


def _add_refusals(suite: Suite, api: str) -> None:
    def lists(*sources: TensorSpec) -> dict[str, Argument]:
        return {"x": sources, "out": sources}

    plain = tensor(FLOAT32, 2, 3, 4, 5)
    control = suite.control(api, (plain, plain), _limit(api, FLOAT32, 1))
    suite.break_each_pointer(control)
    suite.refused(control, "dtype", **lists(plain.but(dtype=INT8)))
    # The first version is generated around its kernel, and leaves most checks to the tiling.
    status = TILING_ERROR if api == _V1 else INVALID
    suite.refused(control, "mixed-dtypes", status, **lists(plain, plain.but(dtype=FLOAT16)))
    suite.refused(control, "output-dtype", status, out=(plain, plain.but(dtype=FLOAT16)))
    suite.refused(control, "output-shape", status, out=(plain, tensor(FLOAT32, 7)))
    # V2 reads past the end of a short list.
    (suite.refused if api == _V1 else suite.overlooked)(control, "short-output-list", status, out=(plain,))
    suite.overlooked(control, "long-output-list", status, out=(plain,) * 3)
    suite.overlooked(control, "strided-output", out=(plain, LAYOUTS["stepped"](plain)))
    suite.refused(control, "rank", status, **lists(tensor(FLOAT32, *[1] * 9)))
    suite.refused(control, "scalar-dtype", scalar=_limit(api, INT32, 1))
    if api == _V1:
        suite.refused(control, "scalar-size", status, scalar=tensor(FLOAT32, 2))
        suite.refused(control, "long-list", **lists(*[tensor(FLOAT32, 3)] * (_LONGEST_V1_LIST + 1)))
        return
    suite.refused(control, "private-format", **lists(plain.but(format=Format.NC1HWC0)))
    suite.refused(control, "soc", INVALID, ASCEND310P)
    for dtype, (_, wide) in _SCALAR_DTYPES.items():
        control = suite.control(api, (tensor(dtype, 7),), scalar(wide, 1))
        for bound in dtype.bounds:
            suite.refused(control, "scalar-range", scalar=scalar(wide, bound * 1.001))


register(ForeachMinimumScalar())
