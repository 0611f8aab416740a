"""Add and Sub."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from opsim.contracts.call import Call
from opsim.contracts.elementwise import acts_as
from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEX64,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT8,
    INT32,
    INT64,
    NUMERIC,
    STANDARD,
    UINT32,
    Array,
    DType,
)
from opsim.operators import addition
from opsim.socs import ASCEND310P, ASCEND910, ASCEND910B, ASCEND950
from opsim_cases import values
from opsim_cases.arguments import scalar_for
from opsim_cases.constructors.elementwise import compute_dtype, elementwise, kernel_of
from opsim_cases.model import Argument, ScalarSpec
from opsim_cases.op import Inputs, Numerics, from_operands, register
from opsim_cases.precisions import casts_to
from opsim_cases.samples.elementwise import PLAIN, Elementwise
from opsim_cases.samples.suite import Suite, scalar, tensor
from opsim_oracles import addition as oracles
from opsim_oracles.reference import Arithmetic, Reference

_V3 = ("aclnnAddV3", "aclnnInplaceAddV3")
_FLOAT_ALPHAS = (0, -0.0, -1, 2, 0.5, 0.1, 1 + 2**-23, 1 - 2**-24, 1.0001, 1.002, 1e-8, -1e-3, 300, 7e4, 1e30)
_INTEGER_ALPHAS = (0, -1, 2, 127, -129, 257, 2**24 + 1, 2**31 + 3, 2**53 + 1, -(2**63))
# The six scenarios of a published Add test report, whose authors could not tell why they failed.
_SCENARIOS = {
    "same-shape": (FLOAT32, (1, -2, 3.5, 4, 0.5, -6), FLOAT32, (0.5, 2, -1.5, -4, 8, 1), 1),
    "cancellation": (FLOAT32, (1e10, 1e-10), FLOAT32, (-1e10, -1e-10), 1),
    "absorption": (FLOAT32, (1e10, 1e10), FLOAT32, (1, 1), 1),
    "bf16": (
        BFLOAT16,
        (1.25, 2.5, 3.75, -4.5, 5.125, -6.25),
        BFLOAT16,
        (0.5, -0.5, 1.5, 2, -1.25, 0.75),
        0.25,
    ),
    "mixed-dtypes": (FLOAT16, (1, 2, 3.5, -4, 5.25, -6.5), FLOAT32, (0.125, -0.25, 0.5, 1, -2, 3), 1),
    "int8": (INT8, (10, -20, 30, -40, 50, -60, 70, -80), INT8, (1, 2, -3, -4, 5, 6, -7, -8), -1),
}


def _alphas_of_each_route(dtypes: Sequence[DType]) -> Sequence[Inputs]:
    widest = next((dtype for dtype in dtypes if not dtype.is_integral), INT64)
    widest = FLOAT32 if widest.kind == "complex" else widest
    return [(scalar_for(widest, 1),), (scalar_for(widest, -2.7),)]


_CASES = Elementwise(operand_count=2, scales_scalars=True, routes=_alphas_of_each_route)


def _numerics(call: Call) -> Numerics:
    compute = compute_dtype(call)
    if acts_as(call.inputs[2], 1, compute):
        roundings = casts_to(compute, *call.inputs)
        if 2 in roundings:
            roundings[2] = FLOAT32
        return Numerics("alpha=1", compute, compute, roundings, promotes=True)
    roundings = {} if compute.is_integral else casts_to(compute, *call.inputs) | {"product": compute}
    return Numerics("scaled", compute, compute, roundings, promotes=True)


def _shows_nothing(call: Call) -> bool:
    """A float64 product that overflows on the way is unjudged."""
    other, alpha = call.inputs[1:3] if len(call.inputs) > 2 else (None, None)
    if type(other) is not ScalarSpec or other.dtype is not FLOAT64 or alpha is None:
        return False
    return (
        math.isfinite(other.value)
        and math.isfinite(abs(alpha.value))
        and math.isinf(other.value * abs(alpha.value))
    )


def _add_scenarios(suite: Suite) -> None:
    for name, (first_dtype, first, second_dtype, second, alpha) in _SCENARIOS.items():
        operands = (
            tensor(first_dtype, len(first), values=first),
            tensor(second_dtype, len(second), values=second),
        )
        suite.valid("aclnnAdd", f"scenario-{name}", *operands, scalar_for(first_dtype, alpha))


def _add_routes(suite: Suite) -> None:
    for soc in (ASCEND950, ASCEND910B, ASCEND310P, ASCEND910):
        for dtype, api in itertools.product((FLOAT16, BFLOAT16, INT32, COMPLEX64), ("aclnnAdd", "aclnnAdds")):
            for inputs in _CASES.inputs(suite.forms[api], dtype):
                suite.valid(api, "routes", *inputs, soc=soc)
        exact = scalar(FLOAT32, 0.5), scalar(FLOAT32, 2)
        suite.valid("aclnnAdds", "routes", tensor(FLOAT16, 111), *exact, soc=soc)


def _add_alphas(suite: Suite) -> None:
    for api in suite.apis:
        is_main = api == suite.main
        if suite.forms[api].is_in_place:
            continue
        for dtype in suite.dtypes(api, STANDARD if is_main else (FLOAT32, FLOAT16, BFLOAT16, INT32)):
            *operands, _ = _CASES.inputs(suite.forms[api], dtype)[0]
            for alpha in _INTEGER_ALPHAS if dtype.is_integral else (*_FLOAT_ALPHAS, math.inf, math.nan):
                suite.valid(api, "alpha", *operands, scalar_for(dtype, alpha))
            for alpha_dtype in NUMERIC if is_main else ():
                suite.valid(api, "alpha-dtype", *operands, scalar(alpha_dtype, 2.5))
            if dtype.kind == "complex":
                suite.valid(api, "alpha", *operands, scalar(dtype, 1 + 2j))
            elif dtype is FLOAT64:
                suite.valid(api, "alpha", *operands, scalar(dtype, 1 + 1e-10))
            elif dtype in CORE_FLOATS:
                _add_faint_alphas(suite, api, *operands)


def _add_faint_alphas(suite: Suite, api: str, first: Argument, second: Argument) -> None:
    """A tiny alpha shows only against a large `other`, and a zero one against one that is not finite."""
    small = scalar(FLOAT32, 1e-3) if type(first) is ScalarSpec else first.but(range=(-1e-3, 1e-3))
    if type(second) is ScalarSpec:
        large, endless = scalar(FLOAT32, 5e4), scalar(FLOAT32, math.inf)
    else:
        large, endless = second.but(range=(1e4, 6e4)), second.but(values=(math.inf,))
    suite.valid(api, "alpha-tiny", small, large, scalar(FLOAT32, 2**-24))
    suite.valid(api, "alpha-zero-times-inf", small, endless, scalar(FLOAT32, 0))


def _add_special_scalars(suite: Suite) -> None:
    for api, doubles in (("aclnnAdds", (INT32, FLOAT64)), ("aclnnAddV3", (FLOAT64, INT32))):
        for dtype in suite.dtypes(api, (FLOAT32, FLOAT16, BFLOAT16, INT32, INT64, BOOL)):
            for inputs, value in itertools.product(
                _CASES.inputs(suite.forms[api], dtype), values.special_values(dtype)
            ):
                first, second = (scalar(dtype, value) if type(x) is ScalarSpec else x for x in inputs[:2])
                suite.valid(api, "special-scalar", first, second, inputs[2])
        for inputs in _CASES.inputs(suite.forms[api], doubles):
            suite.valid(api, "double-scalar", *inputs, out=FLOAT32)
    true = scalar(BOOL, True)
    suite.valid("aclnnAdds", "bool-stays-bool", tensor(BOOL, 111), true, true, out=FLOAT32)


def _add_refusals(suite: Suite) -> None:
    for api in suite.apis:
        signature = suite.forms[api]
        floats, integers = (
            suite.control(api, *_CASES.inputs(signature, dtype)[0]) for dtype in (FLOAT32, INT32)
        )
        suite.refused(integers, "alpha-dtype", alpha=scalar(FLOAT32, 2))
        suite.refused(floats, "alpha-dtype", alpha=scalar(COMPLEX64, 2))
        suite.refused(floats, "cast", **{signature.outputs[0].name: tensor(INT32, *PLAIN)})
        if not signature.is_in_place:
            suite.refused(integers, "cast", out=tensor(BOOL, *PLAIN))
        if api == "aclnnAdds":
            flags = suite.control(api, tensor(BOOL, 7), scalar(BOOL, True), scalar(INT64, 1), out=INT64)
            suite.refused(flags, "promotion", other=scalar(UINT32, 1))
        if api in _V3:
            suite.refused(integers, "dtype", other=tensor(INT64, *PLAIN))


def _subtract(arithmetic: Arithmetic, first: Array, second: Array, alpha: Array) -> Reference:
    return oracles.add(arithmetic, first, -second, alpha)


def _torch_add(torch: Any, first: Any, second: Any, alpha: Any = 1) -> Any:
    if not torch.is_tensor(first):
        first = torch.tensor(first, dtype=second.dtype, device=second.device)
    return torch.add(first, second, alpha=alpha)


ADD = register(
    elementwise(
        addition.ADD,
        from_operands(oracles.add),
        _CASES,
        [_add_scenarios, _add_alphas, _add_refusals, _add_special_scalars, _add_routes],
        numerics=_numerics,
        shows_nothing=_shows_nothing,
        may_flush=False,
        torch=_torch_add,
    )
)
register(kernel_of(ADD, addition.ADD_KERNEL))
register(
    elementwise(
        addition.SUB,
        from_operands(_subtract),
        _CASES,
        [_add_alphas, _add_refusals],
        numerics=_numerics,
        shows_nothing=_shows_nothing,
        may_flush=False,
        torch=lambda torch, first, second, alpha: torch.sub(first, second, alpha=alpha),
    )
)
