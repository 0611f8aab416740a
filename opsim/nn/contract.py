"""Holding a first phase's arguments against the operator's declaration."""

from collections.abc import Callable
from typing import Any, TypeVar

from opsim.answers import BY_TILING, REFUSED
from opsim.contracts import checking
from opsim.contracts.call import Call
from opsim.contracts.operands import Argument, ScalarSpec, TensorType
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.runtime.errors import AclError, InvalidParam
from opsim.status import Status

T = TypeVar("T")


def check_arguments(plan: Plan) -> None:
    """Refuse what no entry point takes, such as a null pointer or a dtype that the SoC lacks."""
    _enforce(checking.check_any_call, plan)


def check_contract(plan: Plan) -> Any:
    """Refuse whatever the operator's declaration rules out, and return the first Out of its rule."""
    if plan.signature.contract.rule is None:
        raise InvalidParam(f"{plan.signature.name} has no rule to check; declare one, or register an oracle.")
    outs = _enforce(checking.check_operator, plan)
    return outs[0]


def _enforce(check: Callable[[Call], T], plan: Plan) -> Any:
    if plan.call is None:
        plan.call = _call_of(plan)
    result, broken = checking.run_check(check, plan.call)
    for each in broken:
        status = each.answer.status
        if status == REFUSED.status:
            raise InvalidParam(f"{each}.", rule=each.rule)
        if status:
            code = "EZ1008" if status == BY_TILING.status else "EZ1001"
            raise AclError(Status(status), f"{each}.", code, rule=each.rule)
    return result


def _call_of(plan: Plan) -> Call:
    inputs, outputs = [], []
    for param, value in zip(plan.signature.params, plan.arguments):
        argument = _argument(value)
        if param.is_read:
            inputs.append(argument)
        if param.is_written:
            outputs.append(argument)
    return Call(plan.signature, plan.soc, tuple(inputs), tuple(outputs))


def _argument(value: Any) -> Argument:
    if isinstance(value, Tensor):
        if value.is_contiguous and not value.offset and value.storage_shape == value.shape:
            return TensorType(value.dtype, value.shape, None, 0, None, value.format)
        return TensorType(
            value.dtype, value.shape, value.strides, value.offset, value.storage_shape, value.format
        )
    if isinstance(value, Scalar):
        return ScalarSpec(value.dtype, value.value)
    return tuple(map(_argument, value)) if isinstance(value, list) else value
