"""Cat, Embedding and Nonzero."""

from opsim.host.api.untiled import untiled
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_slices
from opsim.nn.contract import check_contract
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import indexing

CONCAT = Route("ConcatD", tiler=tile_slices)
GATHER = Route("GatherV2", tiler=tile_slices)


@implements(indexing.CAT)
def cat(plan: Plan, tensors: list[Tensor], dim: int, out: Tensor) -> None:
    dtype = check_contract(plan).dtype
    if sources := [load(plan, tensor, dtype) for tensor in tensors if tensor.size]:
        store(plan, CONCAT(plan, sources, shape=out.shape, leading=dim % len(out.shape)), out)


@implements(indexing.EMBEDDING)
def embedding(plan: Plan, weight: Tensor, indices: Tensor, out: Tensor) -> None:
    check_contract(plan)
    if out.size:
        operands = load(plan, weight), load(plan, indices)
        store(plan, GATHER(plan, *operands, shape=out.shape, leading=len(indices.shape)), out)


implements(indexing.NONZERO)(untiled)
