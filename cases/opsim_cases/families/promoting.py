"""A plain binary operator, said in one expression."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any

from opsim.dtypes import DType
from opsim.socs import SOCS, Soc
from opsim_cases.families.binary import Binary
from opsim_cases.precisions import casts_to
from opsim_cases.record import Call, Numerics
from opsim_oracles.reference import Arithmetic, Reference


@dataclass(eq=False)
class Promoting(Binary):
    """Two operands that promote by the general rules and broadcast. Either may be a scalar."""

    suite: str
    apis: tuple[str, ...]
    oracle: Callable[..., Reference]
    takes: Sequence[DType]
    socs: Collection[Soc] = tuple(SOCS.values())
    keeps_sign_of_zero: bool = False
    ignores_rank: Collection[str] = ()

    def main_dtypes(self, api: str, soc: Soc) -> Sequence[DType]:
        return self.takes

    def scalar_dtype(self, call: Call, general: DType) -> DType:
        return general

    def numerics(self, call: Call) -> Numerics:
        compute = self.compute_dtype(call)
        return Numerics("plain", compute, compute, casts_to(compute, *call.inputs))

    def reference(self, call: Call, arithmetic: Arithmetic, *operands: Any) -> Reference:
        return self.oracle(arithmetic, *operands)
