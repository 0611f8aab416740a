"""Holding a call against its contract: the rules of every entry point, its table of dtypes, and its rule."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from opsim.answers import NOT_OFFERED, NULL_POINTER, OVERLOOKED, UNCHECKED
from opsim.contracts.call import Call
from opsim.contracts.operands import Argument, TensorType, tensors_in
from opsim.contracts.rules import Out, require_cast, require_dtype
from opsim.contracts.violations import Violation, collect, refuse
from opsim.dtypes import BFLOAT16
from opsim.formats import MAX_RANK
from opsim.packing import why_unaddressable
from opsim.promotion import can_cast
from opsim.shapes import may_overlap_itself
from opsim.signatures import dtypes_on

T = TypeVar("T")
# One for each output, and a list for a tensor list.
Outs = tuple[Out | list[Out], ...]


def violations(call: Call) -> list[Violation]:
    """List the rules that a call breaks."""
    return run_check(check_call, call)[1]


def run_check(check: Callable[[Call], T], call: Call) -> tuple[T | None, list[Violation]]:
    """Return a check's result, and the broken rules, each with CANN's answer for this operator."""
    result, broken = collect(check, call)
    for each in broken:
        stated = call.signature.contract.cann.get(each.rule, each.answer)
        each.answer = stated(call) if callable(stated) else stated
    return result, broken


def infer_outputs(call: Call) -> Outs | None:
    """Return the natural outputs for a call's inputs, or None if they have none."""
    return collect(check_inputs, call)[0]


def outputs_of(call: Call) -> Outs:
    """Run the operator's rule."""
    rule = call.signature.contract.rule
    assert rule is not None
    outs = rule(call, *call.inputs)
    return outs if type(outs) is tuple else (outs,)


def first_output(call: Call) -> Out:
    out = outputs_of(call)[0]
    return out[0] if isinstance(out, list) else out


def check_call(call: Call) -> None:
    check_any_call(call)
    check_operator(call)


def check_any_call(call: Call) -> None:
    """Check what holds for every entry point: no null pointer, and only tensors that the SoC can address."""
    _check_not_null(call)
    takes_any_rank, has_bfloat16 = call.signature.contract.takes_any_rank, call.soc.has_bfloat16
    for tensor in tensors_in(*call.inputs, *call.outputs):
        if len(tensor.shape) > MAX_RANK and not takes_any_rank:
            message = f"{call.name_of(tensor)} has {len(tensor.shape)} dimensions; the limit is {MAX_RANK}"
            refuse("rank", message, NOT_OFFERED)
        if tensor.format.is_private:
            message = f"{call.name_of(tensor)} has the private format {tensor.format}; use ND"
            refuse("private-format", message, OVERLOOKED)
        if tensor.offset and (why := why_unaddressable(tensor.dtype, tensor.offset)):
            refuse("odd-offset", f"{call.name_of(tensor)}: {why}", UNCHECKED)
        if tensor.dtype is BFLOAT16 and not has_bfloat16:
            refuse(
                "no-bf16", f"{call.name_of(tensor)} is bfloat16, and {call.soc} has no bfloat16", NOT_OFFERED
            )
    for tensor in tensors_in(*call.outputs):
        if tensor.strides is not None and may_overlap_itself(tensor.shape, tensor.strides):
            message = f"{call.name_of(tensor)} is written to, so its elements must not share memory"
            refuse("overlapping-output", message, UNCHECKED)


def check_operator(call: Call) -> Outs:
    """Check the operator's own part of the contract, and return the outputs that the call should have."""
    socs = call.signature.contract.socs
    if call.soc not in socs:
        refuse("soc", f"{call.signature.name} is offered only on {', '.join(map(str, socs))}", OVERLOOKED)
    _check_table(call)
    outs = outputs_of(call)
    for param, given, out in zip(call.signature.outputs, call.outputs, outs, strict=True):
        if isinstance(out, list):
            _check_output_list(call, param.name, given, out)
        elif given is not None:
            _check_output(call, param.name, given, out)
    return outs


def check_inputs(call: Call) -> Outs:
    """Check a call that has no outputs yet, and return those that it should have."""
    _check_not_null(call)
    _check_table(call)
    return outputs_of(call)


def _check_not_null(call: Call) -> None:
    pairs = list(zip(call.signature.inputs + call.signature.outputs, call.inputs + call.outputs))
    for param, argument in pairs:
        if argument is None and not param.is_optional:
            noun = param.kind.value.removeprefix("acl").removesuffix("*").replace("char", "String")
            message = f"Expected a proper {noun} but got null for argument {param.name}"
            raise Violation("null", message, NULL_POINTER)
    for param, argument in pairs:
        if type(argument) is tuple and None in argument:
            # CANN's host code reads the entries of a list before it checks them.
            raise Violation("null-entry", f"{param.name}[{argument.index(None)}] is null", UNCHECKED)


def _check_table(call: Call) -> None:
    arguments, positions = call.inputs + call.outputs, call.signature.positions
    for name, dtypes in call.signature.contract.dtypes.items():
        argument = arguments[positions[name]] if positions[name] < len(arguments) else None
        if argument is None:
            continue
        supported = dtypes_on(call.soc, dtypes)
        for operand in argument if type(argument) is tuple else (argument,):
            if operand.dtype not in supported:
                require_dtype(call, operand, supported)


def _check_output_list(call: Call, name: str, given: Argument, outs: Sequence[Out]) -> None:
    if given is None:
        return
    message = f"{name} must hold {len(outs)} tensor(s), not {len(given)}"
    if len(given) < len(outs):
        refuse("short-output-list", message, UNCHECKED)
    elif len(given) > len(outs):
        refuse("long-output-list", message, OVERLOOKED)
    for tensor, out in zip(given, outs):
        _check_output(call, name, tensor, out)


def _check_output(call: Call, name: str, given: TensorType, out: Out) -> None:
    if out.cast_from is not None:
        listed = call.signature.contract.dtypes.get(name)
        # A dtype outside the table has broken its rule already.
        if not can_cast(out.cast_from, given.dtype) and (
            not listed or given.dtype in dtypes_on(call.soc, listed)
        ):
            require_cast(out.cast_from, given.dtype)
    elif given.dtype is not out.dtype and not out.has_any_dtype:
        refuse("output-dtype", f"{call.name_of(given)} must be {out.dtype}, not {given.dtype}")
    # A negative length follows from another broken rule.
    if (
        given.shape != out.shape
        and min(out.shape, default=0) >= 0
        and not (out.also_fits and out.also_fits(given))
    ):
        message = f"the shape of {call.name_of(given)} must be {list(out.shape)}, not {list(given.shape)}"
        refuse("output-shape", message, out.wrong_shape)
