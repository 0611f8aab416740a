"""Cast."""

from opsim.dtypes import DType
from opsim.host.routing.movement import CAST, load, store
from opsim.nn.contract import check_contract
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import conversion


@implements(conversion.CAST)
def cast(plan: Plan, self: Tensor, dtype: DType, out: Tensor) -> None:
    check_contract(plan)
    if out.size:
        store(plan, CAST(plan, load(plan, self), dtype=dtype), out)
