"""Queueing an `array_kernel` on all the arguments of a call."""

from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.split import TilingContext
from opsim.kernels.launch import Tiling
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan


def launch(plan: Plan, kernel: str) -> None:
    pairs = list(zip(plan.signature.params, plan.arguments))
    given = [value.value if isinstance(value, Scalar) else value for param, value in pairs if param.is_read]
    written = [value for param, value in pairs if param.is_written]
    outputs = {at: out for at, out in enumerate(written) if out is not None and out.size}
    if not outputs:
        return
    inputs = {at: load(plan, value) for at, value in enumerate(given) if isinstance(value, Tensor)}
    results = [plan.temporary(out.shape, out.dtype) for out in outputs.values()]
    arguments = [tuple(value) if isinstance(value, list) else value for value in given]
    attributes = {"arguments": arguments, "inputs": list(inputs), "outputs": list(outputs)}
    Route(kernel, tiler=_one_block).queue(plan, tuple(inputs.values()), tuple(results), attributes)
    for result, out in zip(results, outputs.values()):
        store(plan, result, out)


def _one_block(context: TilingContext) -> Tiling:
    extent = (context.outputs[0].size,)
    return Tiling(extent, extent, extent, block_count=1, ub_bytes=0)
