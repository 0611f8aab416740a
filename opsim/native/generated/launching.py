"""What a generated API does between its arguments and its one launch."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace

import numpy as np

from opsim.dtypes import FLOAT32, FLOAT64, DType, convert
from opsim.formats import Format
from opsim.host.routing.movement import load, store
from opsim.native.generated.signatures import operands_on
from opsim.native.launches.operands import densely, describe, tensors_of
from opsim.native.launches.rows import has_row
from opsim.native.nodes import Launcher, Node
from opsim.native.observations import observed
from opsim.native.op_host.definitions import OpDef, OperandDef, Operands
from opsim.nn.objects import Tensor
from opsim.nn.plan import Operand, Plan
from opsim.runtime.errors import AclError, InvalidParam
from opsim.status import Status

_FORMATS_TAKEN_AS_ND = (Format.NCL, Format.NCDHW, Format.NHWC, Format.NCHW)


def launch_as_generated(plan: Plan, definition: OpDef, node: Node, launcher: Launcher) -> None:
    """Check a node that holds the caller's own operands, and queue it with the copies that views need."""
    operands = operands_on(definition, plan.soc)
    node = completed(definition, operands, node)
    if _has_unlisted_private_format(operands, node) or not has_row(node, operands):
        raise InvalidParam(f"The OpDef has no row with the dtypes and formats of {describe(node)}.")
    if has_nothing_to_write(node):
        # A graph would still infer the shapes.
        _try_inference(plan, as_launched(operands, node, {}), launcher)
        return
    copies = _contiguous_copies(plan, operands, node)
    launcher.queue(plan, as_launched(operands, node, copies))
    for out in tensors_of(node.outputs):
        if out in copies:
            store(plan, copies[out], out)


def has_nothing_to_write(node: Node) -> bool:
    """For such a launch, CANN calls neither the tiling nor the kernel."""
    return bool(node.outputs) and not any(tensor.size for tensor in tensors_of(node.outputs))


def completed(definition: OpDef, operands: Operands, node: Node) -> Node:
    """Refuse a null that is required. Give attributes their defaults, and constants their dtypes."""
    for operand, given in zip(operands.inputs + operands.outputs, [*node.inputs, *node.outputs]):
        if given is None and operand.presence != "optional" and not operand.version:
            raise _null_error(operand.name)
        if isinstance(given, list) and None in given:
            raise InvalidParam(f"An entry of {operand.name} is null.")
    attributes = []
    for attribute, value in zip(definition.attributes, node.attributes):
        if value is None and attribute.is_required and not attribute.version:
            raise _null_error(attribute.name)
        attributes.append(attribute.default if value is None else value)
    inputs = list(node.inputs)
    for position, (operand, given) in enumerate(zip(operands.inputs, node.inputs)):
        if isinstance(given, Tensor) and operand.passed_as in ("scalar", "scalar list"):
            inputs[position] = _retyped(given, _scalar_dtype(operands, node, operand, given))
    node = replace(node, inputs=inputs, attributes=attributes)
    return _with_typed_arrays(operands, node)


def as_launched(operands: Operands, node: Node, copies: Mapping[Tensor, Tensor]) -> Node:
    """Describe each tensor as the tiling gets it, with a storage of the shape of its view."""
    launched: dict[Tensor, Tensor] = {}
    for declared, given in zip(operands.inputs + operands.outputs, [*node.inputs, *node.outputs]):
        for tensor in tensors_of([given]):
            launched.setdefault(tensor, _as_launched(declared, copies.get(tensor, tensor)))
    return replace(
        node,
        inputs=[_with_each_tensor(each, launched.__getitem__) for each in node.inputs],
        outputs=[_with_each_tensor(each, launched.__getitem__) for each in node.outputs],
    )


def host_constant(values: object, dtype: DType) -> Tensor:
    with np.errstate(all="ignore"):
        array = convert(np.asarray(values), dtype)
    tensor = Tensor(array.shape, dtype)
    tensor.constant = array
    return tensor


def _try_inference(plan: Plan, node: Node, launcher: Launcher) -> None:
    """Run the inference for its crashes alone, since the call succeeds whatever it says."""
    seen = observed()
    findings, unsupported = list(seen.findings), list(seen.unsupported)
    with suppress(AclError):
        launcher.infer_shapes(plan, node)
    seen.findings, seen.unsupported = findings, unsupported


def _null_error(name: str) -> AclError:
    return AclError(Status.ACLNN_ERR_PARAM_NULLPTR, f"{name} must not be null.")


def _scalar_dtype(operands: Operands, node: Node, operand: OperandDef, given: Tensor) -> DType:
    wanted = operand.scalar_dtype
    if given.dtype is FLOAT64 and operand.passed_as == "scalar":
        return FLOAT32  # CANN narrows a double so, whatever `To` says.
    if isinstance(wanted, DType):
        return wanted
    named = [each for other, each in zip(operands.inputs, node.inputs) if other.name == wanted]
    own = FLOAT32 if given.dtype is FLOAT64 else given.dtype
    return next((tensor.dtype for tensor in tensors_of(named)), own)


def _with_typed_arrays(operands: Operands, node: Node) -> Node:
    """Give the arrays the dtypes of some row, where none lists the int64 or float32 that they came as."""
    arrays = [
        (position, operand, given)
        for position, (operand, given) in enumerate(zip(operands.inputs, node.inputs))
        if operand.passed_as == "values" and isinstance(given, Tensor) and given.constant is not None
    ]
    if not arrays or has_row(node, operands):
        return node
    for dtypes in dict.fromkeys(zip(*(operand.dtypes for _, operand, _ in arrays))):
        inputs = list(node.inputs)
        for (position, _, given), dtype in zip(arrays, dtypes):
            inputs[position] = _retyped(given, dtype)
        if has_row(retyped := replace(node, inputs=inputs), operands):
            return retyped
    return node


def _retyped(constant: Tensor, dtype: DType) -> Tensor:
    return constant if constant.dtype is dtype else host_constant(constant.constant, dtype)


def _has_unlisted_private_format(operands: Operands, node: Node) -> bool:
    return any(
        tensor.format.is_private and tensor.format not in declared.formats
        for declared, given in zip(operands.inputs + operands.outputs, [*node.inputs, *node.outputs])
        for tensor in tensors_of([given])
    )


def _contiguous_copies(plan: Plan, operands: Operands, node: Node) -> dict[Tensor, Tensor]:
    """Copy each strided input. One AutoContiguous serves them all; with none, CANN fails the launch."""
    strided = [
        (operand.name, tensor)
        for operand, given in zip(operands.inputs, node.inputs)
        for tensor in tensors_of([given])
        if not (tensor.is_contiguous or operand.takes_views)
    ]
    if strided and not any(operand.is_made_contiguous for operand in operands.inputs):
        message = f"{strided[0][0]} is not contiguous, and the OpDef does not say AutoContiguous."
        plan.launch_error = AclError(Status.ACLNN_ERR_INNER, message)
    return {tensor: load(plan, tensor) for _, tensor in strided}


def _as_launched(declared: OperandDef, tensor: Tensor) -> Tensor:
    """CANN writes an output densely, whatever its strides are."""
    if declared.takes_views and not tensor.is_contiguous:
        view = tensor.view(tensor.shape, tensor.dtype, tensor.strides, tensor.offset, tensor.format)
        view.shows_strides = True
        return view
    is_taken_as_nd = tensor.format in _FORMATS_TAKEN_AS_ND and tensor.format not in declared.formats
    if tensor.is_contiguous and tensor.storage_shape == tensor.shape and not is_taken_as_nd:
        return tensor
    view = densely(tensor, tensor.shape)
    view.format = Format.ND if is_taken_as_nd else tensor.format
    return view


def _with_each_tensor(operand: Operand | None, change: Callable[[Tensor], Tensor]) -> Operand | None:
    if operand is None:
        return None
    return list(map(change, operand)) if isinstance(operand, list) else change(operand)
