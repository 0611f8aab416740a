"""Sub: out = self - alpha * other, with the rules of Add."""

from typing import Any

from opsim_cases.generators.elementwise import ElementwiseSuite
from opsim_cases.operators.add import Add
from opsim_cases.record import Call, register
from opsim_oracles.arithmetic import add
from opsim_oracles.reference import Arithmetic, Reference


class Sub(Add):
    suite = "sub"
    apis = ("aclnnSub", "aclnnSubs", "aclnnInplaceSub", "aclnnInplaceSubs")

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        first, second, alpha = operands
        return add(arithmetic, first, -second, alpha)

    def add_own_cases(self, suite: ElementwiseSuite) -> None:
        self.add_alphas_and_refusals(suite)


register(Sub())
