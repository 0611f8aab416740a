"""Operators that make or take quantized values."""

from typing import Any

from opsim.contracts.call import Call
from opsim.dtypes import FLOAT16, FLOAT32, INT4, INT8, INT32, Array, dtype_named
from opsim.operators import quantized
from opsim.socs import ASCEND310P, ASCEND910B, NEWER_ARCHS
from opsim_cases.op import Inputs, Numerics, Op, register
from opsim_cases.samples.layouts import transposed
from opsim_cases.samples.pick import Pick
from opsim_cases.samples.suite import Suite, tensor
from opsim_cases.splits import keeping_whole
from opsim_oracles import quantized as oracles
from opsim_oracles.reference import Arithmetic, Reference, Step


def _dynamic_quant_oracle(
    call: Call, arithmetic: Arithmetic, x: Array, smooth: Array | None
) -> list[Reference]:
    target = INT4 if call.out.dtype is INT32 else call.out.dtype
    values, scales = oracles.dynamic_quant(arithmetic, x, smooth, target.bounds[1], target.is_integral)
    return [oracles.in_words(values) if call.out.dtype is INT32 else values, scales]


def _dynamic_quant_numerics(call: Call) -> Numerics:
    """The older chips scale a row in float16."""
    narrow: list[Step] = [] if call.soc.arch in NEWER_ARCHS else ["factor", "product"]
    return Numerics(call.presence, FLOAT32, call.out.dtype, dict.fromkeys(narrow, FLOAT16))


def _dynamic_quant_sample(pick: Pick) -> Inputs:
    *rows, length = pick.shape((5, 72), ranks=range(2, 9))
    if pick.soc.arch not in NEWER_ARCHS:
        return pick.tensor("x", (*rows, -(-length // 32) * 32)), None
    smooth = pick.tensor("smoothScalesOptional", (length,))
    return pick.tensor("x", (*rows, length)), pick.optional("smoothScalesOptional", smooth)


def _add_dynamic_quant_refusals(suite: Suite) -> None:
    """These rules hold only for another output or another chip than the usual sample's."""
    x, odd = tensor(FLOAT16, 5, 32), tensor(FLOAT16, 5, 33)
    packed = suite.control(suite.main, x, None, out=INT4, soc=ASCEND910B)
    suite.refused(packed, "packed-row", x=odd, yOut=odd.but(dtype=INT4))
    suite.refused(packed, "strided-output", yOut=transposed(x.but(dtype=INT4)))
    older = suite.control(suite.main, x, None, soc=ASCEND310P)
    suite.refused(older, "row-blocks", x=odd, yOut=odd.but(dtype=INT8))
    suite.refused(older, "smoothing", smoothScalesOptional=tensor(FLOAT16, 32))


def _torch_dynamic_quant(torch: Any, x: Any, smooth: Any, output_dtypes: list[str]) -> Any:
    if (target := dtype_named(output_dtypes[0])) is INT32:
        raise NotImplementedError("PyTorch does not pack int4 into int32")
    rows = x if smooth is None else x * smooth
    scales = rows.abs().amax(-1) / target.bounds[1]
    scaled = rows / scales[..., None]
    return scaled.round().long() if target.is_integral else scaled, scales


register(
    Op(
        quantized.DYNAMIC_QUANT,
        _dynamic_quant_oracle,
        _dynamic_quant_sample,
        [_add_dynamic_quant_refusals],
        numerics=_dynamic_quant_numerics,
        split=keeping_whole(lambda call: [len(call.inputs[0].shape) - 1]),
        torch=_torch_dynamic_quant,
        is_deterministic=True,
    )
)
