"""Operators that treat each tensor of a list alike: min(x, scalar), and x1 + alpha * x2."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from opsim.contracts.call import Call
from opsim.dtypes import CORE_FLOATS, FLOAT16, FLOAT32, INT8, INT16, INT32, UINT8, Array, DType, Number
from opsim.formats import Format
from opsim.operators import foreach
from opsim.operators.foreach import LONGEST_V1_LIST, SCALAR_DTYPES
from opsim.shapes import Shape
from opsim.socs import ASCEND310P
from opsim_cases import values
from opsim_cases.model import Argument, Expectation, ScalarSpec, TensorSpec
from opsim_cases.op import Inputs, Numerics, Op, from_operands, register, usually
from opsim_cases.precisions import casts_to
from opsim_cases.samples.layouts import LAYOUTS
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.suite import Suite, scalar, tensor
from opsim_cases.splits import BY_LIST_ENTRY
from opsim_cases.values import DEEP_SHAPE, extreme_fills
from opsim_oracles.addition import add
from opsim_oracles.reference import Arithmetic, Reference
from opsim_oracles.selection import minimum

_V1, _V2 = "aclnnForeachMinimumScalar", "aclnnForeachMinimumScalarV2"
_SHAPES: list[Shape] = [(3, 37), (5,), (2, 3, 4)]


def _limit(api: str, dtype: DType, value: Number) -> TensorSpec | ScalarSpec:
    number = scalar(SCALAR_DTYPES[dtype][0], value)
    return number if api == _V2 else tensor(number.dtype, 1, values=(number.value,))


def _numerics(call: Call) -> Numerics:
    dtype = call.inputs[0][0].dtype
    roundings = {} if dtype.is_integral else casts_to(FLOAT32, call.inputs[1], first=1)
    return Numerics("foreach", dtype, dtype, roundings, promotes=True)


def _probes(call: Call, side: int) -> Iterator[Inputs]:
    dtype = call.inputs[0][0].dtype
    yield (tensor(dtype, side, side),) * 2, _limit(call.signature.name, dtype, 2)


def _sample(pick: Pick) -> Inputs:
    shapes = [pick.shape((2, 3, 4, 5))] * pick.one("count", (2, 1, 3, 51))
    return pick.tensors("x", shapes), _limit(pick.signature.name, pick.dtype, pick.one("limit", (1, -2.7, 0)))


def _add_cases(suite: Suite) -> None:
    for api in suite.apis:
        for dtype in SCALAR_DTYPES:
            _add_valid_calls(suite, api, dtype)
        if empty := suite.control(api, (), _limit(api, FLOAT32, 1)):
            # The documents allow empty lists, but CANN crashes on them.
            suite.add("empty-list", empty.but(expect=Expectation(is_simulator_only=True)))
        _add_refusals(suite, api)


def _add_valid_calls(suite: Suite, api: str, dtype: DType) -> None:
    def add(group: str, shapes: Sequence[Shape], limit: Argument = None, **data: Any) -> None:
        sources = tuple(TensorSpec(dtype, shape, **data) for shape in shapes)
        suite.valid(api, group, sources, limit or _limit(api, dtype, 1.3))

    add("plain", _SHAPES)
    add("ranks", [DEEP_SHAPE[:rank] for rank in range(9)])
    add("empty-entry", [(7,), (2, 0), (9,)])
    add("empty-entry", [(0,)])
    add("sizes", [(size,) for size in values.aligned_sizes(13)])
    if dtype in (FLOAT32, FLOAT16):
        add("large", [(600011,), (3,), (70001,)])
    for size in values.around(8, 16, 4096):
        add("size", [(size,)])
    for count in (*values.around(32, 50, 64, 256), 700) if dtype is FLOAT32 else (51, 65):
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
            add("wide-scalar", _SHAPES, scalar(SCALAR_DTYPES[dtype][1], value))


def _add_refusals(suite: Suite, api: str) -> None:
    def lists(*sources: TensorSpec) -> dict[str, Argument]:
        return {"x": sources, "out": sources}

    plain = tensor(FLOAT32, 2, 3, 4, 5)
    control = suite.control(api, (plain, plain), _limit(api, FLOAT32, 1))
    suite.refused(control, "dtype", **lists(plain.but(dtype=INT8)))
    suite.refused(control, "mixed-dtypes", **lists(plain, plain.but(dtype=FLOAT16)))
    suite.refused(control, "output-dtype", out=(plain, plain.but(dtype=FLOAT16)))
    suite.refused(control, "output-shape", out=(plain, tensor(FLOAT32, 7)))
    suite.refused(control, "short-output-list", out=(plain,))
    suite.refused(control, "long-output-list", out=(plain,) * 3)
    suite.refused(control, "strided-output", out=(plain, LAYOUTS["stepped"](plain)))
    suite.refused(control, "rank", **lists(tensor(FLOAT32, *[1] * 9)))
    suite.refused(control, "scalar-dtype", scalar=_limit(api, INT32, 1))
    if api == _V1:
        suite.refused(control, "scalar-size", scalar=tensor(FLOAT32, 2))
        suite.refused(control, "long-list", **lists(*[tensor(FLOAT32, 3)] * (LONGEST_V1_LIST + 1)))
        return
    suite.refused(control, "private-format", **lists(plain.but(format=Format.NC1HWC0)))
    suite.refused(control, "soc", ASCEND310P)
    for dtype, (_, wide) in SCALAR_DTYPES.items():
        control = suite.control(api, (tensor(dtype, 7),), scalar(wide, 1))
        for bound in dtype.bounds:
            suite.refused(control, "scalar-range", scalar=scalar(wide, bound * 1.001))


def _torch_minimum(torch: Any, tensors: list[Any], limit: Any) -> Any:
    return (
        torch._foreach_minimum(tensors, limit.item() if torch.is_tensor(limit) else limit) if tensors else []
    )


register(
    Op(
        [foreach.FOREACH_MINIMUM_SCALAR_V2, foreach.FOREACH_MINIMUM_SCALAR],
        from_operands(minimum),
        _sample,
        [_add_cases],
        fills=extreme_fills,
        numerics=_numerics,
        split=BY_LIST_ENTRY,
        probes=_probes,
        torch=_torch_minimum,
    )
)


def _add_list_oracle(
    call: Call, arithmetic: Arithmetic, first: Array, second: Array, alpha: Array
) -> Reference:
    """CANN adds narrow integers as floats, so a sum that may leave their range need not wrap."""
    answer, dtype = add(arithmetic, first, second, alpha), call.out[0].dtype
    if dtype in (INT16, INT8, UINT8):
        answer.unjudged = (abs(first) + abs(alpha * second) > dtype.bounds[1]) | (
            answer.value < dtype.bounds[0]
        )
    return answer


def _add_list_numerics(call: Call) -> Numerics:
    dtype, alpha = call.out[0].dtype, call.inputs[2]
    roundings = casts_to(foreach.alpha_dtypes(dtype)[0], alpha, first=2) | {"product": dtype}
    return Numerics("foreach", dtype, dtype, {} if dtype.is_integral else roundings, promotes=True)


def _add_list_sample(pick: Pick) -> Inputs:
    shapes = ([pick.shape(), *_SHAPES] * 13)[: pick.one("count", (3, 1, 50))]
    value = pick.one("alpha", (3, 1, 0, -2) if pick.dtype.is_integral else (-2.7, 1, 0, 1e-3, 300))
    alpha = scalar(pick.one("dtype of alpha", foreach.alpha_dtypes(pick.dtype)), value)
    return pick.tensors("x1", shapes), pick.tensors("x2", shapes), alpha


register(
    Op(
        foreach.FOREACH_ADD_LIST_V2,
        _add_list_oracle,
        _add_list_sample,
        inputs={"x1 x2": usually((-30, 30))},
        fills=extreme_fills,
        numerics=_add_list_numerics,
        split=BY_LIST_ENTRY,
        torch=lambda torch, firsts, seconds, alpha: torch._foreach_add(firsts, seconds, alpha=alpha),
        may_flush=False,
        is_deterministic=True,
    )
)
