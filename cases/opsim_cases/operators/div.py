"""Div: out = self / other. Integers are divided as float32."""

import math
from collections.abc import Collection

from opsim.dtypes import CORE_FLOATS, FLOAT32, STANDARD, DType
from opsim.socs import ASCEND310B, ASCEND310P, Soc, all_but
from opsim_cases.families.promoting import Promoting
from opsim_cases.generators.builder import scalar, tensor
from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.record import Call, Unsupported, register
from opsim_oracles.arithmetic import divide


class Div(Promoting):
    bad_cast = Unsupported

    def supported_socs(self, api: str) -> Collection[Soc]:
        return all_but(ASCEND310B, ASCEND310P) if api.endswith("Divs") else all_but(ASCEND310P)

    def promoted(self, call: Call, soc: Soc | None = None) -> DType:
        general = super().promoted(call, soc)
        return FLOAT32 if general.is_integral else general

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        for dtype in suite.dtypes("aclnnDivs", CORE_FLOATS):
            for value in (0.0, -0.0, 1, 1.0001, 1e-3, 7e4, math.inf, math.nan):
                suite.valid("aclnnDivs", "scalar", tensor(dtype, 111), scalar(FLOAT32, value))


register(
    Div(
        "div",
        ("aclnnDiv", "aclnnDivs", "aclnnInplaceDiv", "aclnnInplaceDivs"),
        divide,
        STANDARD,
        keeps_sign_of_zero=True,
    )
)
