"""Holding what an operator's real inference says against the outputs that it was launched with."""

from collections.abc import Iterator, Sequence

from opsim.dtypes import DType
from opsim.native.launches.findings import own_place
from opsim.native.launches.operands import describe, tensors_of
from opsim.native.nodes import Node
from opsim.native.observations import Finding
from opsim.native.op_host.base import ErrorLine
from opsim.native.op_host.results import Inference
from opsim.shapes import Shape

_UNKNOWN_LENGTH, UNKNOWN_RANK = -1, (-2,)


def failure(node: Node, what: str, registered: str, errors: Sequence[ErrorLine]) -> Finding:
    logged = " ".join(map(str, errors)) or "It logged no error."
    return Finding(
        reason="shape",
        rule="infer-status",
        place=own_place(registered, *(error.place for error in errors)),
        message=f"Inferring the {what} of {describe(node)} failed. {logged}",
        remedy="Make the inference take every launch that the API makes; a graph calls it for each.",
    )


def wrong_shapes(node: Node, inference: Inference) -> Iterator[Finding]:
    if inference.status:
        yield failure(node, "shapes", inference.place, inference.errors)
        return
    for index, (shape, out) in enumerate(zip(inference.shapes or (), tensors_of(node.outputs))):
        if not _allows(shape, out.shape):
            yield Finding(
                reason="shape",
                rule="inferred-shape",
                place=inference.place,
                other_place=node.place,
                message=f"For output {index} of {describe(node)}, the inferred shape is {list(shape)}.",
                remedy="Mend the infershape function: in a graph it decides how much memory the output gets.",
            )


def wrong_dtypes(node: Node, inference: Inference) -> Iterator[Finding]:
    if inference.dtypes_status:
        yield failure(node, "dtypes", inference.dtypes_place, inference.dtypes_errors)
        return
    for index, (dtype, out) in enumerate(zip(inference.dtypes or (), tensors_of(node.outputs))):
        if dtype not in (DType.UNDEFINED, out.dtype):
            yield Finding(
                reason="shape",
                rule="inferred-dtype",
                place=inference.dtypes_place,
                other_place=node.place,
                message=f"For output {index} of {describe(node)}, the inferred dtype is {dtype}.",
                remedy="Mend the InferDataType function: in a graph it decides the output's dtype.",
            )


def _allows(inferred: Shape, shape: Shape) -> bool:
    if inferred == UNKNOWN_RANK:
        return True
    # CANN shows a tensor with no axes to host code as one element along one axis.
    inferred, shape = inferred or (1,), shape or (1,)
    return len(inferred) == len(shape) and all(
        length in (_UNKNOWN_LENGTH, actual) for length, actual in zip(inferred, shape)
    )
