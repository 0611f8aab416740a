"""ReduceSum, Mean, Amax, ArgMax and ReduceLogSum."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from opsim.answers import TOLERATED
from opsim.contracts.call import Call
from opsim.contracts.checking import first_output
from opsim.contracts.violations import require
from opsim.dtypes import (
    BFLOAT16,
    COMPLEX64,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    INT32,
    INT64,
    UINT8,
    UINT32,
    Array,
    DType,
)
from opsim.operators import reduction
from opsim.shapes import Shape, chosen_axes
from opsim.signatures import Signature
from opsim_cases import values
from opsim_cases.model import Placed, Range, TensorSpec
from opsim_cases.op import Inputs, Numerics, Op, Oracle, from_operands, register, usually
from opsim_cases.precisions import PRECISIONS, casts_to
from opsim_cases.samples.accumulating import exact_terms, granularity
from opsim_cases.samples.examples import Examples
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.suite import Suite, tensor
from opsim_cases.samples.views import add_plain_formats, add_views
from opsim_cases.values import DEEP_SHAPE, Fills, extreme_fills
from opsim_oracles import reduction as oracles
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.unary import copy

# This makes an operator's inputs from a tensor, the axes to reduce, and whether to keep them.
Arguments = Callable[[TensorSpec, Shape, bool], Inputs]


def _reduction(
    operator: Signature,
    oracle: Oracle,
    arguments: Arguments,
    own_cases: Callable[[Suite], None],
    **options: Any,
) -> Op:
    def sample(pick: Pick) -> Inputs:
        shape = pick.shape((7, 37))
        axes = pick.axes(shape, usual=(1,)) if operator.inputs[1].is_pointer else (pick.axis(shape, usual=1),)
        return arguments(pick.tensor("self", shape), axes, pick.flag("keep"))

    def example_inputs(dtype: DType) -> Sequence[Inputs]:
        cube, deep = tensor(dtype, 3, 4, 5), tensor(dtype, *DEEP_SHAPE)
        subsets = [axes for count in range(4) for axes in itertools.combinations((0, -2, 2), count)]
        return [
            arguments(tensor(dtype, 7, 37), (1,), False),
            arguments(tensor(dtype, 3, 37, 2), (1,), True),
            *(arguments(cube, axes, keep) for axes in subsets for keep in (False, True)),
            *(arguments(deep, axes, False) for axes in ((7,), (-8,), (6, 0, 3))),
            arguments(tensor(dtype), (0,), False),
        ]

    def add_wrong_axes(suite: Suite) -> None:
        control, name = suite.control(suite.main, *example_inputs(FLOAT32)[0]), operator.inputs[1].name
        for wrong in ((2,), (-3,), (1, -1)) if operator.inputs[1].is_pointer else (2, -3):
            suite.refused(control, "axes", **{name: wrong})

    examples = Examples(example_inputs)
    return Op(
        operator, oracle, sample, [examples, add_wrong_axes, own_cases], probes=examples.probes, **options
    )


def _axes(call: Call) -> list[int]:
    return chosen_axes(call.inputs[0].shape, call.inputs[1])


def _numerics(call: Call) -> Numerics:
    source, dtype = call.inputs[0], first_output(call).dtype
    route = "reduce" if source.size else "fill"
    return Numerics(route, dtype, dtype, casts_to(dtype, source), granularity(source), promotes=True)


def _sum(call: Call, arithmetic: Arithmetic, terms: Array, *attributes: Any) -> Reference:
    return oracles.reduce_sum(arithmetic, terms, _axes(call)).reshaped(call.out.shape)


def _mean(
    call: Call, arithmetic: Arithmetic, terms: Array, dims: Shape, keep: bool, dtype: DType
) -> Reference:
    return oracles.mean(arithmetic, terms, _axes(call), dtype.bounds[1]).reshaped(call.out.shape)


def _in_own_dtype(source: TensorSpec, dims: Shape, keep: bool) -> Inputs:
    return source, dims, keep, source.dtype


def _usual_terms(call: Call, dtype: DType) -> Range | None:
    """The range is not symmetric, since a long sum that cancels is smaller than its own bound."""
    return None if dtype.is_integral else (-3, 5)


def _usual_terms_of_mean(call: Call, dtype: DType) -> Range | None:
    return (0, 3) if dtype.size == 1 else _usual_terms(call, dtype)


def _is_sum_unjudged(call: Call) -> bool:
    """A float64 sum may overflow on the way, and flushing many subnormal terms may leave nothing."""
    terms = call.inputs[0]
    smallest, largest = terms.magnitude or (1, 1)
    return bool(smallest > 1e300 or (largest < 1e-30 and terms.size > 1000))


def _is_mean_unjudged(call: Call) -> bool:
    """So is a mean of bytes whose sum leaves their range."""
    terms = call.inputs[0]
    count = math.prod(terms.shape[axis] for axis in _axes(call))
    return _is_sum_unjudged(call) or (call.out.dtype.size == 1 and (count > 64 or terms.placed is not None))


def _add_sums(suite: Suite) -> None:
    api = suite.main
    empty = suite.control(api, tensor(FLOAT32, 7, 0), (1,), False, FLOAT32)
    suite.refused(empty, "empty-complex", dtype=COMPLEX64, out=tensor(COMPLEX64, 7))
    for source, dtype in itertools.product(suite.dtypes(api), repeat=2):
        suite.valid(api, "dtypes", tensor(source, 7, 37), (1,), False, dtype)
    for dtype, length in itertools.product(suite.dtypes(api, CORE_FLOATS), (16, 257, 1024, 4099, 65537)):
        rows, data = max(4, (1 << 16) // length), exact_terms(dtype, length)
        suite.valid(api, "exact", tensor(dtype, rows, length, **data), (1,), False, dtype)
        suite.valid(api, "exact", tensor(dtype, length, rows, **data), (0,), False, dtype)


def _add_means(suite: Suite) -> None:
    _add_sums(suite)
    control = suite.control(suite.main, tensor(FLOAT32, 7, 37), (1,), False, FLOAT32)
    suite.refused(control, "dtype-argument", dtype=INT32)
    if integers := suite.control(suite.main, tensor(INT32, 7, 37), (1,), False, INT32):
        suite.try_refusal(suite.call_of(integers, dtype=UINT32), is_confirmed=False)
    suite.valid(suite.main, "many-rows", tensor(UINT8, 257, 37), (1,), False, UINT8)
    suite.valid(suite.main, "past-float16", tensor(FLOAT16, 3, 300, range=(1e4, 6e4)), (1,), False, FLOAT16)


@functools.cache
def _fills_for_maxima(dtype: DType) -> Fills:
    fills: Fills = extreme_fills(dtype) | {
        "negative": {"range": (-100, -1)},
        "tied": {"range": (0, 2), "step": 1},
    }
    # In a narrower dtype, the close values would all be tied.
    if dtype.kind != "float":
        low, high = dtype.bounds
        return fills | {"lowest": {"values": (low,)}, "close": {"range": (max(high - 100, 0), high)}}
    fills |= {"close": {"range": (1, 1 + 64 * PRECISIONS[dtype].unit)}}
    fills |= {"zeros": {"values": (-0.0,), "placed": Placed(0.0)}, "very-negative": {"range": (-6e4, -5e4)}}
    return fills | {"lowest": {"values": (-math.inf,)}, "nan": {"extras": (math.nan,) * 9}}


def _greatest(call: Call, arithmetic: Arithmetic, source: Array, *attributes: Any) -> Reference:
    return Reference(np.asarray(source.max(axis=tuple(_axes(call)))), is_exact=True)


def _ending_in_its_peak() -> TensorSpec:
    """Describe a row whose greatest element has an index that float32 cannot hold."""
    return tensor(FLOAT32, (1 << 24) + 2, values=(0.0,), placed=Placed(1.0, ("last",)))


def _add_maxima(suite: Suite) -> None:
    suite.valid(suite.main, "past-24-bits", _ending_in_its_peak(), (0,), False)
    control = suite.control(suite.main, tensor(FLOAT32, 7, 37), (1,), False)
    suite.refused(control, "empty-axis", self=tensor(FLOAT32, 7, 0))
    suite.refused(control, "output-rank", dim=(0, 1), out=tensor(FLOAT32, 1))


def _place_of_greatest(arithmetic: Arithmetic, source: Array, dim: int, keep: bool) -> Reference:
    """Of equal maxima the first counts, and NaN is larger than any number."""
    rows = np.moveaxis(np.atleast_1d(source), dim, -1)
    is_best = (rows == rows.max(axis=-1, keepdims=True)) | (rows != rows)
    return Reference(np.asarray(np.where(is_best, np.arange(rows.shape[-1]), rows.shape[-1]).min(axis=-1)))


def _require_an_answer(call: Call) -> None:
    has_answer = call.inputs[0].size or not call.out.size
    require(has_answer, "empty-axis", "over an empty axis CANN succeeds, and writes nothing", TOLERATED)


def _add_long_ties(suite: Suite) -> None:
    suite.valid(suite.main, "past-24-bits", _ending_in_its_peak(), 0, False)
    for dtype in (INT32, INT64):
        suite.valid(
            suite.main, "tied", tensor(FLOAT16, 5, 70_001, range=(0, 2000), step=1), 1, False, out=dtype
        )


register(
    _reduction(
        reduction.REDUCE_SUM,
        _sum,
        _in_own_dtype,
        _add_sums,
        inputs={"self": usually(_usual_terms)},
        fills=extreme_fills,
        numerics=_numerics,
        widens_in_parts=True,
        shows_nothing=_is_sum_unjudged,
        torch=lambda torch, source, dims, keep, dtype: source.sum(dims or None, keep, dtype=dtype),
    )
)
register(
    _reduction(
        reduction.MEAN,
        _mean,
        _in_own_dtype,
        _add_means,
        inputs={"self": usually(_usual_terms_of_mean)},
        fills=extreme_fills,
        numerics=_numerics,
        widens_in_parts=True,
        shows_nothing=_is_mean_unjudged,
        torch=lambda torch, source, dims, keep, dtype: source.mean(dims or None, keep, dtype=dtype),
    )
)
register(
    _reduction(
        reduction.AMAX,
        _greatest,
        lambda *inputs: inputs,
        _add_maxima,
        fills=_fills_for_maxima,
        numerics=_numerics,
        torch="amax",
    )
)
register(
    _reduction(
        reduction.ARG_MAX,
        from_operands(_place_of_greatest),
        lambda source, dims, keep: (source, dims[0] if dims else -1, keep),
        _add_long_ties,
        fills=_fills_for_maxima,
        numerics=lambda call: Numerics("index", call.inputs[0].dtype, call.out.dtype),
        limits=_require_an_answer,
        torch="argmax",
    )
)


def _is_copy(call: Call) -> bool:
    return bool(not call.inputs[1] and call.inputs[3])


def _log_sum_numerics(call: Call) -> Numerics:
    data = call.inputs[0]
    route = "copy" if _is_copy(call) else "reduce" if data.size else "fill"
    return Numerics(route, data.dtype, data.dtype, term_granularity=granularity(data))


def _log_sum(call: Call, arithmetic: Arithmetic, data: Array, *attributes: Any) -> Reference:
    if _is_copy(call):
        return copy(arithmetic, data.astype(np.float64))
    return oracles.reduce_log_sum(arithmetic, data, _axes(call), call.out.shape)


def _log_sum_sample(pick: Pick) -> Inputs:
    shape = pick.shape((3, 4, 5))
    return (
        pick.tensor("data", shape, fills=values.placed_fills(pick.dtype, "peak", "nan", "inf")),
        pick.axes(shape, usual=(1,)),
        pick.flag("keep"),
        pick.flag("noop"),
    )


def _log_sum_probes(call: Call, side: int) -> Iterator[Inputs]:
    dtype = call.inputs[0].dtype
    yield tensor(dtype, side * side, 16), (1,), False, False
    yield tensor(dtype, side * side, 0), (1,), False, False
    yield tensor(dtype, side, side), (), False, True


def _add_log_sums(suite: Suite) -> None:
    api = suite.main

    def add(group: str, data: TensorSpec, *axes: int, keep: bool = False, noop: bool = False) -> None:
        suite.valid(api, group, data, axes, keep, noop, signed_zero=noop and not axes)

    add("documented-example", tensor(FLOAT32, 4, 2, values=tuple(range(8))), 0)
    for dtype, keep in itertools.product(suite.dtypes(api), (False, True)):
        for several in ((-1,), (-4,), (3, 0), (-1, 1), (-2, -3, 3)):
            add("axes", tensor(dtype, 3, 4, 5, 6), *several, keep=keep, noop=True)
        for rank in range(9):
            data = tensor(dtype, *(3, 2, 4, 1, 3, 2, 2, 3)[:rank])
            add("noop", data, keep=keep, noop=True)
        for axes, noop in (((1,), False), ((0,), False), ((), False), ((), True)):
            add("empty", tensor(dtype, 2, 0, 3), *axes, keep=keep, noop=noop)
    for dtype in suite.dtypes(api):
        for length in (*values.around(8, 16, 64, 256, 1024, 4096), 12289):
            add("exact", tensor(dtype, 256 if length < 2000 else 32, length, **exact_terms(dtype, length)), 1)
            add("exact-positive", tensor(dtype, length, 33, **exact_terms(dtype, length, signed=False)), 0)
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
        add_views(suite, api, tensor(dtype, 4, 5, 7), (1,), dtype is FLOAT16, False)
    add_views(suite, api, tensor(FLOAT32, 6, 6), (), False, True)
    add_plain_formats(suite, api, tensor(FLOAT32, 2, 3, 4, 5), (1,), True, False)
    suite.valid(
        api, "one-element", tensor(FLOAT32, 9), (0,), False, False, out=lambda out: out.but(shape=(1,))
    )


def _add_log_sum_refusals(suite: Suite) -> None:
    control = suite.control(suite.main, tensor(FLOAT32, 3, 4, 5), (1,), False, False)
    for axes in ((3,), (-4,), (1, 1), (1, -2)):
        suite.refused(control, "axes", axes=axes)
    suite.refused(control, "output-shape", keepDims=True)
    if suite.soc(suite.main).has_bfloat16:
        suite.refused(control, "dtype", data=tensor(BFLOAT16, 3, 4, 5), reduce=tensor(BFLOAT16, 3, 5))
    suite.refused(control, "output-dtype", reduce=tensor(INT32, 3, 5))


def _torch_log_sum(torch: Any, data: Any, axes: Shape, keep_dims: bool, noop: bool) -> Any:
    if noop and not axes:
        return data
    total = data.sum(axes or None, keep_dims, dtype=torch.float32)
    # CANN takes no logarithm of an empty sum.
    return total.log() if data.numel() else total


register(
    Op(
        reduction.REDUCE_LOG_SUM,
        _log_sum,
        _log_sum_sample,
        [_add_log_sums, _add_log_sum_refusals],
        inputs={"data": usually((0.1, 5))},
        numerics=_log_sum_numerics,
        probes=_log_sum_probes,
        widens_in_parts=True,
        is_deterministic=True,
        torch=_torch_log_sum,
    )
)
