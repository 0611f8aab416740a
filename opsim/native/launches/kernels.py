"""Where a launch gets a kernel that is not one of ours."""

from collections.abc import Callable
from typing import Protocol

from opsim.kernels.launch import Kernel
from opsim.native.nodes import Node
from opsim.native.observations import TilingRecord
from opsim.nn.plan import Plan
from opsim.socs import Soc

# It adds the steps that compute a node to the plan.
Fallback = Callable[[Plan, Node], None]


class RealKernels(Protocol):
    def kernel_for(self, node: Node, soc: Soc, tiling: TilingRecord) -> Kernel | None:
        """Return the user's own kernel for a launch that passed the checks, or None to use ours.

        Its `Launch` holds the node's tensors in order, with lists flattened and absent ones left out.
        `scratch_address` is the start of the workspace that the tiling asked for.
        """
