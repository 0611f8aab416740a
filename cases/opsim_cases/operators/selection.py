"""Maximum, Minimum and SWhere."""

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from opsim.contracts.call import Call
from opsim.contracts.rules import promoted
from opsim.dtypes import BOOL, COMPLEX64, FLOAT16, FLOAT32, INT32, STANDARD, UINT8, Array, DType
from opsim.operators import selection
from opsim.promotion import can_cast
from opsim.signatures import Signature
from opsim.socs import ASCEND910B, ASCEND950
from opsim_cases.casts import cast_to_integers
from opsim_cases.constructors.elementwise import compute_dtype, elementwise
from opsim_cases.model import TensorSpec
from opsim_cases.op import Inputs, Numerics, Op, register, usually
from opsim_cases.precisions import casts_to
from opsim_cases.samples.elementwise import Elementwise
from opsim_cases.samples.examples import Examples
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.suite import Suite, tensor
from opsim_cases.splits import BY_ELEMENT
from opsim_cases.values import extreme_fills
from opsim_oracles import selection as oracles
from opsim_oracles.reference import Arithmetic, Reference

_PAIRS = Elementwise(operand_count=2, keeps_sign_of_zero=False)


def _extremum(operator: Signature, function: Callable[..., Reference], torch: str) -> Op:
    def oracle(call: Call, arithmetic: Arithmetic, *operands: Array) -> Reference:
        compute = compute_dtype(call)
        if compute.kind == "int":
            operands = tuple(each.astype(compute.numpy).astype(each.dtype) for each in operands)
        return function(arithmetic, *operands)

    return elementwise(operator, oracle, _PAIRS, [_add_routes], probes=_probes_of_each_rank, torch=torch)


def _probes_of_each_rank(call: Call, side: int) -> Iterator[Inputs]:
    """On DAV_3510 a rank-0 tensor promotes in its own way."""
    yield from _PAIRS.probes(call, side)
    yield [tensor(each.dtype, side, side) if each.shape else tensor(each.dtype) for each in call.inputs]


def _add_routes(suite: Suite) -> None:
    for soc in (ASCEND950, ASCEND910B):
        suite.valid(suite.main, "routes", tensor(INT32, 111), tensor(INT32, 111), out=UINT8, soc=soc)
        suite.valid(suite.main, "routes", tensor(FLOAT16, 111), tensor(FLOAT32), out=FLOAT32, soc=soc)


def _where_numerics(call: Call) -> Numerics:
    dtype = promoted(*call.inputs[1:])
    result = dtype if can_cast(dtype, call.out.dtype) else call.out.dtype
    return Numerics("select", dtype, result, casts_to(dtype, *call.inputs[1:], first=1), promotes=True)


def _where(call: Call, arithmetic: Arithmetic, condition: Array, first: Array, second: Array) -> Reference:
    chosen, dtype, out = np.where(condition != 0, first, second), promoted(*call.inputs[1:]), call.out.dtype
    if can_cast(dtype, out):
        return Reference(chosen, is_exact=True)
    if out.is_integral:
        return cast_to_integers(chosen, dtype, out, call.soc)
    return Reference(chosen.real, is_exact=True)


def _where_sample(pick: Pick) -> Inputs:
    shape = pick.shape()
    return [
        pick.tensor(name, pick.broadcast(name, shape), pick.dtype if name == "self" else pick.dtype_of(name))
        for name in ("condition", "self", "other")
    ]


def _where_examples(dtype: DType) -> Sequence[Inputs]:
    shapes = [
        ((5, 37),) * 3,
        ((6, 1), (1, 7), (6, 7)),
        ((7,), (3, 5, 1), ()),
        ((), (), ()),
        ((2, 1) * 4, (1, 2) * 4, (2,)),
    ]
    return [
        (TensorSpec(kind, condition), TensorSpec(dtype, chosen), TensorSpec(dtype, other))
        for kind in (BOOL, UINT8)
        for condition, chosen, other in shapes
    ]


def _add_where_cases(suite: Suite) -> None:
    api = suite.main
    for dtypes in itertools.product(STANDARD, repeat=2):
        suite.valid(api, "dtypes", tensor(BOOL, 111), *(tensor(dtype, 111) for dtype in dtypes))
    for dtype, out in ((FLOAT32, INT32), (INT32, BOOL), (COMPLEX64, FLOAT32)):
        suite.valid(api, "lower-kind", tensor(BOOL, 111), *[tensor(dtype, 111)] * 2, out=out)
    suite.refused(suite.control(api, *[tensor(BOOL, 111)] * 3), "output-dtype", out=tensor(INT32, 111))
    suite.refused(suite.control(api, *_where_examples(FLOAT32)[0]), "broadcast", other=tensor(FLOAT32, 5, 36))


register(_extremum(selection.MAXIMUM, oracles.maximum, torch="maximum"))
register(_extremum(selection.MINIMUM, oracles.minimum, torch="minimum"))
_WHERE_EXAMPLES = Examples(_where_examples)
register(
    Op(
        selection.S_WHERE,
        _where,
        _where_sample,
        [_WHERE_EXAMPLES, _add_where_cases],
        inputs={"condition": usually((0, 2))},
        fills=extreme_fills,
        numerics=_where_numerics,
        split=BY_ELEMENT,
        probes=_WHERE_EXAMPLES.probes,
        torch=lambda torch, condition, chosen, other: torch.where(condition != 0, chosen, other),
    )
)
