"""Operators that put the elements along an axis in order."""

from typing import Any

from opsim.contracts.call import Call
from opsim.contracts.rules import require_axis
from opsim.dtypes import FLOAT16, FLOAT32
from opsim.operators import sorting
from opsim.socs import Arch
from opsim_cases.op import Inputs, Numerics, Op, from_operands, register
from opsim_cases.samples.pick import Pick
from opsim_cases.splits import keeping_whole
from opsim_cases.values import extreme_fills
from opsim_oracles import sorting as oracles


def _topk_sample(pick: Pick) -> Inputs:
    shape = pick.shape()
    dim = pick.axis(shape)
    fills = extreme_fills(pick.dtype) | {"ties": {"range": (0, 3), "step": 1}}
    k = pick.integer("k", 0, (shape or (1,))[dim], usual=9)
    return (
        pick.tensor("self", shape, fills=fills),
        k,
        dim,
        pick.flag("largest", True),
        pick.flag("sorted", True),
    )


def _topk_numerics(call: Call) -> Numerics:
    """The first generation of chips may sort float32 as float16."""
    dtype = call.out.dtype
    is_narrowed = dtype is FLOAT32 and call.soc.arch is Arch.DAV_1001
    return Numerics("topk", dtype, dtype, {0: FLOAT16} if is_narrowed else {})


def _torch_topk(torch: Any, source: Any, k: int, *others: Any) -> Any:
    if not (k or source.ndim):
        raise NotImplementedError("PyTorch gives the one element of a rank-0 tensor, even for k = 0")
    return torch.topk(source, k, *others)


register(
    Op(
        sorting.TOPK,
        from_operands(oracles.topk),
        _topk_sample,
        numerics=_topk_numerics,
        split=keeping_whole(lambda call: [require_axis(call.inputs[0], call.inputs[2])]),
        torch=_torch_topk,
        is_deterministic=True,
    )
)
