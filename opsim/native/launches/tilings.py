"""Calling an operator's real tiling, and holding its result against what CANN and the chip accept."""

import re
from collections.abc import Iterable, Sequence

from opsim.dtypes import storage_bytes
from opsim.native.launches.findings import own_place
from opsim.native.launches.operands import describe, tensors_of
from opsim.native.nodes import Node
from opsim.native.observations import Finding
from opsim.native.op_host.results import Tiling
from opsim.native.op_host.templates import TemplateDeclaration
from opsim.socs import Soc

# Each check yields a rule, the place of the call that broke it, the problem and the remedy.
_Broken = Iterable[tuple[str, str, str, str]]

_ARCH_FOLDER = re.compile(r"/(arch\d+)/")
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


def broken_rules(
    node: Node, tiling: Tiling, soc: Soc, templates: Sequence[TemplateDeclaration]
) -> list[Finding]:
    """Check a tiling that succeeded."""
    return _findings(
        node,
        tiling,
        _check_key(node, tiling, templates),
        _check_block_count(node, tiling),
        _check_data(tiling),
        _check_workspace(node, tiling),
        _check_local_memory(tiling, soc),
    )


def idle_blocks(node: Node, tiling: Tiling, cores: int) -> list[Finding]:
    """Blocks may outnumber the cores and take turns, but then each must have something to do.

    Only a tiling whose own kernel does not run needs this check, since that would show what they do.
    """
    count = tiling.block_count
    if count <= cores:
        return []
    elements = max(tensor.size for tensor in tensors_of([*node.inputs, *node.outputs]))
    if count <= elements:
        return []
    problem = f"asked for {count} blocks, with {cores} cores and at most {elements} element(s)"
    remedy = "Limit the blocks to the cores that the platform reports."
    return _findings(node, tiling, [("block-count", tiling.block_count_place, problem, remedy)])


def _findings(node: Node, tiling: Tiling, *checks: _Broken) -> list[Finding]:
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


def _check_key(node: Node, tiling: Tiling, templates: Sequence[TemplateDeclaration]) -> _Broken:
    """A key that is never set is 0, which suits a kernel with one variant."""
    if tiling.template_arguments or tiling.template_error:
        place, objection = tiling.template_place, tiling.template_error
    else:
        place, objection = tiling.key_place, _objection_to_plain_key(node, tiling, templates)
    if objection:
        yield (
            "tiling-key",
            place,
            f"chose the key {tiling.key}, for which no kernel is built: {objection}",
            "Get the key from GET_TPL_TILING_KEY, with arguments that ASCENDC_TPL_SEL lists.",
        )


def _objection_to_plain_key(node: Node, tiling: Tiling, templates: Sequence[TemplateDeclaration]) -> str:
    """An operator may have a template kernel for one architecture, and plain keys for another."""
    objections = []
    for template in templates:
        is_for_this_tiling = _ARCH_FOLDER.findall(template.place) == _ARCH_FOLDER.findall(tiling.place)
        if template.op_type != node.op_type or not is_for_this_tiling:
            continue
        arguments = template.arguments_of(tiling.key)
        if arguments is None:
            objections.append("no values of ASCENDC_TPL_ARGS_DECL give it")
        else:
            objections.append(template.objection(list(arguments.values())))
    return objections[0] if objections and all(objections) else ""


def _check_block_count(node: Node, tiling: Tiling) -> _Broken:
    count, place = tiling.block_count, tiling.block_count_place
    if not count:
        if any(out.size for out in tensors_of(node.outputs)):
            problem = "asked for 0 blocks" if place else "never set the number of blocks"
            yield "block-count", place, problem, "Call SetBlockDim with at least 1, on every path."
    elif not 0 < count <= _MAX_BLOCKS:
        problem = f"asked for {count} blocks, and the runtime launches at most {_MAX_BLOCKS}"
        yield "block-count", place, problem, "Limit the blocks to the number of cores, and loop in each."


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
