"""The inputs of one call, as the device will hold them."""

from typing import Any

import numpy as np

from opsim.contracts.call import Call
from opsim.dtypes import convert
from opsim_cases.arguments import operand
from opsim_cases.data import draw
from opsim_cases.model import Case, TensorSpec
from opsim_cases.op import Op
from opsim_cases.precisions import widen_alone


def draw_operands(op: Op, call: Call, case: Case, seed: int) -> list[Any]:
    """Return arrays, lists of arrays and plain attributes, drawn from the seed and the case's id."""
    operands: list[Any] = []
    case_id, seed = case.id_of_inputs, seed if case.seed is None else case.seed
    for position, argument in enumerate(call.inputs):
        param = call.signature.inputs[position]
        if type(argument) is TensorSpec:
            usual = op.range_for(call, position, argument.dtype)
            operands.append(draw(argument, f"{seed}/{position}/{case_id}", usual))
        elif argument is not None and param.holds_tensors:
            operands.append(
                [
                    draw(
                        item, f"{seed}/{position}.{index}/{case_id}", op.range_for(call, position, item.dtype)
                    )
                    for index, item in enumerate(argument)
                ]
            )
        else:
            operands.append(operand(param, argument))
    if op.inputs:
        _derive(op, call, operands)
    return operands


def _derive(op: Op, call: Call, operands: list[Any]) -> None:
    """Compute the inputs that follow from others, in order, unless the case gives their values."""
    for position, spec in enumerate(call.inputs):
        derive = op.input(position).derive
        if derive and type(spec) is TensorSpec and spec.values is None and spec.data is None:
            with np.errstate(all="ignore"):
                values = np.asarray(derive(*map(widen_alone, operands)))
                operands[position][...] = convert(values, spec.dtype)
