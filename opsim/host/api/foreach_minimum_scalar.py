"""out[i] = min(x[i], scalar) for every tensor of a list."""

from opsim.dtypes import BFLOAT16, CORE_FLOATS, FLOAT32, FLOAT64, INT32, INT64, DType
from opsim.host.api.checks import check_contiguous, check_dtype, check_same_dtype, check_shape, check_soc
from opsim.host.api.late_checks import found_by_tiling
from opsim.host.routing.movement import load
from opsim.host.routing.route import Route
from opsim.host.tiling.foreach import tile_foreach
from opsim.nn.objects import Scalar, Tensor
from opsim.nn.plan import Plan
from opsim.nn.registry import implements
from opsim.operators import foreach
from opsim.runtime.errors import InvalidParam
from opsim.socs import ASCEND910_93, ASCEND910B, ASCEND950

FOREACH_MINIMUM_SCALAR = Route("ForeachMinimumScalar", tiler=tile_foreach)
_DTYPES = (*CORE_FLOATS, INT32)
_SOCS = (ASCEND910_93, ASCEND910B, ASCEND950)
_TENSORS_PER_LAUNCH = 256


@implements(foreach.FOREACH_MINIMUM_SCALAR_V2)
def foreach_minimum_scalar_v2(plan: Plan, x: list[Tensor], scalar: Scalar, out: list[Tensor]) -> None:
    check_soc(plan, _SOCS)
    _check_lists(x, out)
    if not x:
        return
    dtype = x[0].dtype
    check_dtype(scalar, (_scalar_dtype(dtype), INT64 if dtype is INT32 else FLOAT64), "scalar")
    low, high = dtype.bounds
    if scalar.dtype is not dtype and (scalar.value < low or scalar.value > high):
        raise InvalidParam(f"The scalar {scalar.value} is outside the range of {dtype}.")
    _queue(plan, x, plan.constant(scalar.value, _scalar_dtype(dtype)), out)


@implements(foreach.FOREACH_MINIMUM_SCALAR)
def foreach_minimum_scalar(plan: Plan, x: list[Tensor], scalar: Tensor, out: list[Tensor]) -> None:
    check_soc(plan, _SOCS)
    if len(x) > _TENSORS_PER_LAUNCH:
        raise InvalidParam(f"x holds {len(x)} tensors; the limit is {_TENSORS_PER_LAUNCH}, except in V2.")
    # The kernel is chosen by the first entry of each list, and only its tiling sees the others.
    for source, target in zip(x[:1], out):
        check_dtype(source, _DTYPES)
        check_same_dtype(source, target)
        check_dtype(scalar, [_scalar_dtype(source.dtype)])
    check_contiguous(*out)
    with found_by_tiling():
        _check_lists(x, out, takes_larger=True)
        if scalar.size != 1:
            raise InvalidParam(f"scalar must hold one element, not {scalar.size}.")
    plan.reports_lookup_status = True
    _queue(plan, x, scalar, out)


def _scalar_dtype(dtype: DType) -> DType:
    if dtype is BFLOAT16:
        return FLOAT32
    return dtype


def _check_lists(x: list[Tensor], out: list[Tensor], takes_larger: bool = False) -> None:
    if len(x) != len(out):
        raise InvalidParam(f"x holds {len(x)} tensor(s), but out holds {len(out)}.")
    for source, target in zip(x, out):
        check_dtype(source, _DTYPES)
        check_same_dtype(x[0], source)
        check_same_dtype(source, target)
        if not (takes_larger and target.size >= source.size):
            check_shape(target, source.shape)
        check_contiguous(target)


def _queue(plan: Plan, x: list[Tensor], scalar: Tensor, out: list[Tensor]) -> None:
    sources = [load(plan, tensor) for tensor in x]
    for start in range(0, len(x), _TENSORS_PER_LAUNCH):
        group = slice(start, start + _TENSORS_PER_LAUNCH)
        FOREACH_MINIMUM_SCALAR.queue(plan, (sources[group], scalar), tuple(out[group]), {})
