"""ReduceLogSum: the logarithm of a sum over some axes."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any

from opsim.dtypes import BFLOAT16, FLOAT16, FLOAT32, DType
from opsim.shapes import Shape, reduced_shape
from opsim.socs import ASCEND310P, ASCEND910_93, ASCEND910B, ASCEND950, Soc
from opsim_cases.contract import require, require_axes, require_dtype, require_shape
from opsim_cases.families.accumulating import exact_terms, quantum
from opsim_cases.generators import common, values
from opsim_cases.generators.builder import INVALID, Suite, tensor
from opsim_cases.model import Argument, Case, Outputs, TensorSpec
from opsim_cases.record import Call, ContractViolation, Numerics, Range, Record, Unsupported, register
from opsim_oracles import reduction, unary
from opsim_oracles.reference import Arithmetic, Reference

_API = "aclnnReduceLogSum"
_DTYPES = (FLOAT32, FLOAT16)


class ReduceLogSum(Record):
    suite = "reduce_log_sum"
    apis = (_API,)
    socs = (ASCEND910_93, ASCEND910B, ASCEND310P)
    is_deterministic = True

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return _DTYPES

    def infer_outputs(self, call: Call) -> Outputs:
        return (TensorSpec(call.inputs[0].dtype, _output_shape(call)),)

    def check(self, call: Call) -> None:
        data, out = call.inputs[0], call.out
        require_dtype(call, data, _DTYPES)
        # CANN checks neither of these for an empty input.
        kind = ContractViolation if data.size else Unsupported
        require(out.dtype is data.dtype, "reduce must have the dtype of data", kind)
        shape = _output_shape(call)
        if not out.size == math.prod(shape) == 1:
            require_shape(out, shape, kind)
        elif _is_copy(call):
            # CANN overlooks the rank of a single element here too.
            require_shape(out, shape, Unsupported)

    def numerics(self, call: Call) -> Numerics:
        data = call.inputs[0]
        route = "copy" if _is_copy(call) else "reduce" if data.size else "fill"
        return Numerics(route, data.dtype, data.dtype, quantum=quantum(data))

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        if _is_copy(call):
            return unary.copy(arithmetic, operands[0])
        return reduction.reduce_log_sum(
            arithmetic, operands[0], require_axes(*call.inputs[:2]), call.out.shape
        )

    def default_range(self, position: int, dtype: DType) -> Range:
        return 0.1, 5

    def probe_inputs(self, call: Call, side: int) -> Iterator[tuple[Argument, ...]]:
        dtype = call.inputs[0].dtype
        yield tensor(dtype, side * side, 16), (1,), False, False
        yield tensor(dtype, side * side, 0), (1,), False, False
        yield tensor(dtype, side, side), (), False, True

    def cases(self, soc: Soc) -> list[Case]:
        suite = Suite(self, soc)

        def add(group: str, data: TensorSpec, *axes: int, keep: bool = False, noop: bool = False) -> None:
            suite.valid(_API, group, data, axes, keep, noop, signed_zero=noop and not axes)

        add("documented-example", tensor(FLOAT32, 4, 2, values=tuple(range(8))), 0)
        for dtype, keep in itertools.product(_DTYPES, (False, True)):
            for count in range(5):
                for axes in itertools.combinations(range(4), count):
                    add("axes", tensor(dtype, 3, 4, 5, 6), *axes, keep=keep)
            for axes in ((-1,), (-4,), (3, 0), (-1, 1), (-2, -3, 3)):
                add("axes", tensor(dtype, 3, 4, 5, 6), *axes, keep=keep, noop=True)
            for rank in range(9):
                data = tensor(dtype, *(3, 2, 4, 1, 3, 2, 2, 3)[:rank])
                add("rank", data, -1, keep=keep)
                add("rank", data, *range(0, rank, 2), keep=keep)
                add("noop", data, keep=keep, noop=True)
            for axes, noop in (((1,), False), ((0,), False), ((), False), ((), True)):
                add("empty", tensor(dtype, 2, 0, 3), *axes, keep=keep, noop=noop)
        for dtype in _DTYPES:
            for length in (*values.around(8, 16, 64, 256, 1024, 4096), 12289):
                add("exact", tensor(dtype, 256, length, **exact_terms(dtype, length)), 1)
                add(
                    "exact-positive", tensor(dtype, length, 33, **exact_terms(dtype, length, signed=False)), 0
                )
            for length in (65535, 65537, 600011):
                add("exact-long", tensor(dtype, 3, length, **exact_terms(dtype, length, signed=False)), 1)
            add("exact-long", tensor(dtype, 65537, **exact_terms(dtype, 65537, signed=False)))
            add("many-rows", tensor(dtype, 70001, 3), 1)
            add("signed", tensor(dtype, 257, 64, range=(-5, 5)), 1)
            add("sum-near-one", tensor(dtype, 257, 8, range=(0.12, 0.13), step=2.0**-13), 1)
            add("sum-past-float16", tensor(dtype, 33, 64, range=(2e4, 6e4)), 1)
            add("tiny", tensor(dtype, 33, 16, range=(1e-6, 8e-6)), 1)
            pairs = tuple(itertools.chain(*itertools.product(values.special_values(dtype), repeat=2)))
            add("special-values", tensor(dtype, len(pairs) // 2, 2, values=pairs), 1)
            add("special-values", tensor(dtype, len(pairs), values=pairs), noop=True)
            common.add_views(suite, _API, tensor(dtype, 4, 5, 7), (1,), dtype is FLOAT16, False)
        common.add_views(suite, _API, tensor(FLOAT32, 6, 6), (), False, True)
        common.add_plain_formats(suite, _API, tensor(FLOAT32, 2, 3, 4, 5), (1,), True, False)
        suite.valid(
            _API, "one-element", tensor(FLOAT32, 9), (0,), False, False, out=lambda out: out.but(shape=(1,))
        )
        _add_refusals(suite)
        return suite.cases


def _is_copy(call: Call) -> bool:
    return bool(not call.inputs[1] and call.inputs[3])


def _output_shape(call: Call) -> Shape:
    return reduced_shape(
        call.inputs[0].shape, [] if _is_copy(call) else require_axes(*call.inputs[:2]), call.inputs[2]
    )


def _add_refusals(suite: Suite) -> None:
    control = suite.control(_API, tensor(FLOAT32, 3, 4, 5), (1,), False, False)
    common.add_common_refusals(suite, control)
    for axes in ((3,), (-4,), (1, 1), (1, -2)):
        suite.refused(control, "axes", axes=axes)
    suite.refused(control, "output-shape", keepDims=True)
    suite.refused(control, "dtype", data=tensor(BFLOAT16, 3, 4, 5), reduce=tensor(BFLOAT16, 3, 5))
    suite.refused(control, "output-dtype", reduce=tensor(DType.INT32, 3, 5))
    suite.overlooked(control, "soc", INVALID, ASCEND950)


register(ReduceLogSum())
