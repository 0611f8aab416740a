"""Checks that CANN leaves to a tiling or to the final copy, which answer with statuses of their own."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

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


def check_copied_shape(out: Tensor, shape: Shape) -> None:
    """Check the shape as the final copy does, for which one element is one element at any rank."""
    if not out.size == math.prod(shape) == 1:
        check_shape(out, shape)
