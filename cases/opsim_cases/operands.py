"""The inputs of one call, as the device will hold them."""

from typing import Any

import numpy as np

from opsim_cases.data import draw
from opsim_cases.model import Case, ScalarSpec, TensorSpec
from opsim_cases.record import Call, Record


def draw_operands(record: Record, call: Call, case: Case, seed: int) -> list[Any]:
    """The call's inputs as the device will hold them: arrays, lists of arrays, and plain attributes."""
    operands: list[Any] = []
    case_id, seed = case.id, seed if case.seed is None else case.seed
    for position, argument in enumerate(call.inputs):
        if type(argument) is TensorSpec:
            default = record.range_for(call, position, argument.dtype)
            operands.append(draw(argument, f"{seed}/{position}/{case_id}", default))
        elif type(argument) is ScalarSpec:
            operands.append(np.array(argument.value, argument.dtype.numpy))
        elif argument is not None and call.signature.inputs[position].holds_tensors:
            operands.append(
                [
                    draw(
                        item,
                        f"{seed}/{position}.{index}/{case_id}",
                        record.default_range(position, item.dtype),
                    )
                    for index, item in enumerate(argument)
                ]
            )
        else:
            operands.append(argument)
    return operands
