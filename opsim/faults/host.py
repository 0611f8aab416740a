"""Faults in a first phase. KERNEL here selects the entry points whose name holds it."""

import os
import signal
from collections.abc import Callable

from opsim.faults.kinds import CALLER, Planner, fault
from opsim.nn.executor import Executor
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.runtime.errors import AclError, InvalidParam
from opsim.status import Status


def _tensors(plan: Plan) -> list[Tensor]:
    return [argument for argument in plan.arguments if isinstance(argument, Tensor)]


def _refusing(build: Planner, plan: Plan, is_refused: Callable[[Tensor], bool]) -> Executor:
    if any(map(is_refused, _tensors(plan))):
        raise InvalidParam("The tensor is not supported (injected fault).")
    return build(plan)


def _overlooking(build: Planner, plan: Plan, rule: str) -> Executor:
    try:
        return build(plan)
    except InvalidParam as error:
        if error.rule != rule:
            raise
    plan.steps.clear()
    return Executor(plan)


@fault("Tanh", stage="host")
def _null_is_invalid(build: Planner, plan: Plan) -> Executor:
    """A null argument gives 161002, not 161001."""
    if None in plan.arguments:
        raise InvalidParam("An argument is null (injected fault).")
    return build(plan)


@fault("Cumsum", stage="host")
def _null_dereferenced(build: Planner, plan: Plan) -> Executor:
    """A null last argument kills the process."""
    if plan.arguments[-1] is None:
        os.kill(CALLER.get() or os.getpid(), signal.SIGSEGV)
    return build(plan)


@fault("Addmm", stage="host")
def _invalid_is_inner(build: Planner, plan: Plan) -> Executor:
    """An invalid argument gives 561103, not 161002."""
    try:
        return build(plan)
    except InvalidParam as error:
        raise AclError(Status.ACLNN_ERR_INNER_NULLPTR, error.message) from None


@fault("Mul", stage="host")
def _no_shape_check(build: Planner, plan: Plan) -> Executor:
    """An output of the wrong shape is accepted."""
    return _overlooking(build, plan, "output-shape")


@fault("Sqrt", stage="host")
def _no_dtype_check(build: Planner, plan: Plan) -> Executor:
    """A dtype outside the list is accepted."""
    return _overlooking(build, plan, "dtype")


@fault("ReduceLogSum", stage="host")
def _no_axis_check(build: Planner, plan: Plan) -> Executor:
    """An axis out of range is accepted."""
    return _overlooking(build, plan, "axis")


@fault("Sin", stage="host")
def _refuses_empty(build: Planner, plan: Plan) -> Executor:
    """An empty tensor is refused."""
    return _refusing(build, plan, lambda tensor: not tensor.size)


@fault("Pow", stage="host")
def _refuses_rank_0(build: Planner, plan: Plan) -> Executor:
    """A tensor of rank 0 is refused."""
    return _refusing(build, plan, lambda tensor: not tensor.shape)


@fault("Cumsum", stage="host")
def _refuses_rank_8(build: Planner, plan: Plan) -> Executor:
    """The limit on the rank is off by one."""
    return _refusing(build, plan, lambda tensor: len(tensor.shape) == 8)


@fault("Trunc", stage="host")
def _ignores_offset(build: Planner, plan: Plan) -> Executor:
    """A dense view is taken to start at its storage."""
    for tensor in _tensors(plan):
        if tensor.is_contiguous:
            tensor.offset = 0
    return build(plan)


@fault("Addmm", stage="host")
def _ignores_transpose(build: Planner, plan: Plan) -> Executor:
    """A permuted view is taken to be contiguous."""
    for tensor in _tensors(plan):
        if tensor.shape[::-1] == tensor.storage_shape:
            tensor.is_contiguous = True
    return build(plan)


@fault("Add", stage="host")
def _short_workspace(build: Planner, plan: Plan) -> Executor:
    """A workspace of more than 64 KiB is reported at half its size."""
    executor = build(plan)
    if executor.workspace_size > 1 << 16:
        executor.workspace_size //= 2
    return executor
