"""Entry points that have no hand-written first phase: the generated API, and kernels launched by name."""

import copy
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from opsim.answers import BY_TILING
from opsim.contracts import checking
from opsim.dtypes import BOOL, FLOAT32, INT64, number_array, quantize
from opsim.native.generated.launching import (
    as_launched,
    completed,
    has_nothing_to_write,
    host_constant,
    launch_as_generated,
)
from opsim.native.generated.signatures import Binding, bind_to, operands_on
from opsim.native.launches.findings import note
from opsim.native.launches.launcher import RealLauncher
from opsim.native.launches.operands import tensors_of
from opsim.native.nodes import Attribute, Node
from opsim.native.observations import observed
from opsim.native.op_host.definitions import OpDef
from opsim.nn.contract import check_arguments
from opsim.nn.entry_points import EntryPoint
from opsim.nn.executor import Executor
from opsim.nn.plan import Operand, Plan
from opsim.nn.registry import HostFunction, find_host_function
from opsim.params import ParamKind
from opsim.runtime.errors import AclError, InvalidParam
from opsim.signatures import Signature

_ARRAY_DTYPES = {ParamKind.INT_ARRAY: INT64, ParamKind.FLOAT_ARRAY: FLOAT32, ParamKind.BOOL_ARRAY: BOOL}


def generated_entry_point(signature: Signature, definition: OpDef, launcher: RealLauncher) -> EntryPoint:
    """Return an entry point that makes one launch of the operator, with its real tiling and inference.

    Where neither the user's kernel nor one of ours computes it, the signature's own host function does.
    """
    binding = bind_to(definition, signature)
    if binding is None:
        raise ValueError(f"the parameters of {signature.name} do not fit the OpDef of {definition.op_type}")
    return _GeneratedEntryPoint(signature, definition, binding, launcher)


def node_of(signature: Signature, definition: OpDef, binding: Binding, arguments: Sequence[Any]) -> Node:
    """Put a first phase's arguments in the order of the OpDef."""

    def operand(position: int | None) -> Operand | None:
        return None if position is None else _operand(signature.params[position].kind, arguments[position])

    return Node(
        op_type=definition.op_type,
        inputs=list(map(operand, binding.inputs)),
        outputs=list(map(operand, binding.outputs)),
        attributes=[None if at is None else _attribute(arguments[at]) for at in binding.attributes],
        place=definition.place,
    )


class _GeneratedEntryPoint(EntryPoint):
    def __init__(
        self, signature: Signature, definition: OpDef, binding: Binding, launcher: RealLauncher
    ) -> None:
        super().__init__(signature, HostFunction(self._queue), signature)
        self._definition, self._binding, self._launcher = definition, binding, launcher

    def _build(self, plan: Plan) -> Executor:
        fallbacks, op_type = self._launcher.fallbacks, self._definition.op_type
        # A hand-written entry point of the same library may launch this operator too.
        others = dict(fallbacks)
        found = find_host_function(self.signature)
        if found and not self._launcher.has_kernel(op_type):
            fallbacks[op_type] = partial(self._compute_by_host_function, found[0])
        try:
            self._queue(plan, *plan.arguments)
        finally:
            fallbacks.clear()
            fallbacks.update(others)
        return Executor(plan)

    def _queue(self, plan: Plan, *arguments: Any) -> None:
        plan.reports_lookup_status = True
        node = node_of(self.signature, self._definition, self._binding, arguments)
        if not self.signature.is_kernel:
            launch_as_generated(plan, self._definition, node, self._launcher)
            return
        operands = operands_on(self._definition, plan.soc)
        node = completed(self._definition, operands, node)
        if not all(tensor.is_contiguous for tensor in tensors_of([*node.inputs, *node.outputs])):
            raise InvalidParam("A kernel launched by name takes only contiguous tensors.")
        is_left_to_tiling = not self.signature.contract.is_inferred and _check_before_tiling(plan)
        if is_left_to_tiling or not has_nothing_to_write(node):
            self._launcher.queue(plan, as_launched(operands, node, {}))

    def _compute_by_host_function(self, host: HostFunction, plan: Plan, node: Node) -> None:
        """Run the model's first phase on the node's tensors. It may not refuse what the real code took."""
        arguments = list(plan.arguments)
        positions = self._binding.inputs + self._binding.outputs
        for position, operand in zip(positions, [*node.inputs, *node.outputs]):
            if position is not None and self.signature.params[position].holds_tensors:
                arguments[position] = operand
        for position, default in zip(self._binding.attributes, node.attributes):
            if position is not None and arguments[position] is None:
                arguments[position] = list(default) if isinstance(default, tuple) else default
        modelled = copy.copy(plan)  # It shares the list of steps.
        modelled.arguments, modelled.call = arguments, None
        try:
            check_arguments(modelled)
            host.function(modelled, *arguments)
        except AclError as error:
            note(observed().unsupported, f"opsim has no values for this call of {node.op_type}: {error}")


def _check_before_tiling(plan: Plan) -> bool:
    """Make the checks that a declaration leaves to no tiling, and tell whether the tiling must refuse."""
    check_arguments(plan)
    assert plan.call is not None
    refusals = [each for each in checking.violations(plan.call) if each.answer.status]
    for broken in refusals:
        if broken.answer.status != BY_TILING.status:
            raise AclError(broken.answer.status, f"{broken}.", rule=broken.rule)
    return bool(refusals)


def _operand(kind: ParamKind, argument: Any) -> Operand | None:
    if argument is None or kind in (ParamKind.TENSOR, ParamKind.TENSOR_LIST):
        operand: Operand | None = argument
        return operand
    if kind is ParamKind.SCALAR:
        return host_constant(number_array(argument.value, argument.dtype), argument.dtype)
    if kind is not ParamKind.SCALAR_LIST:
        dtype = _ARRAY_DTYPES.get(kind, FLOAT32 if isinstance(argument, float) else INT64)
        return host_constant(np.array(argument, dtype.numpy, ndmin=1), dtype)
    if None in argument:
        raise InvalidParam("An entry of a scalar list is null.")
    return host_constant([scalar.value for scalar in argument], argument[0].dtype if argument else FLOAT32)


def _attribute(argument: Any) -> Attribute:
    if isinstance(argument, float):
        return float(quantize(argument, FLOAT32))
    value: Attribute = tuple(argument) if isinstance(argument, list) else argument
    return value
