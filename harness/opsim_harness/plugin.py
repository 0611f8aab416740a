"""What a plugin file imports. The built-in operators register through these same calls."""

from opsim.dtypes import BFLOAT16, FLOAT16, FLOAT32, INT32
from opsim.host.routing.untiled import launch
from opsim.kernels.untiled import array_kernel
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.runtime.errors import InvalidParam
from opsim.signatures import declare
from opsim_cases.contract import bind, violation
from opsim_cases.families.fused import Fused
from opsim_cases.families.promoting import Promoting
from opsim_cases.families.unary import Unary
from opsim_cases.model import Case
from opsim_cases.record import records, register
from opsim_harness.golden_scripts import golden
from opsim_harness.programs.verify import arguments_of
from opsim_oracles.reference import Reference
from opsim_oracles.tracking import bounded

__all__ = [
    "BFLOAT16",
    "FLOAT16",
    "FLOAT32",
    "INT32",
    "Fused",
    "InvalidParam",
    "Promoting",
    "Reference",
    "Unary",
    "array_kernel",
    "bounded",
    "check_contract",
    "declare",
    "golden",
    "implements",
    "launch",
    "register",
]


def check_contract(plan: Plan) -> None:
    """In a host function: refuse, with 161002, whatever the operator's record rules out."""
    api = plan.signature.name
    if broken := violation(records()[api], bind(records()[api], Case("", api, arguments_of(plan)), plan.soc)):
        raise InvalidParam(f"{broken}.")
