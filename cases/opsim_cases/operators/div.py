"""Div: out = self / other. Integers are divided as float32."""

import math

from opsim.dtypes import BFLOAT16, CORE_FLOATS, FLOAT16, FLOAT32, FLOAT64, HALVES, STANDARD, UINT32, DType
from opsim.promotion import promote
from opsim.socs import ASCEND910, ASCEND910B, ASCEND950, Arch, Soc
from opsim_cases.contract import require_dtype
from opsim_cases.families.promoting import Promoting
from opsim_cases.generators.builder import INVALID, scalar, tensor
from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.model import ScalarSpec
from opsim_cases.precisions import casts_to
from opsim_cases.record import Call, Numerics, Unsupported, register
from opsim_oracles.arithmetic import divide

# On DAV_2201 a 16-bit tensor is divided by these scalars without rounding them to its own dtype.
_UNROUNDED_SCALARS = {FLOAT16: (FLOAT32, BFLOAT16), BFLOAT16: (FLOAT32, FLOAT16, FLOAT64)}


class Div(Promoting):
    bad_cast = Unsupported
    refuses_private_formats = True

    def promoted(self, call: Call, soc: Soc | None = None) -> DType:
        general = super().promoted(call, soc)
        return FLOAT32 if general.is_integral else general

    def scalar_dtype(self, call: Call, general: DType) -> DType:
        """Only a complex scalar has a say in the dtype."""
        source, other = call.inputs
        is_widened = source.dtype.is_integral or (call.soc.is_regbase and source.dtype in HALVES)
        dtype: DType = FLOAT32 if is_widened else source.dtype
        return (promote(dtype, other.dtype) or general) if other.dtype.kind == "complex" else dtype

    def check(self, call: Call) -> None:
        require_dtype(call, call.inputs[1], self.dtypes(call.signature.name, call.soc))
        super().check(call)

    def numerics(self, call: Call) -> Numerics:
        source, other = call.inputs
        has_mixed_kernel = type(other) is ScalarSpec and call.soc.arch is Arch.DAV_2201
        if has_mixed_kernel and other.dtype in _UNROUNDED_SCALARS.get(source.dtype, ()):
            return Numerics("mixed", FLOAT32, source.dtype, casts_to(FLOAT32, source, other))
        return super().numerics(call)

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        for dtype in suite.dtypes("aclnnDivs", CORE_FLOATS):
            for value in (0.0, -0.0, 1, 1.0001, 1e-3, 7e4, math.inf, math.nan):
                suite.valid("aclnnDivs", "scalar", tensor(dtype, 111), scalar(FLOAT32, value))
        for soc in (ASCEND950, ASCEND910B, ASCEND910):
            suite.valid("aclnnDivs", "routes", tensor(FLOAT16, 111), scalar(FLOAT32, 0.1), soc=soc)
        control = suite.control("aclnnDivs", tensor(FLOAT32, 7), scalar(FLOAT32, 2))
        suite.refused(control, "scalar-dtype", other=scalar(UINT32, 2))
        suite.refused(control, "no-bf16-scalar", INVALID, ASCEND910, other=scalar(BFLOAT16, 2))


register(
    Div(
        "div",
        ("aclnnDiv", "aclnnDivs", "aclnnInplaceDiv", "aclnnInplaceDivs"),
        divide,
        STANDARD,
        keeps_sign_of_zero=True,
    )
)
