"""What the hand-written host files of the functions of one element share."""

from collections.abc import Collection

from opsim.dtypes import FLOAT32, DType
from opsim.host.api.checks import check_cast, check_contiguous, check_dtype, check_same_dtype, check_shape
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.runtime.errors import InvalidParam


def check_keeps_dtype(self: Tensor, out: Tensor, supported: Collection[DType]) -> None:
    check_dtype(self, supported)
    check_same_dtype(self, out)


def check_inexact(self: Tensor, out: Tensor, supported: Collection[DType]) -> DType:
    """Check a function whose result is never an integer, and return the dtype in which it computes."""
    check_dtype(self, supported)
    check_dtype(out, supported)
    dtype = self.dtype
    if dtype.is_integral:
        dtype = FLOAT32
    check_cast(dtype, out)
    return dtype


def check_same_format(self: Tensor, out: Tensor) -> None:
    if self.format is not out.format:
        raise InvalidParam(f"{out.name} must be in format {self.format} like {self.name}, not {out.format}.")


def apply(plan: Plan, route: Route, self: Tensor, out: Tensor, dtype: DType) -> None:
    check_shape(out, self.shape)
    if out.size == 0:
        return
    store(plan, route(plan, load(plan, self, dtype)), out)


def launch_by_name(plan: Plan, route: Route, *tensors: Tensor) -> None:
    """Launch on the AI Core with no casts or copies, so that only the tiling checks the tensors."""
    check_contiguous(*tensors)
    route.queue(plan, tensors[:-1], tensors[-1:], {}, force_core=True)
