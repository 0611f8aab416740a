"""Activation functions."""

from typing import Any

from opsim.contracts.call import Call
from opsim.dtypes import DType
from opsim.operators import activation
from opsim_cases.constructors.elementwise import kernel_of, unary
from opsim_cases.model import Range
from opsim_cases.op import Inputs, Op, from_operands, register, usually
from opsim_cases.samples.pick import Pick
from opsim_cases.splits import BY_ELEMENT
from opsim_oracles import activation as oracles


def _negative_if_few(call: Call, dtype: DType) -> Range | None:
    """In place, a few positive values would show nothing."""
    return (-5, -1) if call.signature.is_in_place and call.size < 16 else None


def _torch_gelu(torch: Any, source: Any) -> Any:
    return torch.nn.functional.gelu(source, approximate="tanh")


register(
    unary(
        activation.GELU,
        from_operands(oracles.gelu),
        input_range=(-4, 4),
        keeps_sign_of_zero=False,
        torch=_torch_gelu,
    )
)
register(
    unary(
        activation.RELU,
        from_operands(oracles.relu),
        keeps_sign_of_zero=False,
        inputs={"self": usually(_negative_if_few)},
        torch="relu",
    )
)
register(unary(activation.SIGMOID, from_operands(oracles.sigmoid), input_range=(-5, 5), torch="sigmoid"))
register(
    unary(activation.SILU, from_operands(oracles.silu), keeps_sign_of_zero=False, torch="nn.functional.silu")
)
TANH = register(unary(activation.TANH, from_operands(oracles.tanh), input_range=(-5, 5), torch="tanh"))
register(kernel_of(TANH, activation.TANH_KERNEL))


def _torch_gelu_backward(torch: Any, gradient: Any, source: Any, approximate: str) -> Any:
    return torch.ops.aten.gelu_backward(*torch.broadcast_tensors(gradient, source), approximate=approximate)


def _gelu_backward_sample(pick: Pick) -> Inputs:
    shape = pick.shape()
    gradient = pick.tensor("gradOutput", pick.broadcast("gradOutput", shape))
    source = pick.tensor("self", pick.broadcast("self", shape), pick.dtype_of("self"))
    return gradient, source, pick.one("approximate", ("none", "tanh"))


register(
    Op(
        activation.GELU_BACKWARD_V2,
        from_operands(oracles.gelu_backward),
        _gelu_backward_sample,
        split=BY_ELEMENT,
        torch=_torch_gelu_backward,
        is_deterministic=True,
    )
)
