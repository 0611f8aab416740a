"""A node's tensors, as its kernel sees them."""

import dataclasses
from collections.abc import Sequence

from opsim.native.launches.findings import note
from opsim.native.nodes import Node
from opsim.native.observations import observed
from opsim.nn.objects import Tensor
from opsim.nn.plan import Operand, flatten
from opsim.shapes import Shape


def present(operands: Sequence[Operand | None]) -> list[Operand]:
    return [operand for operand in operands if operand is not None]


def tensors_of(operands: Sequence[Operand | None]) -> list[Tensor]:
    return flatten(present(operands))


def describe(node: Node) -> str:
    """Write a launch as in `Add(float32[2], float32[2]) -> float32[2]`."""
    inputs, outputs = (", ".join(map(_describe_operand, side)) for side in (node.inputs, node.outputs))
    return f"{node.op_type}({inputs}) -> {outputs}"


def _describe_operand(operand: Operand | None) -> str:
    if operand is None:
        return "null"
    if isinstance(operand, list):
        return f"[{operand[0]} and {len(operand) - 1} more]" if len(operand) > 2 else str(operand)
    return f"{operand} in {operand.format}" if operand.format.is_private else str(operand)


def densely(tensor: Tensor, shape: Shape) -> Tensor:
    """View the contiguous elements that begin where the tensor does."""
    return tensor.view(shape, tensor.dtype, None, tensor.offset, tensor.format)


def without_hidden_strides(node: Node, reads_strides: bool) -> Node:
    """Make each view dense whose strides the kernel is not told of, or does not read.

    That is how a device takes a tensor that was not made contiguous, and the values come out wrong.
    """

    def seen(tensor: Tensor) -> Tensor:
        if tensor.is_contiguous or (reads_strides and tensor.shows_strides):
            return tensor
        note(
            observed().remarks,
            f"{node.op_type} at {node.place} is launched on {tensor.name}, which is not contiguous. "
            "The kernel ignores its strides; l0op::Contiguous makes a copy that has none.",
        )
        return densely(tensor, tensor.shape)

    def all_seen(operand: Operand | None) -> Operand | None:
        if operand is None:
            return None
        return list(map(seen, operand)) if isinstance(operand, list) else seen(operand)

    if all(tensor.is_contiguous for tensor in tensors_of([*node.inputs, *node.outputs])):
        return node
    inputs, outputs = list(map(all_seen, node.inputs)), list(map(all_seen, node.outputs))
    return dataclasses.replace(node, inputs=inputs, outputs=outputs)
