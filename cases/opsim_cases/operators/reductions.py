"""ReduceSum, Mean, Amax and ArgMax."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from opsim.dtypes import (
    BOOL,
    COMPLEX64,
    COMPLEXES,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOATS,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    UINT16,
    DType,
)
from opsim.shapes import reduced_shape
from opsim.socs import Soc
from opsim_cases.contract import require, require_axes, require_cast, require_dtype, require_shape
from opsim_cases.families.accumulating import exact_terms, quantum
from opsim_cases.families.examples import ByExample, Inputs
from opsim_cases.generators.builder import Suite, tensor
from opsim_cases.generators.values import DEEP_SHAPE
from opsim_cases.model import Case, Outputs, TensorSpec
from opsim_cases.precisions import casts_to
from opsim_cases.record import Call, Numerics, Range, Unsupported, register
from opsim_oracles import reduction
from opsim_oracles.reference import Arithmetic, Reference


class Reduction(ByExample):
    takes: Sequence[DType]

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return self.takes

    def axes(self, call: Call) -> list[int]:
        source, dims = call.inputs[:2]
        return require_axes(source, dims if isinstance(dims, tuple) else [dims])

    def result_dtype(self, call: Call) -> DType:
        dtype: DType = call.inputs[3] if len(call.inputs) > 3 else call.inputs[0].dtype
        return dtype

    def infer_outputs(self, call: Call) -> Outputs:
        return (
            TensorSpec(
                self.result_dtype(call), reduced_shape(call.inputs[0].shape, self.axes(call), call.inputs[2])
            ),
        )

    def check(self, call: Call) -> None:
        source, (natural,) = call.inputs[0], self.infer_outputs(call)
        require_dtype(call, source, self.main_dtypes(call.signature.name, call.soc))
        self.check_dtypes(call, natural.dtype)
        if not call.out.size == natural.size == 1:
            require_shape(call.out, natural.shape)
        require(
            source.size or call.out.dtype.kind != "complex",
            "an empty input takes no complex output",
            Unsupported,
        )

    def check_dtypes(self, call: Call, result: DType) -> None:
        require_dtype(call, call.out, self.takes)
        require(call.out.dtype is result, f"the output must be {result}")
        require_cast(call.inputs[0].dtype, call.out, Unsupported)

    def numerics(self, call: Call) -> Numerics:
        source, dtype = call.inputs[0], self.result_dtype(call)
        return Numerics(
            "reduce" if source.size else "fill", dtype, dtype, casts_to(dtype, source), quantum(source)
        )

    def arguments(self, source: TensorSpec, dims: tuple[int, ...], keep: bool = False) -> Inputs:
        return source, dims, keep, source.dtype

    def examples(self, api: str, dtype: DType) -> Sequence[Inputs]:
        cube, deep = tensor(dtype, 3, 4, 5), tensor(dtype, *DEEP_SHAPE)
        subsets = [axes for count in range(4) for axes in itertools.combinations((0, -2, 2), count)]
        return [
            self.arguments(tensor(dtype, 7, 37), (1,)),
            self.arguments(tensor(dtype, 3, 37, 2), (1,), keep=True),
            *(self.arguments(cube, axes, keep) for axes in subsets for keep in (False, True)),
            *(self.arguments(deep, axes) for axes in ((7,), (-8,), (6, 0, 3))),
            self.arguments(tensor(dtype), (0,)),
        ]

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        name = list(control.args)[1]
        for wrong in ((2,), (-3,), (1, -1)) if type(control.args[name]) is tuple else (2, -3):
            suite.refused(control, "axes", **{name: wrong})


class ReduceSum(Reduction):
    suite = "reduce_sum"
    apis: tuple[str, ...] = ("aclnnReduceSum",)
    takes: Sequence[DType] = STANDARD

    def default_range(self, position: int, dtype: DType) -> Range:
        """Not symmetric: a long sum that cancels is smaller than its own bound."""
        return super().default_range(position, dtype) if dtype.is_integral else (-3, 5)

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return reduction.reduce_sum(arithmetic, operands[0], self.axes(call)).reshaped(call.out.shape)

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        super().add_own_cases(suite, control)
        empty = suite.control(control.api, *self.arguments(tensor(FLOAT32, 7, 0), (1,)))
        suite.refused(empty, "empty-complex", dtype=COMPLEX64, out=tensor(COMPLEX64, 7))
        for source, dtype in itertools.product(self.takes, repeat=2):
            suite.valid(control.api, "dtypes", tensor(source, 7, 37), (1,), False, dtype)
        for dtype, length in itertools.product(
            suite.dtypes(control.api, CORE_FLOATS), (16, 257, 1024, 4099, 65537)
        ):
            rows, data = max(4, (1 << 16) // length), exact_terms(dtype, length)
            suite.valid(control.api, "exact", tensor(dtype, rows, length, **data), (1,), False, dtype)
            suite.valid(control.api, "exact", tensor(dtype, length, rows, **data), (0,), False, dtype)


class Mean(ReduceSum):
    suite = "mean"
    apis = ("aclnnMean",)
    takes = (*FLOATS, *INTEGERS, *COMPLEXES)

    def check_dtypes(self, call: Call, result: DType) -> None:
        require_dtype(call, call.out, self.takes)
        require(result in self.dtypes(call.signature.name, call.soc), f"no mean is taken in {result}")
        require_cast(call.inputs[0].dtype, call.out.but(dtype=result))
        require_cast(result, call.out)

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return reduction.mean(
            arithmetic, operands[0], self.axes(call), self.result_dtype(call).bounds[1]
        ).reshaped(call.out.shape)

    def default_range(self, position: int, dtype: DType) -> Range:
        return (0, 3) if dtype.size == 1 else super().default_range(position, dtype)

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        super().add_own_cases(suite, control)
        suite.refused(control, "dtype-argument", dtype=INT32)
        suite.valid(
            control.api, "past-float16", tensor(FLOAT16, 3, 300, range=(1e4, 6e4)), (1,), False, FLOAT16
        )


class Greatest(Reduction):
    """What Amax and ArgMax share."""

    def fills(self, dtype: DType) -> dict[str, dict[str, Any]]:
        more: dict[str, dict[str, Any]] = {
            "negative": {"range": (-100, -1)},
            "tied": {"range": (0, 2), "step": 1},
        }
        more |= {"lowest": {"values": (-math.inf if dtype.kind == "float" else dtype.bounds[0],)}}
        return (
            super().fills(dtype)
            | more
            | ({"nan": {"extras": (math.nan,) * 9}} if dtype.kind == "float" else {})
        )


class Amax(Greatest):
    suite = "amax"
    apis = ("aclnnAmax",)
    takes = (*FLOATS, *INTEGERS, BOOL)

    def check(self, call: Call) -> None:
        super().check(call)
        require(all(call.inputs[0].shape[axis] for axis in self.axes(call)), "an empty axis has no maximum")
        require_shape(call.out, self.infer_outputs(call)[0].shape)

    def arguments(self, source: TensorSpec, dims: tuple[int, ...], keep: bool = False) -> Inputs:
        return source, dims, keep

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return Reference(np.asarray(operands[0].max(axis=tuple(self.axes(call)))), is_exact=True)

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        super().add_own_cases(suite, control)
        suite.refused(control, "empty-axis", self=tensor(FLOAT32, 7, 0))
        suite.refused(control, "output-rank", dim=(0, 1), out=tensor(FLOAT32, 1))


class ArgMax(Greatest):
    """Of equal maxima the first counts, and NaN is larger than any number."""

    suite = "arg_max"
    apis = ("aclnnArgMax",)
    takes = (*FLOATS, *INTEGERS)

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return (*self.takes, UINT16) if soc.is_regbase else self.takes

    def arguments(self, source: TensorSpec, dims: tuple[int, ...], keep: bool = False) -> Inputs:
        return source, dims[0] if dims else -1, keep

    def result_dtype(self, call: Call) -> DType:
        return INT64

    def cases(self, soc: Soc) -> list[Case]:
        """Leave out the calls over an empty axis, which have no answer to judge."""
        return [
            case
            for case in super().cases(soc)
            if not case.compares_values or case.args["self"].size or not case.args["out"].size
        ]

    def check_dtypes(self, call: Call, result: DType) -> None:
        require_dtype(call, call.out, (INT32, INT64))

    def numerics(self, call: Call) -> Numerics:
        return Numerics("index", call.inputs[0].dtype, call.out.dtype)

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        if not operands[0].size:
            # Over an empty axis CANN succeeds, and writes nothing.
            return Reference(np.zeros(call.out.shape, np.int64), unjudged=np.ones(call.out.shape, bool))
        lanes = np.moveaxis(np.atleast_1d(operands[0]), call.inputs[1], -1)
        is_best = (lanes == lanes.max(axis=-1, keepdims=True)) | (lanes != lanes)
        return Reference(
            np.asarray(np.where(is_best, np.arange(lanes.shape[-1]), lanes.shape[-1]).min(axis=-1))
        )

    def add_own_cases(self, suite: Suite, control: Case) -> None:
        super().add_own_cases(suite, control)
        for dtype in (INT32, INT64):
            suite.valid(
                control.api, "tied", tensor(FLOAT16, 5, 70_001, range=(0, 2000), step=1), 1, False, out=dtype
            )


for _record in (ReduceSum(), Mean(), Amax(), ArgMax()):
    register(_record)
