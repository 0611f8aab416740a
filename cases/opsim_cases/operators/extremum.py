"""Maximum and Minimum of two tensors. NaN in either gives NaN."""

from collections.abc import Sequence

from opsim.dtypes import BOOL, FLOATS, INTEGERS, DType
from opsim.socs import ASCEND310B, Soc, all_but
from opsim_cases.contract import require_dtype
from opsim_cases.families.promoting import Promoting
from opsim_cases.record import Call, register
from opsim_oracles.arithmetic import maximum, minimum


class Extremum(Promoting):
    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return (*self.takes, BOOL) if soc.has_bfloat16 or api == "aclnnMaximum" else self.takes

    def check(self, call: Call) -> None:
        require_dtype(call, call.out, self.main_dtypes(call.signature.name, call.soc))
        super().check(call)


for _name, _oracle in (("Maximum", maximum), ("Minimum", minimum)):
    register(Extremum(_name.lower(), (f"aclnn{_name}",), _oracle, (*FLOATS, *INTEGERS), all_but(ASCEND310B)))
