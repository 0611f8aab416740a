"""Maximum and Minimum of two tensors. NaN in either gives NaN."""

from collections.abc import Iterator
from typing import Any

from opsim.dtypes import BOOL, FLOAT16, FLOAT32, FLOATS, INT32, INTEGERS, UINT8, DType
from opsim.promotion import promote_with_scalar
from opsim.socs import ASCEND910B, ASCEND950, Soc
from opsim_cases.contract import require_dtype
from opsim_cases.families.promoting import Promoting
from opsim_cases.generators.builder import tensor
from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.model import Argument
from opsim_cases.record import Call, register
from opsim_oracles.arithmetic import maximum, minimum
from opsim_oracles.reference import Arithmetic, Reference


class Extremum(Promoting):
    def promoted(self, call: Call, soc: Soc | None = None) -> DType:
        """On DAV_3510 a rank-0 tensor beside a larger one counts as a scalar of its own dtype."""
        general = super().promoted(call, soc)
        lower, higher = sorted(call.inputs, key=lambda each: len(each.shape))
        if call.soc.is_regbase and higher.shape and not lower.shape:
            return promote_with_scalar(higher.dtype, lower.dtype, ASCEND910B) or general
        return general

    def compute_dtype(self, call: Call) -> DType:
        return call.out.dtype if _wraps_first(call) else super().compute_dtype(call)

    def check(self, call: Call) -> None:
        require_dtype(call, call.out, self.takes)
        super().check(call)

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        compute = self.compute_dtype(call)
        if compute.kind == "int":
            operands = tuple(each.astype(compute.numpy).astype(each.dtype) for each in operands)
        return super().reference(call, arithmetic, *operands)

    def probe_inputs(self, call: Call, side: int) -> Iterator[tuple[Argument, ...]]:
        yield from super().probe_inputs(call, side)
        yield tuple(
            tensor(each.dtype, side, side) if each.shape else tensor(each.dtype) for each in call.inputs
        )

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        (api,) = self.apis
        for soc in (ASCEND950, ASCEND910B):
            suite.valid(api, "routes", tensor(INT32, 111), tensor(INT32, 111), out=UINT8, soc=soc)
            suite.valid(api, "routes", tensor(FLOAT16, 111), tensor(FLOAT32), out=FLOAT32, soc=soc)


def _wraps_first(call: Call) -> bool:
    """Tell whether DAV_3510 casts two tensors of one integer dtype to the output's before it compares."""
    first, second = call.inputs
    return (
        call.soc.is_regbase
        and first.dtype is second.dtype
        and first.dtype.kind == call.out.dtype.kind == "int"
    )


for _name, _oracle in (("Maximum", maximum), ("Minimum", minimum)):
    register(Extremum(_name.lower(), (f"aclnn{_name}",), _oracle, (*FLOATS, *INTEGERS, BOOL)))
