"""Repeatable executors: keeping one after its launch, and pointing it at other memory."""

from opsim.nn.executor import Executor
from opsim.nn.object_calls import live_object, move_tensor
from opsim.nn.objects import Tensor, TensorList
from opsim.nn.plan import Operand, flatten
from opsim.runtime.calls import acl_call, integer, live
from opsim.runtime.errors import AclError, InvalidParam
from opsim.runtime.machine import Machine
from opsim.status import Status

_INVALID = Status.ACLNN_ERR_PARAM_INVALID


def _executor(handle: object) -> Executor:
    return live("executor", handle, Executor, Status.ACLNN_ERR_INNER_NULLPTR, _INVALID)


@acl_call()
def aclSetAclOpExecutorRepeatable(state: Machine, executor: Executor) -> None:
    if not _executor(executor).plan.is_repeatable:
        raise AclError(Status.ACLNN_ERR_INNER, "This executor copies a tensor onto itself and cannot repeat.")
    executor.is_repeatable = True


@acl_call()
def aclDestroyAclOpExecutor(state: Machine, executor: Executor) -> None:
    _executor(executor).is_destroyed = True


@acl_call()
def aclSetInputTensorAddr(state: Machine, executor: Executor, index: int, tensor: Tensor, addr: int) -> None:
    _rebind(flatten(_executor(executor).plan.inputs), index, tensor, addr)


@acl_call()
def aclSetOutputTensorAddr(state: Machine, executor: Executor, index: int, tensor: Tensor, addr: int) -> None:
    _rebind(flatten(_executor(executor).plan.outputs), index, tensor, addr)


@acl_call()
def aclSetTensorAddr(state: Machine, executor: Executor, index: int, tensor: Tensor, addr: int) -> None:
    """`index` counts the input tensors, then the outputs."""
    _rebind(flatten(_executor(executor).plan.inputs + executor.plan.outputs), index, tensor, addr)


@acl_call()
def aclSetDynamicInputTensorAddr(
    state: Machine, executor: Executor, irIndex: int, relativeIndex: int, tensors: TensorList, addr: int
) -> None:
    _rebind_entry(_executor(executor).plan.inputs, irIndex, relativeIndex, tensors, addr)


@acl_call()
def aclSetDynamicOutputTensorAddr(
    state: Machine, executor: Executor, irIndex: int, relativeIndex: int, tensors: TensorList, addr: int
) -> None:
    _rebind_entry(_executor(executor).plan.outputs, irIndex, relativeIndex, tensors, addr)


@acl_call()
def aclSetDynamicTensorAddr(
    state: Machine, executor: Executor, irIndex: int, relativeIndex: int, tensors: TensorList, addr: int
) -> None:
    _rebind_entry(
        _executor(executor).plan.inputs + executor.plan.outputs, irIndex, relativeIndex, tensors, addr
    )


def _position(name: str, index: object, count: int) -> int:
    position = integer(name, index, 0, _INVALID)
    if position >= count:
        raise InvalidParam(f"{name} must be below {count}, not {position}.")
    return position


def _rebind(bound: list[Tensor], index: int, tensor: Tensor, address: int) -> None:
    live_object("tensor", tensor, Tensor)
    target = bound[_position("index", index, len(bound))]
    target.address = integer("addr", address, 0, _INVALID)
    move_tensor(tensor, target.address)


def _rebind_entry(operands: list[Operand], index: int, entry: int, tensors: TensorList, address: int) -> None:
    items = live_object("tensors", tensors, TensorList).items
    bound = flatten([operands[_position("irIndex", index, len(operands))]])
    _rebind(bound, entry, items[_position("relativeIndex", entry, len(items))], address)
