"""Cat: tensors joined along one axis. A tensor of shape [0] fits beside any other."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

from opsim.dtypes import BOOL, COMPLEX64, FLOAT64, FLOATS, INTEGERS, WIDE_UNSIGNED, DType
from opsim.formats import Format
from opsim.shapes import Shape
from opsim.socs import Soc
from opsim_cases.contract import (
    promoted_dtype,
    require,
    require_axis,
    require_cast,
    require_dtype,
    require_shape,
)
from opsim_cases.families.examples import ByExample, Inputs
from opsim_cases.generators import values
from opsim_cases.generators.builder import NULLPTR, Suite, tensor
from opsim_cases.generators.layouts import LAYOUTS
from opsim_cases.generators.values import DEEP_SHAPE
from opsim_cases.model import Case, Expectation, Outputs, TensorSpec
from opsim_cases.precisions import casts_to
from opsim_cases.record import Call, Numerics, Piece, Unsupported, cut_into_pieces, register
from opsim_oracles import unary
from opsim_oracles.reference import Arithmetic, Reference


class Cat(ByExample):
    suite = "cat"
    apis = ("aclnnCat",)
    format_checking_apis = apis

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return (*FLOATS, *INTEGERS, BOOL, COMPLEX64, *(WIDE_UNSIGNED if soc.is_regbase else ()))

    def infer_outputs(self, call: Call) -> Outputs:
        require(call.inputs[0], "the list must not be empty")
        axis, shapes = _axis(call), [each.shape for each in _parts(call)]
        others = {(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}
        require(len(others) == 1 and shapes[0], "the tensors must have an axis, and differ only along dim")
        joined = (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])
        return (TensorSpec(promoted_dtype(*_parts(call)), joined, format=_parts(call)[0].format),)

    def check(self, call: Call) -> None:
        (natural,) = self.infer_outputs(call)
        supported = self.main_dtypes(call.signature.name, call.soc)
        for each in (*_parts(call), call.out):
            require_dtype(call, each, supported)
            require(each.format is natural.format, "all the tensors must have one format")
        require(natural.dtype in supported, f"nothing can be joined in {natural.dtype}", Unsupported)
        require_cast(natural.dtype, call.out)
        require_shape(call.out, natural.shape)

    def numerics(self, call: Call) -> Numerics:
        dtype = promoted_dtype(*_parts(call))
        return Numerics("concat", dtype, dtype, {0: dtype} if casts_to(dtype, *_parts(call)) else {})

    def pieces(self, call: Call, operands: Sequence[Any]) -> Iterator[Piece]:
        axis, start = _axis(call), 0
        for source in (each for each in operands[0] if each.size):
            for index in cut_into_pieces(source.shape):
                first, stop, _ = index[axis].indices(source.shape[axis])
                yield Piece(
                    0,
                    (*index[:axis], slice(start + first, start + stop), *index[axis + 1 :]),
                    [source[index]],
                )
            start += source.shape[axis]

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return unary.copy(arithmetic, operands[0])

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        lists: list[tuple[list[Shape], int]] = [
            ([(5, 7), (5, 37), (5, 1)], 1),
            ([(3, 2, 9), (4, 2, 9)], 0),
            ([(11,)], -1),
            ([(0,), (2, 3), (2, 0), (2, 5)], -1),
            ([(0,), (0,)], 0),
            ([DEEP_SHAPE] * 2, -5),
        ]
        for count in (*values.around(32, 64), 600):
            lists.append(([(2, 1 + at % 7) for at in range(count)], 1))
        return [(tuple(TensorSpec(dtype, shape) for shape in shapes), dim) for shapes, dim in lists]

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        for first, second in itertools.product(suite.dtypes(control.api), repeat=2):
            suite.valid(control.api, "dtypes", (tensor(first, 3, 5), tensor(second, 3, 7)), 1)
        for name, layout in LAYOUTS.items():
            suite.valid(control.api, name, tuple(map(layout, control.args["tensors"])), 1)
        suite.refused(control, "dim", dim=2)
        suite.refused(control, "other-axis", dim=0)
        suite.overlooked(control, "empty-list", tensors=())
        suite.refused(control, "mixed-formats", out=control.args["out"].but(format=Format.NC))
        suite.refused(
            control,
            "complex128",
            tensors=(tensor(COMPLEX64, 5, 44), tensor(FLOAT64, 5, 1)),
            out=tensor(COMPLEX64, 5, 45),
        )
        suite.restate(control.api, "refused-null-entry-of-tensors", Expectation(NULLPTR, is_overlooked=True))


def _parts(call: Call) -> Sequence[TensorSpec]:
    return [each for each in call.inputs[0] if each.shape != (0,)] or call.inputs[0]


def _axis(call: Call) -> int:
    return require_axis(_parts(call)[0], call.inputs[1])


register(Cat())
