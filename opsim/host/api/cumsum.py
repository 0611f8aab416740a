"""Running sums along one axis."""

from opsim.dtypes import (
    BFLOAT16,
    COMPLEXES,
    CORE_FLOATS,
    FLOAT16,
    FLOAT32,
    FLOATS,
    INT8,
    INT32,
    INT64,
    INTEGERS,
    STANDARD,
    UINT8,
    DType,
)
from opsim.host.api.checks import check_axis, check_cast, check_dtype, check_same_dtype, check_shape
from opsim.host.routing.movement import load, store
from opsim.host.routing.route import Route
from opsim.host.tiling.accumulating import tile_scan
from opsim.kernels.launch import Engine
from opsim.nn.objects import Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import scan
from opsim.runtime.errors import InvalidParam
from opsim.socs import Arch

CUMSUM = Route(
    "Cumsum",
    (FLOAT32, FLOAT16, INT32),
    {Arch.DAV_2201: (BFLOAT16,), Arch.DAV_3510: (BFLOAT16, INT8, UINT8, INT64)},
    tiler=tile_scan,
    aicpu_tiler=tile_scan,
)
CUMSUM_CUBE = Route("CumsumCube", tiler=tile_scan, core=Engine.CUBE)
_DTYPES = (*FLOATS, *INTEGERS, *COMPLEXES)
_CUBE_MIN_ROWS, _CUBE_MIN_LENGTH = 12800, 512


@implements(scan.CUMSUM)
def cumsum(plan: Plan, self: Tensor, dim: int, dtype: DType, out: Tensor) -> None:
    check_dtype(self, STANDARD)
    check_cast(self.dtype, out)
    if dtype is not out.dtype:
        raise InvalidParam(f"dtype is {dtype}, so out must be too, not {out.dtype}.")
    route = CUMSUM
    if _suits_the_cube(plan, out, check_axis(self, dim)):
        route = CUMSUM_CUBE
    _scan(plan, route, self, dim, out, exclusive=False, reverse=False)


@implements(scan.CUMSUM_V2)
def cumsum_v2(plan: Plan, self: Tensor, dim: int, exclusive: bool, reverse: bool, out: Tensor) -> None:
    check_same_dtype(self, out)
    _scan(plan, CUMSUM, self, dim, out, exclusive, reverse)


def _suits_the_cube(plan: Plan, out: Tensor, axis: int) -> bool:
    if plan.soc.arch is not Arch.DAV_2201 or out.dtype not in CORE_FLOATS or axis != len(out.shape) - 1:
        return False
    return out.shape[axis] >= _CUBE_MIN_LENGTH and out.size >= _CUBE_MIN_ROWS * out.shape[axis]


def _scan(
    plan: Plan, route: Route, self: Tensor, dim: int, out: Tensor, exclusive: bool, reverse: bool
) -> None:
    check_dtype(out, _DTYPES)
    check_shape(out, self.shape)
    axis = check_axis(self, dim)
    if out.size == 0:
        return
    store(
        plan, route(plan, load(plan, self, out.dtype), axis=axis, exclusive=exclusive, reverse=reverse), out
    )
