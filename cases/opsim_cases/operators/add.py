"""Add: out = self + alpha * other."""

import math
from collections.abc import Sequence
from typing import Any

from opsim.dtypes import (
    BFLOAT16,
    BOOL,
    COMPLEX64,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    HALVES,
    INT8,
    INT32,
    INT64,
    NUMERIC,
    STANDARD,
    UINT8,
    UINT32,
    DType,
)
from opsim.promotion import can_cast
from opsim.signatures import SIGNATURES
from opsim.socs import ASCEND310P, ASCEND910B, ASCEND950, Arch, Soc
from opsim_cases.contract import require
from opsim_cases.families.binary import Binary, acts_as, is_double_on_integers, survives_in
from opsim_cases.families.kernel import Kernel
from opsim_cases.generators import values
from opsim_cases.generators.builder import scalar, scalar_for, tensor
from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.model import Argument, ScalarSpec
from opsim_cases.precisions import casts_to
from opsim_cases.record import Call, Numerics, register
from opsim_oracles.arithmetic import add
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


class Add(Binary):
    suite = "add"
    apis: tuple[str, ...] = (
        "aclnnAdd",
        "aclnnAdds",
        "aclnnAddV3",
        "aclnnInplaceAdd",
        "aclnnInplaceAdds",
        "aclnnInplaceAddV3",
    )
    ignores_missing_bfloat16 = _V3
    scales_scalars = True
    may_flush = False

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return (*CORE_FLOATS, INT32, INT8) if api in _V3 else STANDARD

    def promoted(self, call: Call, soc: Soc | None = None) -> DType:
        # V3 has no rules of its own for DAV_3510.
        return super().promoted(call, ASCEND910B if call.signature.name in _V3 else None)

    def scalar_dtype(self, call: Call, general: DType) -> DType:
        if is_double_on_integers(call):
            return FLOAT32
        if call.signature.name in _V3:
            return FLOAT32 if general in HALVES and call.inputs[1].dtype in HALVES else general
        if call.soc.is_regbase and general in HALVES and not survives_in(general, *call.inputs[1:]):
            return FLOAT32
        return general

    def check(self, call: Call) -> None:
        super().check(call)
        compute, alpha = self.compute_dtype(call), call.inputs[2]
        require(
            can_cast(alpha.dtype, INT64 if compute is BOOL else compute),
            f"a {alpha.dtype} alpha cannot be cast to the promoted dtype {compute}",
        )

    def numerics(self, call: Call) -> Numerics:
        compute = self.compute_dtype(call)
        if acts_as(call.inputs[2], 1, compute):
            narrow = casts_to(compute, *call.inputs)
            if 2 in narrow:
                narrow[2] = FLOAT32
            return Numerics("alpha=1", compute, compute, narrow)
        if compute.is_integral:
            return Numerics("scaled", compute, compute)
        return Numerics("scaled", compute, compute, casts_to(compute, *call.inputs) | {"product": compute})

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return add(arithmetic, *operands)

    def route_arguments(self, dtypes: Sequence[DType]) -> Sequence[tuple[Argument, ...]]:
        widest = next((dtype for dtype in dtypes if not dtype.is_integral), INT64)
        widest = FLOAT32 if widest.kind == "complex" else widest
        return [(scalar_for(widest, 1),), (scalar_for(widest, -2.7),)]

    def add_alphas_and_refusals(self, suite: ElementwiseSuite) -> None:
        for api in self.apis:
            self._add_alphas(suite, api)
            self._add_refusals(suite, api)

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        for name, (first_dtype, first, second_dtype, second, alpha) in _SCENARIOS.items():
            operands = (
                tensor(first_dtype, len(first), values=first),
                tensor(second_dtype, len(second), values=second),
            )
            suite.valid("aclnnAdd", f"scenario-{name}", *operands, scalar_for(first_dtype, alpha))
        self.add_alphas_and_refusals(suite)
        for api in ("aclnnAdds", "aclnnAddV3"):
            self._add_special_scalars(suite, api)
        for soc in (ASCEND950, ASCEND910B, ASCEND310P):
            for dtype in (FLOAT16, BFLOAT16, INT32, COMPLEX64):
                for api in ("aclnnAdd", "aclnnAdds"):
                    for inputs in suite.inputs(api, dtype):
                        suite.valid(api, "routes", *inputs, soc=soc)
            exact = scalar(FLOAT32, 0.5), scalar(FLOAT32, 2)
            suite.valid("aclnnAdds", "routes", tensor(FLOAT16, 111), *exact, soc=soc)

    def _add_alphas(self, suite: ElementwiseSuite, api: str) -> None:
        is_main = api == self.apis[0]
        for dtype in suite.dtypes(api, STANDARD if is_main else (FLOAT32, FLOAT16, BFLOAT16, INT32)):
            *operands, _ = next(suite.inputs(api, dtype))
            alphas = _INTEGER_ALPHAS if dtype.is_integral else (*_FLOAT_ALPHAS, math.inf, math.nan)
            for alpha in alphas:
                suite.valid(api, "alpha", *operands, scalar_for(dtype, alpha))
            for alpha_dtype in NUMERIC if is_main else ():
                suite.valid(api, "alpha-dtype", *operands, scalar(alpha_dtype, 2.5))
            if dtype.kind == "complex":
                suite.valid(api, "alpha", *operands, scalar(dtype, 1 + 2j))
            elif dtype is FLOAT64:
                suite.valid(api, "alpha", *operands, scalar(dtype, 1 + 1e-10))
            elif dtype in CORE_FLOATS:
                # A tiny alpha shows only against a large `other`; a zero one, against a non-finite one.
                large = operands[1].but(range=(1e4, 6e4)) if type(operands[1]) is not ScalarSpec else None
                first = operands[0].but(range=(-1e-3, 1e-3)) if api not in _V3 else scalar(FLOAT32, 1e-3)
                suite.valid(api, "alpha-tiny", first, large or scalar(FLOAT32, 5e4), scalar(FLOAT32, 2**-24))
                endless = large.but(range=None, values=(math.inf,)) if large else scalar(FLOAT32, math.inf)
                suite.valid(api, "alpha-zero-times-inf", first, endless, scalar(FLOAT32, 0))

    def _add_special_scalars(self, suite: ElementwiseSuite, api: str) -> None:
        for dtype in suite.dtypes(api, (FLOAT32, FLOAT16, BFLOAT16, INT32, INT64, BOOL)):
            for inputs in suite.inputs(api, dtype):
                for value in values.special_values(dtype):
                    first, second = (scalar(dtype, value) if type(x) is ScalarSpec else x for x in inputs[:2])
                    suite.valid(api, "special-scalar", first, second, inputs[2])
        true = scalar(BOOL, True)
        suite.valid("aclnnAdds", "bool-stays-bool", tensor(BOOL, 111), true, true, out=FLOAT32)
        for inputs in suite.inputs(api, (INT32, FLOAT64) if api == "aclnnAdds" else (FLOAT64, INT32)):
            suite.valid(api, "double-scalar", *inputs, out=FLOAT32)

    def _add_refusals(self, suite: ElementwiseSuite, api: str) -> None:
        floats, integers = (suite.control(api, *next(suite.inputs(api, dtype))) for dtype in (FLOAT32, INT32))
        assert floats is not None
        suite.refused(integers, "alpha-dtype", alpha=scalar(FLOAT32, 2))
        suite.refused(floats, "alpha-dtype", alpha=scalar(COMPLEX64, 2))
        signature = SIGNATURES[api]
        written = signature.outputs[0].name
        if not signature.is_in_place:
            suite.refused(floats, "cast", out=floats.args["out"].but(dtype=INT32))
            suite.refused(integers, "cast", out=floats.args["out"].but(dtype=BOOL))
        else:
            suite.refused(floats, "cast", **{written: floats.args[written].but(dtype=INT32)})
        if api == "aclnnAdds":
            flags = suite.control(api, tensor(BOOL, 7), scalar(BOOL, True), scalar(INT64, 1), out=INT64)
            suite.refused(flags, "promotion", other=scalar(UINT32, 1))
        if api in _V3:
            suite.refused(integers, "dtype", other=floats.args["other"].but(dtype=INT64))


ADD = Add()
register(ADD)

register(
    Kernel(
        "add",
        "Add",
        (*CORE_FLOATS, INT32, INT64, INT8, UINT8, BOOL),
        like=ADD,
        more_on={Arch.DAV_2201: [COMPLEX64], Arch.DAV_3510: [COMPLEX64]},
        broadcasts=True,
        mixes_halves=True,
    )
)
