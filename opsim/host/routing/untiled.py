"""Queueing an `array_kernel` on all the arguments of a call."""

from typing import Any

from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.split import TilingContext
from opsim.kernels.launch import Kernel
from opsim.kernels.tiling import Tiling
from opsim.kernels.untiled import InputAt, ResultAt
from opsim.nn.arguments import as_attribute
from opsim.nn.objects import Tensor
from opsim.nn.plan import Operand, Plan
from opsim.params import ParamKind


def launch(plan: Plan, kernel: str, own_kernel: Kernel | None = None, **keywords: Any) -> None:
    """Queue the kernel on one core, with the copies that views need. Empty outputs need no launch.

    The kernel's function gets `keywords` after the call's inputs.
    """
    targets = _targets(plan)
    if not any(out.size for out, _ in targets):
        return
    inputs, arguments = _load_arguments(plan)
    # The size of a copy is fixed beforehand, so an output that the values size is written directly.
    results = [
        out if place.is_sized_by_values else plan.temporary(out.shape, out.dtype) for out, place in targets
    ]
    attributes = {
        "arguments": arguments,
        "keywords": keywords,
        "results": [place for _, place in targets],
        "writes_one_list": [param.kind for param in plan.signature.outputs] == [ParamKind.TENSOR_LIST],
    }
    route = Route(kernel, tiler=one_block, aicpu_tiler=one_block, own_kernel=own_kernel)
    route.queue(plan, inputs, results, attributes)
    for result, (out, _) in zip(results, targets):
        if result is not out:
            store(plan, result, out)


def _targets(plan: Plan) -> list[tuple[Tensor, ResultAt]]:
    """List each tensor that needs a result, with the place of that result."""
    pairs = zip(plan.signature.params, plan.arguments)
    written = [(param, value) for param, value in pairs if param.is_written]
    targets = []
    for position, (param, value) in enumerate(written):
        entries = enumerate(value) if isinstance(value, list) else [(None, value)]
        for entry, out in entries:
            if out is not None and (out.size or param.is_sized_by_values):
                name = param.name if entry is None else f"{param.name}[{entry}]"
                targets.append((out, ResultAt(name, position, entry, param.is_sized_by_values)))
    return targets


def _load_arguments(plan: Plan) -> tuple[list[Operand], list[Any]]:
    """Return the kernel's inputs, and the function's arguments with an `InputAt` for each tensor."""
    inputs: list[Operand] = []
    arguments: list[Any] = []
    count = 0
    for param, value in zip(plan.signature.params, plan.arguments):
        if not param.is_read:
            continue
        if value is None:
            arguments.append(None)
        elif param.kind is ParamKind.TENSOR:
            inputs.append(load(plan, value))
            arguments.append(InputAt(count))
            count += 1
        elif param.kind is ParamKind.TENSOR_LIST:
            inputs.append([load(plan, tensor) for tensor in value])
            arguments.append([InputAt(count + entry) for entry in range(len(value))])
            count += len(value)
        else:
            arguments.append(as_attribute(param, value))
    return inputs, arguments


def one_block(context: TilingContext) -> Tiling:
    return Tiling(block_count=1)
