"""One launch, as an operator's definition sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from opsim.nn.objects import Tensor
from opsim.nn.plan import Operand, Plan
from opsim.shapes import Shape

Attribute = bool | int | float | str | tuple[bool, ...] | tuple[int, ...] | tuple[float, ...] | None


@dataclass(slots=True, kw_only=True)
class Node:
    """Everything is in the order of the OpDef. None is an optional operand or attribute that is absent."""

    op_type: str
    inputs: Sequence[Operand | None]  # A value that the host holds is a tensor with a `constant`.
    outputs: Sequence[Operand | None]
    attributes: Sequence[Attribute] = ()
    is_for_aicpu: bool = False
    attribute_names: Sequence[str] = ()  # Only a launch on the AI CPU names them.
    shapes_output: Tensor | None = None  # where the kernel writes the shapes that the values decide
    place: str = ""  # the file and line that launched it


class Launcher(Protocol):
    """What a first phase asks of the device. Both methods raise AclError with the status that CANN gives."""

    def queue(self, plan: Plan, node: Node) -> None:
        """Add the steps that compute the node to the plan."""

    def infer_shapes(self, plan: Plan, node: Node) -> list[Shape]:
        """Return the shape of each output tensor, with lists flattened and absent outputs left out."""
