"""An entry point of an operator's folder, ready to be tested."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from opsim.native.nodes import Node
from opsim.native.op_host.definitions import OpDef
from opsim.nn.plan import Plan
from opsim.signatures import Signature


@dataclass(frozen=True, kw_only=True)
class DeclaredEntryPoint:
    signature: Signature
    definition: OpDef | None  # The OpDef that generates it. A hand-written entry point has none.
    oracle: str  # Where its oracle came from, as in "the built-in aclnnSqrt". It is empty if there is none.
    # By op type: what computes a launch of hand-written code if neither the user's kernel nor ours does.
    kernels: Mapping[str, Callable[[Plan, Node], None]] = field(default_factory=dict)
    remarks: tuple[str, ...] = ()  # Each is a sentence, such as why a golden script could not be used.
