"""Holding a launch against the rows of dtypes and formats in its OpDef. Each row is one kernel binary."""

from collections.abc import Sequence

from opsim.formats import Format
from opsim.native.launches.findings import refusal
from opsim.native.launches.operands import describe
from opsim.native.nodes import Node
from opsim.native.observations import Finding
from opsim.native.op_host.definitions import OpDef, OperandDef, Operands
from opsim.nn.objects import Tensor
from opsim.nn.plan import flatten
from opsim.status import Status

# The name of each input's dtype and then each output's, or None for an operand that is left out.
Binary = tuple[str | None, ...]


def has_binary(node: Node, binaries: Sequence[Binary]) -> bool:
    """Tell whether the vendor's build makes a kernel for these dtypes, whatever the OpDef lists."""
    given = [flatten([each])[:1] if each is not None else [] for each in (*node.inputs, *node.outputs)]
    return any(
        len(binary) == len(given)
        and all(str(tensors[0].dtype) == name for tensors, name in zip(given, binary) if tensors)
        for binary in binaries
    )


def has_row(node: Node, operands: Operands) -> bool:
    """Tell whether one row has the dtype and format of every tensor."""
    # A binary is chosen by the first tensor of a list.
    given = [
        (declared, tensor)
        for side, values in ((operands.inputs, node.inputs), (operands.outputs, node.outputs))
        for declared, value in zip(side, values)
        if value is not None and declared.dtypes
        for tensor in flatten([value])[:1]
    ]
    row_count = max((len(declared.dtypes) for declared, _ in given), default=1)
    return any(all(_fits(declared, row, tensor) for declared, tensor in given) for row in range(row_count))


def check_row(node: Node, definition: OpDef, operands: Operands) -> None:
    if has_row(node, operands):
        return
    finding = Finding(
        reason="tiling",
        rule="dtype-row",
        place=node.place or definition.place,
        other_place=definition.place if node.place else "",
        message=f"No kernel for {describe(node)}: its OpDef has no row with these dtypes and formats.",
        remedy="Add the row to the OpDef, cast the operands before the launch, or refuse the call.",
    )
    raise refusal(Status.ACLNN_ERR_INNER_FIND_KERNEL_ERROR, "EZ1009", finding)


def _fits(declared: OperandDef, row: int, tensor: Tensor) -> bool:
    if row >= len(declared.dtypes) or declared.dtypes[row] is not tensor.dtype:
        return False
    if row >= len(declared.formats):
        return True
    # Where some row has ND, CANN takes any format that no row names for ND.
    counts_as_nd = tensor.format not in declared.formats and Format.ND in declared.formats
    return declared.formats[row] is (Format.ND if counts_as_nd else tensor.format)
