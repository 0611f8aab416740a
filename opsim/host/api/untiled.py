"""The host function of an operator that needs nothing but its declaration and an `array_kernel`."""

from typing import Any

from opsim.host.routing.untiled import launch
from opsim.nn.contract import check_contract
from opsim.nn.plan import Plan


def untiled(plan: Plan, *arguments: Any) -> None:
    """Check the call, and launch the kernel that has the operator's name."""
    check_contract(plan)
    launch(plan, plan.signature.name.removeprefix("aclnn").removeprefix("Inplace"))
