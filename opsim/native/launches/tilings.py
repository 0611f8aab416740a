"""Calling an operator's real tiling, and holding its result against what CANN and the chip accept."""

from collections.abc import Iterator

from opsim.dtypes import storage_bytes
from opsim.native.launches.findings import own_place
from opsim.native.launches.operands import describe, tensors_of
from opsim.native.nodes import Node
from opsim.native.observations import Finding
from opsim.native.op_host.results import Tiling
from opsim.socs import Soc

_MAX_BLOCKS = 65535  # The runtime refuses to launch more, or none.
_WORKSPACE_ALLOWANCE = 1 << 30
_WORKSPACE_PER_OPERAND_BYTE = 1024


def failure(node: Node, tiling: Tiling) -> Finding:
    logged = " ".join(map(str, tiling.errors)) or "It logged no error."
    return Finding(
        reason="tiling",
        rule="tiling-status",
        place=own_place(tiling.place, *(error.place for error in tiling.errors)),
        message=f"Tiling {describe(node)} failed. {logged}",
        remedy="Make the tiling take this launch, or refuse the call in the API before it is launched.",
    )


def broken_rules(node: Node, tiling: Tiling, soc: Soc, cores: int | None) -> list[Finding]:
    """Check a tiling that succeeded. `cores` is None if its own kernel will show what its blocks do."""
    checks = (
        _check_key(tiling),
        _check_block_count(node, tiling, cores),
        _check_data(tiling),
        _check_workspace(node, tiling),
        _check_local_memory(tiling, soc),
    )
    findings = []
    for check in checks:
        for rule, called_at, problem, remedy in check:
            place = own_place(tiling.place, called_at)
            findings.append(
                Finding(
                    reason="tiling",
                    rule=rule,
                    place=place,
                    other_place="" if called_at == place else called_at,
                    message=f"The tiling of {describe(node)} {problem}.",
                    remedy=remedy,
                )
            )
    return findings


# Each check yields a rule, the place of the call that broke it, the problem and the remedy.
_Broken = Iterator[tuple[str, str, str, str]]


def _check_key(tiling: Tiling) -> _Broken:
    """A key that is never set is 0, which suits a kernel with one variant."""
    if tiling.template_error:
        yield (
            "tiling-key",
            tiling.template_place or tiling.key_place,
            f"chose the key {tiling.key}, for which no kernel is built: {tiling.template_error.rstrip('.')}",
            "Choose template arguments that ASCENDC_TPL_SEL lists, or add these to it.",
        )


def _check_block_count(node: Node, tiling: Tiling, cores: int | None) -> _Broken:
    count, place = tiling.block_count, tiling.block_count_place
    if not count:
        if any(out.size for out in tensors_of(node.outputs)):
            problem = "asked for 0 blocks" if place else "never set the number of blocks"
            yield "block-count", place, problem, "Call SetBlockDim with at least 1, on every path."
    elif not 0 < count <= _MAX_BLOCKS:
        problem = f"asked for {count} blocks, and the runtime launches at most {_MAX_BLOCKS}"
        yield "block-count", place, problem, "Limit the blocks to the number of cores, and loop in each."
    elif cores is not None and count > cores:
        # Blocks may outnumber the cores, and then take turns, but each must have something to do.
        elements = max(tensor.size for tensor in tensors_of([*node.inputs, *node.outputs]))
        if count > elements:
            problem = f"asked for {count} blocks, with {cores} cores and at most {elements} element(s)"
            yield "block-count", place, problem, "Limit the blocks to the cores that the platform reports."


def _check_data(tiling: Tiling) -> _Broken:
    if tiling.overflow:
        yield (
            "data-size",
            tiling.data_place,
            f"needs {tiling.overflow} bytes more than the {tiling.capacity} that its data may have",
            "Make the tiling data smaller, and give SetDataSize the size of the struct.",
        )
    elif not tiling.data and tiling.block_count:
        yield (
            "data-size",
            tiling.data_place,
            "left its data empty, so the kernel gets none",
            "Fill the struct from GetTilingData<T>(), or call SetDataSize after SaveToBuffer.",
        )


def _check_workspace(node: Node, tiling: Tiling) -> _Broken:
    """With no size set, CANN gives no workspace, which many kernels can do without."""
    tensors = tensors_of([*node.inputs, *node.outputs])
    operand_bytes = sum(storage_bytes(tensor.dtype, tensor.size) for tensor in tensors)
    for size in tiling.workspaces:
        signed = size - (1 << 64) if size >= 1 << 63 else size
        if not 0 <= signed <= _WORKSPACE_ALLOWANCE + _WORKSPACE_PER_OPERAND_BYTE * operand_bytes:
            yield (
                "workspace-size",
                tiling.workspaces_place,
                f"asked for a workspace of {signed} bytes, for {operand_bytes} bytes of tensors",
                "Look for a subtraction below zero, or a size that was never set.",
            )


def _check_local_memory(tiling: Tiling, soc: Soc) -> _Broken:
    if tiling.local_memory_size > soc.ub_bytes:
        yield (
            "local-memory",
            "",
            f"asked for {tiling.local_memory_size} bytes of local memory, and {soc} has {soc.ub_bytes}",
            "Give SetLocalMemorySize no more than GetCoreMemSize reports for the UB.",
        )


def difference(node: Node, first: Tiling, second: Tiling) -> Finding | None:
    """Compare two tilings of one launch. The bytes of their data may differ in a struct's padding."""
    pairs = {
        "status": (first.status, second.status),
        "key": (first.key, second.key),
        "block count": (first.block_count, second.block_count),
        "data size": (len(first.data), len(second.data)),
        "workspace": (sum(first.workspaces), sum(second.workspaces)),
    }
    for name, (before, after) in pairs.items():
        if before != after:
            return Finding(
                reason="tiling",
                rule="tiling-repeats",
                place=first.place,
                message=f"Tiling {describe(node)} twice gave the {name} {before} and then {after}.",
                remedy="Keep nothing in static or global variables, and set every variable before its use.",
            )
    return None
