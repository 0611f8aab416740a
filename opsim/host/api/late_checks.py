"""Checks that CANN leaves to a tiling or to the final copy, which answer with statuses of their own."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

from opsim.formats import MAX_RANK
from opsim.host.api.checks import check_shape
from opsim.nn.objects import Tensor
from opsim.runtime.errors import AclError, InvalidParam
from opsim.shapes import Shape
from opsim.status import Status


@contextmanager
def found_by_tiling() -> Iterator[None]:
    """Turn a refusal into 561002, as from an entry point that is generated around one kernel."""
    try:
        yield
    except InvalidParam as error:
        raise AclError(Status.ACLNN_ERR_INNER_TILING_ERROR, error.message, "EZ1008") from None


@contextmanager
def found_by_final_copy() -> Iterator[None]:
    """Turn a refusal into 561103, as from an entry point whose result does not fit its output."""
    try:
        yield
    except InvalidParam as error:
        raise AclError(Status.ACLNN_ERR_INNER_NULLPTR, error.message, error.code) from None


def check_ranks_in_tiling(*arguments: object) -> None:
    """Refuse a tensor of too many dimensions with the tiling's status."""
    for argument in arguments:
        for tensor in argument if isinstance(argument, list) else [argument]:
            if isinstance(tensor, Tensor) and len(tensor.shape) > MAX_RANK:
                with found_by_tiling():
                    raise InvalidParam(f"{tensor.name} has more than {MAX_RANK} dimensions.")


def check_copied_shape(out: Tensor, shape: Shape) -> None:
    """Check the shape as the final copy does, for which one element is one element at any rank."""
    if not out.size == math.prod(shape) == 1:
        check_shape(out, shape)
